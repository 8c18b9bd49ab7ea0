package loader

import (
	"maps"
	"slices"

	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/scenario/suggest"
)

func (l *loader) checkThresholds(s *scenario.Scenario) {
	for i, t := range s.Thresholds {
		path := itemPath("thresholds", i)
		_, name, _ := metric.Lookup(t.Metric)
		if _, known := s.ComponentOf(name); name != "" && !known && !l.overwhelmed() {
			l.Refuse(path, "there is no component %q; %s", name, suggest.Advice(name, slices.Sorted(maps.Keys(s.Components))))
		}
		if t.Metric == "throughput.capacity" && s.Workload.Rate.Mode != scenario.RateFind {
			l.Warn(path, "only rate: find measures %s, and a threshold with no data fails", t.Metric)
		}
	}
}
