package metric

import (
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
)

func TestEveryRevisionNamesBuiltInMetrics(t *testing.T) {
	for _, r := range revisions {
		for _, pattern := range r.metrics {
			_, _, known := Lookup(pattern)
			if !known && !slices.ContainsFunc(All, func(d Definition) bool { ok, _ := path.Match(pattern, d.Name); return ok }) {
				t.Errorf("%s is no metric", pattern)
			}
		}
	}
}

func TestRevisionsCountForEachMetric(t *testing.T) {
	defer func(kept []revision) { revisions = kept }(revisions)
	revisions = []revision{
		{[]string{"latency.*", "cpu.*.gateways"}, "one"},
		{[]string{"latency.max"}, "two"},
	}
	got := Revisions(slices.Values([]string{"latency.p99", "latency.max", "cpu.cores.gateways", "cpu.cores.broker", "cpu.perMessage"}))
	if want := map[string]int{"latency.p99": 2, "latency.max": 3, "cpu.cores.gateways": 2}; !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if got := HowRevised("latency.max", 3, 1); got != "since revision 2 one, and since revision 3 two" {
		t.Error(got)
	}
	if got := HowRevised("latency.p99", 2, 1<<40); !strings.Contains(got, "later release") {
		t.Error(got)
	}
}
