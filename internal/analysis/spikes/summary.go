package spikes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

// shownGroups keeps the summary to a line or two.
const shownGroups = 3

var phrases = map[result.Cause]string{
	result.CauseGC: "GC pauses", result.CauseSafepoint: "safepoints", result.CauseJIT: "JIT compilation", result.CauseLock: "locks",
	result.CauseDisk: "waiting for the disk", result.CauseThrottling: "CPU throttling", result.CauseCPU: "waiting for a core",
	result.CauseFault: "faults", result.CauseProcessing: "waiting for busy consumers",
	result.CauseGenerator: "perfrun's own generator", result.CauseUnknown: "cause unknown",
}

// Summary tells of a run's spikes by cause, the highest first. It is empty if there were none.
func Summary(r *result.Result) string {
	type group struct {
		what    string
		count   int
		highest float64
	}
	var groups []group
	for _, spike := range r.Spikes {
		what := cmp.Or(phrases[spike.Cause], string(spike.Cause))
		// Which replica waited longest for a core is chance.
		if i := slices.IndexFunc(r.Components, func(c result.Component) bool { return c.Name == spike.Component }); i >= 0 && spike.Cause != result.CauseCPU {
			what += " in " + r.Components[i].Component
		}
		i := slices.IndexFunc(groups, func(g group) bool { return g.what == what })
		if i < 0 {
			i, groups = len(groups), append(groups, group{what: what})
		}
		groups[i].count, groups[i].highest = groups[i].count+1, max(groups[i].highest, spike.Latency)
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(b.highest, a.highest) })
	total := len(r.Spikes)
	if r.SpikeSearch != nil {
		total = max(total, r.SpikeSearch.Found)
	}
	var parts []string
	left := total
	for i, g := range groups[:min(len(groups), shownGroups)] {
		count := fmt.Sprint(g.count)
		if g.count == total {
			count = termtext.Count(total, "spike")
		} else if i == 0 {
			count += " of " + termtext.Count(total, "spike")
		}
		parts, left = append(parts, fmt.Sprintf("%s: %s, up to %s", count, g.what, metric.Seconds.Format(g.highest))), left-g.count
	}
	if left > 0 {
		parts = append(parts, fmt.Sprintf("%d lower", left))
	}
	return strings.Join(parts, "; ")
}
