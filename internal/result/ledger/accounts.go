// Package ledger adds up a recorded memory ledger, and puts it into words.
package ledger

import "strings"

// The accounts that every ledger may have. Slashes make the tree.
const (
	Anonymous   = "anonymous"
	PageCache   = "page cache"
	Kernel      = "kernel"
	NotResident = Anonymous + "/not resident"
)

// Totals sums leaves into every account above them. The empty path is the whole.
func Totals(leaves map[string]int64) map[string]int64 {
	totals := map[string]int64{}
	for path, bytes := range leaves {
		for ; path != ""; path, _ = Split(path) {
			totals[path] += bytes
		}
		totals[""] += bytes
	}
	return totals
}

// Split parts the path of an account into that of its parent and its own name.
func Split(path string) (parent, name string) {
	slash := strings.LastIndex(path, "/")
	return path[:max(slash, 0)], path[slash+1:]
}

// Outline sums leaves into the accounts worth a line on a chart: the runtime's
// own, page cache and kernel. It leaves out the one that can be negative.
func Outline(leaves map[string]int64) map[string]int64 {
	outline := map[string]int64{}
	for path, bytes := range leaves {
		if name, _, _ := strings.Cut(strings.TrimPrefix(path, Anonymous+"/"), "/"); path != NotResident {
			outline[name] += bytes
		}
	}
	return outline
}
