package trend

import (
	"cmp"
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

	position int // of After's night in its series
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

func (c Change) fails() bool { return c.Gated && c.Worse && c.New }

func (s *Series) regressed() bool { return slices.ContainsFunc(s.Changes, Change.fails) }

func (s *Series) active(newest time.Time) bool {
	return newest.Sub(s.runs[s.Runs-1].Result.Started) <= retiredAfter
}

func (s *Series) findChanges(options Options, newest time.Time, alpha float64) {
	s.collect(options.Gates)
	family := map[gate]int{}
	for _, m := range s.metrics {
		family[m.gate]++
	}
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, m := range s.metrics {
		workers.Go(func() error {
			d := detector{shareOf(alpha, m.gate, family[m.gate]), options.MinEffect.Of(m.name)}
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
				Metric: m.name, unit: m.definition.Unit, Gated: m.gated(), Worse: after.median < before.median == m.definition.HigherIsBetter,
				Change: compare.Change(stats.Relative(before.median, after.median)), position: m.positions[after.from],
				Before: edge(s.nights[m.positions[before.to-1]].last(), before), After: edge(s.nights[m.positions[after.from]][0], after),
			}
			left := stats.Relative(before.median, m.latestLike(after).median)
			stands := left*float64(change.Change) > 0 && math.Abs(left) >= options.MinEffect.Of(m.name)
			// A small change may take more runs to show than count as recent, and must still be told once.
			known := slices.ContainsFunc(m.known, func(at int) bool { return max(at-after.from, after.from-at) <= placeReach })
			change.New = active && stands && options.Recent > 0 && (uint(s.Nights-change.position) <= options.Recent || !known)
			s.Changes = append(s.Changes, change)
		}
	}
	slices.SortStableFunc(s.Changes, func(a, b Change) int { return cmp.Compare(b.position, a.position) })
}

// shareOf shares the chance of a false change among the metrics that are gated alike.
// The components together get as much as one default gate, so that their number weakens no other test.
func shareOf(alpha float64, g gate, metrics int) float64 {
	if g == componentCPU {
		metrics *= len(compare.DefaultGates)
	}
	return alpha / float64(metrics)
}

func edge(run runs.Run, l level) Edge {
	e := Edge{Run: run.Dir, Started: run.Result.Started, Median: l.median, run: run}
	if revision := run.Result.Revision; revision != nil {
		e.Revision = revision.Commit
	}
	return e
}
