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
	// Bisect is the command that finds the commit, for a change for the worse between two known ones.
	Bisect string `json:"bisect,omitempty"`

	position int // of After's night in its series
	unit     metric.Unit
}

// Edge is the run next to a change, with the median of the level that it belongs to.
type Edge struct {
	Run      string    `json:"run"`
	Started  time.Time `json:"started,omitzero"`
	Revision string    `json:"revision,omitempty"`
	Median   float64   `json:"median"`
	Doubts   []string  `json:"doubts,omitempty"` // of its night

	run runs.Run
}

func (c Change) fails() bool { return c.Gated && c.Worse && c.New }

// doubts are those of the nights on either side.
func (c Change) doubts() []string {
	return slices.Compact(slices.Concat(c.Before.Doubts, c.After.Doubts))
}

// countChanges counts the changes by whether they are gated.
func (s *Series) countChanges() map[bool]int {
	count := map[bool]int{}
	for _, change := range s.Changes {
		count[change.Gated]++
	}
	return count
}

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
			last, first := s.nights[m.positions[before.to-1]], s.nights[m.positions[after.from]]
			change := Change{
				Metric: m.name, unit: m.definition.Unit, Gated: m.gated(), Worse: after.median < before.median == m.definition.HigherIsBetter,
				Change: compare.Change(stats.Relative(before.median, after.median)), position: m.positions[after.from],
				Before: edge(last, last.last(), before), After: edge(first, first[0], after),
			}
			if change.Worse {
				change.Bisect = bisectCommand(m.name, last.last(), first[0])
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
// The parts together get half as much as the default gates, so that their number weakens no other test.
func shareOf(alpha float64, g gate, metrics int) float64 {
	if g == part {
		metrics = max(2*metrics, len(compare.DefaultGates))
	}
	return alpha / float64(metrics)
}

func edge(n night, run runs.Run, l level) Edge {
	return Edge{Run: run.Dir, Started: run.Result.Started, Revision: commitOf(run), Median: l.median, Doubts: n.doubts(), run: run}
}
