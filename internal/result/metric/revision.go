package metric

import (
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"
)

// revision is a change in what built-in metrics mean, by which their values move although the system is the same.
type revision struct {
	metrics []string // names, or patterns such as latency.*
	how     string   // follows "since revision N"
}

// revisions are in the order of time. Results store how many apply to each metric, so only ever append.
var revisions = []revision{
	{[]string{"throughput.delivered", "throughput.published", "throughput.bytes"}, "throughput is taken over at least the planned length, and without the waits between steps"},
	{[]string{"delivery.longestGap"}, "a gap also counts from the window's start and up to its end"},
	{[]string{"recovery.time", "catchUp.time"}, "a recovery also lasts while sends fail or messages are dropped"},
	{[]string{"latency.*", "publish.*", "lag.*", "cpu.*", "alloc.*", "throughput.capacity", "backlog.max", "memory.peak.gateways", "memory.peak.applications"}, "each message is sent at its own time, not in a batch every 0.5 ms"},
	{[]string{"recovery.time"}, "a recovery also lasts while over a tenth of the sends go unanswered, or a gateway is held up"},
}

// Edition rises whenever any metric's meaning changes.
func Edition() int { return len(revisions) + 1 }

// Revisions gives this release's revision of each named metric that is past its first.
func Revisions(names iter.Seq[string]) map[string]int {
	revised := map[string]int{}
	for name := range names {
		if n := len(revisionsOf(name)); n > 0 {
			revised[name] = n + 1
		}
	}
	return revised
}

// HowRevised says how a metric's meaning differs between two of its revisions.
func HowRevised(name string, a, b int) string {
	known := revisionsOf(name)
	var parts []string
	for next := min(a, b) + 1; next <= max(a, b); next++ {
		if next-2 >= len(known) {
			parts = append(parts, fmt.Sprintf("revision %d is from a later release of perfrun", max(a, b)))
			break
		}
		parts = append(parts, fmt.Sprintf("since revision %d %s", next, known[next-2].how))
	}
	return strings.Join(parts, ", and ")
}

func revisionsOf(name string) []revision {
	_, name, _ = CutApplication(name)
	return slices.DeleteFunc(slices.Clone(revisions), func(r revision) bool {
		return !slices.ContainsFunc(r.metrics, func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches
		})
	})
}
