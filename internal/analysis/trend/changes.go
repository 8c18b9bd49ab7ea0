package trend

import (
	"cmp"
	"maps"
	"math"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/analysis/stats"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/result/runs"
)

// Change is a step from one level of a metric to the next.
type Change struct {
	Metric string `json:"metric"`
	Gated  bool   `json:"gated"`
	Worse  bool   `json:"worse"`
	// New is true while the change is recent or was only just found, and has not been undone.
	New    bool           `json:"new"`
	Change compare.Change `json:"change"`
	Before Edge           `json:"before"`
	After  Edge           `json:"after"`

	position int // of After's run in its series
	unit     metric.Unit
}

// Edge is the run next to a change, with the median of the level that it belongs to.
type Edge struct {
	Run      string    `json:"run"`
	Started  time.Time `json:"started,omitzero"`
	Revision string    `json:"revision,omitempty"`
	Median   float64   `json:"median"`

	run runs.Run
}

// history is one metric over the runs of a series that have it.
type history struct {
	name       string
	definition metric.Definition
	redefined  int // runs left out because they define it differently
	gated      bool
	values     []float64
	positions  []int // of each value's run
	revisions  []int // of each value's meaning
	levels     []level
	known      []int // where levels were found to start before the newest run came
}

// level is the values from one change up to the next.
type level struct {
	from, to int
	median   float64
}

func (c Change) fails() bool { return c.Gated && c.Worse && c.New }

func (s *Series) regressed() bool { return slices.ContainsFunc(s.Changes, Change.fails) }

func (s *Series) active(newest time.Time) bool {
	return newest.Sub(s.runs[s.Runs-1].Result.Started) <= retiredAfter
}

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

func (s *Series) findChanges(options Options, newest time.Time) {
	s.collect(options.Gates.OrDefault())
	family := map[bool]int{}
	for _, m := range s.metrics {
		family[m.gated]++
	}
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, m := range s.metrics {
		workers.Go(func() error {
			d := detector{stats.Alpha / float64(family[m.gated]), options.MinEffect.Of(m.name)}
			from := 0
			for _, to := range append(m.starts(d, len(m.values)), len(m.values)) {
				m.levels, from = append(m.levels, level{from, to, stats.Median(m.values[from:to])}), to
			}
			if len(m.levels) > 1 {
				m.known = m.starts(d, len(m.values)-1)
			}
			return nil
		})
	}
	_ = workers.Wait() // none fails

	active := s.active(newest)
	for _, m := range s.metrics {
		for i, after := range m.levels[1:] {
			before := m.levels[i]
			if !m.alike(before, after) {
				continue
			}
			change := Change{
				Metric: m.name, unit: m.definition.Unit, Gated: m.gated, Worse: after.median < before.median == m.definition.HigherIsBetter,
				Change: compare.Change(stats.Relative(before.median, after.median)), position: m.positions[after.from],
				Before: edge(s.runs[m.positions[before.to-1]], before), After: edge(s.runs[m.positions[after.from]], after),
			}
			left := stats.Relative(before.median, m.latestLike(after).median)
			stands := left*float64(change.Change) > 0 && math.Abs(left) >= options.MinEffect.Of(m.name)
			// A small change may take more runs to show than count as recent, and must still be told once.
			known := slices.ContainsFunc(m.known, func(at int) bool { return max(at-after.from, after.from-at) <= shortestWindow/2 })
			change.New = active && stands && options.Recent > 0 && (uint(s.Runs-change.position) <= options.Recent || !known)
			s.Changes = append(s.Changes, change)
		}
	}
	slices.SortStableFunc(s.Changes, func(a, b Change) int { return cmp.Compare(b.position, a.position) })
}

func edge(run runs.Run, l level) Edge {
	e := Edge{Run: run.Dir, Started: run.Result.Started, Median: l.median, run: run}
	if revision := run.Result.Revision; revision != nil {
		e.Revision = revision.Commit
	}
	return e
}

// collect takes each metric as the newest run that has it defines it, so that a new unit or direction
// is never taken for a change. A metric without a definition is left out, since it is unknown which direction is better.
func (s *Series) collect(gates []string) {
	byName := map[string]*history{}
	for position, run := range slices.Backward(s.runs) {
		for name, value := range run.Result.Metrics {
			definition, _, known := run.Result.MetricDefinitions.Lookup(name)
			if !known {
				continue
			}
			if byName[name] == nil {
				byName[name] = &history{name: name, definition: definition, gated: slices.Contains(gates, name)}
			}
			if m := byName[name]; definition.Alike(m.definition) {
				m.values, m.positions = append(m.values, value), append(m.positions, position)
				m.revisions = append(m.revisions, run.Result.MetricRevision(name))
			} else {
				m.redefined++
			}
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(byName), metric.Compare) {
		m := byName[name]
		slices.Reverse(m.values)
		slices.Reverse(m.positions)
		slices.Reverse(m.revisions)
		s.metrics = append(s.metrics, m)
	}
}
