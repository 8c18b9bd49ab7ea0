package loader

import (
	"maps"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/scenario/suggest"
)

func (l *loader) checkThresholds(s *scenario.Scenario, catalog metric.Catalog) {
	for i := range s.Thresholds {
		t, path := &s.Thresholds[i], itemPath("thresholds", i)
		written := l.written[path]
		if written == nil || l.tooManyMistakes() {
			continue
		}
		if err := t.Parse(t.Text, catalog); err != nil {
			l.unreadable(written.at, path, "%s %v", quoteValue(written.value), err)
			continue
		}
		_, name, _ := catalog.Lookup(t.Metric)
		if component, known := s.ComponentOf(name); name != "" && !known {
			l.Refuse(path, "there is no component %q; %s", name, suggest.Advice(name, slices.Sorted(maps.Keys(s.Components))))
		} else if name != "" && name != component {
			l.Refuse(path, "%s is one replica, and metrics are of whole components; use %s", name, strings.TrimSuffix(t.Metric, name)+component)
		}
		l.checkApplication(path, t.Metric, &s.Workload)
		if t.Metric == "throughput.capacity" && s.Workload.Rate.Mode != scenario.RateFind {
			l.Warn(path, "only rate: find measures %s, and a threshold with no data fails", t.Metric)
		}
	}
}
