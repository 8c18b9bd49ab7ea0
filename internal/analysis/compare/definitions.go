package compare

import (
	"maps"
	"slices"

	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/result/runs"
)

// Definitions is what the runs define beyond the built-in metrics. Where they disagree, the first run counts.
func Definitions(all []runs.Run) (catalog metric.Catalog) {
	seen := map[string]bool{}
	for _, run := range all {
		if run.Result == nil {
			continue
		}
		for _, d := range run.Result.MetricDefinitions {
			if !seen[d.Name] {
				seen[d.Name], catalog = true, append(catalog, d)
			}
		}
	}
	return catalog
}

// define gives the definition of each metric that the runs agree on, and a finding for each that they do not.
func define(passed []runs.Run) (agreed map[string]metric.Definition, redefined []Finding) {
	agreed = map[string]metric.Definition{}
	firstIn, conflicts := map[string]string{}, map[string]Finding{}
	for _, run := range passed {
		for name := range run.Result.Metrics {
			d, _, known := run.Result.MetricDefinitions.Lookup(name)
			first, seen := agreed[name]
			switch {
			case !known:
			case !seen:
				agreed[name], firstIn[name] = d, run.Dir
			case !d.Alike(first):
				conflicts[name] = Findingf(KindRedefined, name, "%s cannot be compared, as it is defined differently in %s (%s) and in %s (%s)",
					name, firstIn[name], first.Scale(), run.Dir, d.Scale())
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(conflicts)) {
		delete(agreed, name)
		redefined = append(redefined, conflicts[name])
	}
	return agreed, redefined
}
