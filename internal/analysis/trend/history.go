package trend

import (
	"maps"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/analysis/stats"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
)

// gate says why a metric decides, if it does.
type gate int

const (
	ungated gate = iota
	named        // by --gate or its default
	part         // a component's CPU or an application's latency: gated by default too, since its rise is lost in the whole
)

func gateOf(name string, gates compare.Gates, r *result.Result) gate {
	component, perComponent := strings.CutPrefix(name, "cpu.perMessage.")
	switch {
	case slices.Contains(gates.OrDefault(), name), len(gates) == 0 && name == metric.Throughput(r.Delivery.NotChecked):
		return named
	case len(gates) == 0 && perComponent && !scenario.IsAgent(component), len(gates) == 0 && slices.Contains(compare.ApplicationGates(&r.Workload), name):
		return part
	}
	return ungated
}

// history is one metric over the nights of a series that have it.
type history struct {
	name       string
	definition metric.Definition
	redefined  int // runs left out because they define it differently
	gate       gate
	values     []float64 // each night's median
	positions  []int     // of each value's night
	revisions  []int     // of each value's meaning
	levels     []level
	known      []int // where levels were found to start before the newest night came
}

// level is the values from one change up to the next.
type level struct {
	from, to int
	median   float64
}

func (m *history) gated() bool { return m.gate != ungated }

// boundaries are the values at which the metric's meaning changes.
func (m *history) boundaries() (at []int) {
	for i := 1; i < len(m.revisions); i++ {
		if m.revisions[i] != m.revisions[i-1] {
			at = append(at, i)
		}
	}
	return at
}

// starts finds where levels begin among the first n values. Each meaning is searched alone, and begins a level.
func (m *history) starts(d detector, n int) (at []int) {
	from := 0
	for _, to := range append(slices.DeleteFunc(m.boundaries(), func(i int) bool { return i >= n }), n) {
		for _, i := range d.changes(m.values[from:to]) {
			at = append(at, from+i)
		}
		at, from = append(at, to), to
	}
	return at[:len(at)-1]
}

func (m *history) alike(a, b level) bool { return m.revisions[a.from] == m.revisions[b.from] }

// latestLike is the last level with the same meaning as l.
func (m *history) latestLike(l level) level {
	for _, other := range m.levels {
		if m.alike(l, other) {
			l = other
		}
	}
	return l
}

// collect takes each metric as the newest run that has it defines it, so that a new unit or direction
// is never taken for a change. A metric without a definition is left out, since it is unknown which direction is better.
func (s *Series) collect(gates compare.Gates) {
	byName := map[string]*history{}
	for _, run := range slices.Backward(s.runs) {
		for name := range run.Result.Metrics {
			if byName[name] != nil {
				continue
			}
			if definition, _, known := run.Result.MetricDefinitions.Lookup(name); known {
				byName[name] = &history{name: name, definition: definition, gate: gateOf(name, gates, run.Result)}
			}
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(byName), metric.Compare) {
		for position, n := range s.nights {
			byName[name].add(position, n)
		}
		s.metrics = append(s.metrics, byName[name])
	}
}

// add takes the median of a night's runs, or of those with the latest meaning if they differ.
func (m *history) add(position int, n night) {
	byRevision, latest := map[int][]float64{}, 0
	for _, run := range n {
		if value, ok := m.valueIn(run.Result); ok {
			revision := run.Result.MetricRevision(m.name)
			byRevision[revision], latest = append(byRevision[revision], value), max(latest, revision)
		} else if _, has := run.Result.Metrics[m.name]; has {
			m.redefined++
		}
	}
	if latest > 0 {
		m.values, m.positions, m.revisions = append(m.values, stats.Median(byRevision[latest])), append(m.positions, position), append(m.revisions, latest)
	}
}

func (m *history) valueIn(r *result.Result) (float64, bool) {
	value, has := r.Metrics[m.name]
	definition, _, known := r.MetricDefinitions.Lookup(m.name)
	return value, has && known && definition.Alike(m.definition)
}
