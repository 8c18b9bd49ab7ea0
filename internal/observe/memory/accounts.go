// Package memory keeps a ledger of each component's memory, and explains why one ran out.
package memory

import (
	"strings"

	"github.com/perfrun/perfrun/internal/engine"
)

// The accounts that every ledger may have. Slashes make the tree.
const (
	Anonymous   = "anonymous"
	PageCache   = "page cache"
	kernel      = "kernel"
	unaccounted = Anonymous + "/unaccounted"
	notResident = Anonymous + "/not resident"
	rest        = "/other"
	free        = "/free"
)

// accounts holds bytes by leaf. A parent is only ever the sum of its leaves, so no byte can count twice.
type accounts map[string]int64

// carve names a part of an account, which so takes from its rest and does not
// add to it. Only parts that outgrow the whole make it larger.
func (a accounts) carve(whole, part string, bytes int64) {
	if undivided, ok := a[whole]; ok {
		delete(a, whole)
		a[whole+rest] = undivided
	}
	a[whole+rest] = max(a[whole+rest]-bytes, 0)
	a[whole+"/"+part] += bytes
}

// reconcile puts a runtime's accounts under the kernel's figures of the same
// instant, so that the leaves add up to what the kernel charges. runtime may be nil.
func reconcile(usage engine.Usage, runtime accounts) accounts {
	// The kernel counts its parts less exactly than its total, so the largest part takes up the difference.
	cache := min(usage.File, usage.Memory)
	own := min(usage.Kernel, usage.Memory-cache)
	reclaimable := min(usage.InactiveFile, cache)
	gap := usage.Memory - cache - own
	all := accounts{kernel: own, PageCache + "/reclaimable": reclaimable, PageCache + "/in use": cache - reclaimable}
	if runtime == nil {
		all[Anonymous] = gap
		return all.withoutEmpty()
	}

	for path, bytes := range runtime {
		all[Anonymous+"/"+path] = bytes
		gap -= bytes
	}
	// A runtime counts what it has committed, and the kernel what has been touched. Free heap is untouched first.
	for path, bytes := range all {
		if strings.HasSuffix(path, free) && gap < 0 {
			untouched := min(bytes, -gap)
			all[path] -= untouched
			gap += untouched
		}
	}
	all[unaccounted], all[notResident] = max(gap, 0), min(gap, 0)
	return all.withoutEmpty()
}

func (a accounts) withoutEmpty() accounts {
	for path, bytes := range a {
		if bytes == 0 {
			delete(a, path)
		}
	}
	return a
}

// Totals sums leaves into every account above them. The empty path is the whole.
func Totals(leaves map[string]int64) map[string]int64 {
	totals := map[string]int64{}
	for path, bytes := range leaves {
		for ; path != ""; path, _ = split(path) {
			totals[path] += bytes
		}
		totals[""] += bytes
	}
	return totals
}

func split(path string) (parent, name string) {
	slash := strings.LastIndex(path, "/")
	return path[:max(slash, 0)], path[slash+1:]
}

// Outline sums leaves into the accounts worth a line on a chart: the runtime's
// own, page cache and kernel. It leaves out the one that can be negative.
func Outline(leaves map[string]int64) map[string]int64 {
	outline := map[string]int64{}
	for path, bytes := range leaves {
		if name, _, _ := strings.Cut(strings.TrimPrefix(path, Anonymous+"/"), "/"); path != notResident {
			outline[name] += bytes
		}
	}
	return outline
}
