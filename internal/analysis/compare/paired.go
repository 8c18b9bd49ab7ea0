package compare

import (
	"math"
	"regexp"
	"slices"

	"github.com/perfrun/perfrun/internal/analysis/stats"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
)

const (
	// fewestPairs gives a side that fails now and then some chance to show it.
	fewestPairs = 5
	// pairsToFail is where an experiment that fails anyway stops waiting for its other metrics.
	pairsToFail = 10
	// outOfReach is how many times the pairs so far a tail percentile may need, and still be waited for.
	outOfReach = 3
)

var tailPercentile = regexp.MustCompile(`^(latency|publish|lag)\.(p9\d*|max)$`)

func pairID(run runs.Run) string {
	if run.Result.Pair == nil {
		return ""
	}
	return run.Result.Pair.ID
}

// matchPairs finds the runs that took turns with each other. If there are any, only they are compared.
func (c *Comparison) matchPairs() {
	for _, base := range c.Base.measured {
		id := pairID(base)
		i := slices.IndexFunc(c.Candidate.measured, func(run runs.Run) bool {
			return id != "" && pairID(run) == id && run.Result.Pair.First != base.Result.Pair.First
		})
		// A copy of a pair is no further evidence.
		if i >= 0 && !slices.ContainsFunc(c.pairs, func(pair [2]runs.Run) bool { return pairID(pair[0]) == id }) {
			c.pairs = append(c.pairs, [2]runs.Run{base, c.Candidate.measured[i]})
		}
	}
	c.Pairs = len(c.pairs)
	if alone := len(c.Base.measured) + len(c.Candidate.measured) - 2*c.Pairs; c.Pairs > 0 && alone > 0 {
		c.warn(KindSetup, "", "no change includes %s whose partner is not on the other side, or has no figures", termtext.Count(alone, "run"))
	}
}

// UnlikePlainRun says why a paired run's turns do not stand for a plain run, if it found that they do not.
func UnlikePlainRun(run runs.Run) string {
	if run.Result == nil {
		return ""
	}
	for _, doubt := range run.Result.Doubts() {
		if doubt.Kind == result.KindUnlikePlainRun {
			return doubt.Message
		}
	}
	return ""
}

// Flattered reports whether a pair's turns made a side look better than a plain run would.
func (c *Comparison) Flattered() bool {
	return slices.ContainsFunc(slices.Concat(c.Base.measured, c.Candidate.measured), func(run runs.Run) bool { return UnlikePlainRun(run) != "" })
}

// checkTurns keeps turns that flatter a side from passing it.
func (c *Comparison) checkTurns(strict bool) {
	for _, side := range c.sides() {
		for _, run := range side.measured {
			if doubt := UnlikePlainRun(run); doubt != "" {
				c.doubt(strict, "turns flatter the %s, so use --mode sequential: %s", side.role, doubt)
				break
			}
		}
	}
}

// keepPairs leaves in a metric's samples the pairs that have it on both sides, in one order. Without any, the runs stay unpaired.
func (m *Metric) keepPairs(pairs [][2]runs.Run) {
	base, candidate := &Sample{Revision: m.Base.Revision}, &Sample{Revision: m.Candidate.Revision}
	for _, pair := range pairs {
		i, k := slices.Index(m.Base.runs, pair[0].Dir), slices.Index(m.Candidate.runs, pair[1].Dir)
		if i >= 0 && k >= 0 {
			base.add(pair[0].Dir, m.Base.Values[i])
			candidate.add(pair[1].Dir, m.Candidate.Values[k])
		}
	}
	if len(base.Values) == 0 {
		return
	}
	m.Base, m.Candidate, m.pairs = base, candidate, new(stats.NewPaired(base.Values, candidate.Values))
	base.Median, base.Center = stats.Median(base.Values), m.pairs.Base
	candidate.Median, candidate.Center = stats.Median(candidate.Values), m.pairs.Candidate
}

// pairsNeeded estimates the pairs that settle the metric, if its change and noise are what they seem to be.
func (m *Metric) pairsNeeded(tests int) int {
	needed := max(len(m.Base.Values)+1, stats.MinPairs(tests))
	size := math.Abs(float64(m.Change))
	for ; m.Tested && needed < maxRunsNeeded; needed++ {
		later := m.pairs.After(needed)
		low, high, _ := later.Interval()
		// Just below the minimum effect no count would do, but such an estimate seldom stays there.
		if size >= m.MinEffect && later.P()*float64(tests) <= stats.Alpha || size < m.MinEffect && (high-low)/2 <= max(m.MinEffect-size, m.MinEffect/2) {
			break
		}
	}
	return needed
}

// setNoisyTailsAside keeps a tail percentile that is out of the machine's reach from hiding the answer on the rest.
// One that was asked for by name, or under --strict, still counts.
func (c *Comparison) setNoisyTailsAside(options Options) {
	for _, m := range c.ordered(true) {
		m.TooNoisy = m.pairs != nil && m.Tested && m.Verdict == Inconclusive && tailPercentile.MatchString(m.name) &&
			m.RunsNeeded > outOfReach*len(m.Base.Values) && len(options.Gates) == 0 && !options.Strict
		if m.TooNoisy {
			c.warn(KindTooNoisy, m.name, "%s is too noisy on this machine to be settled: its change lies between %s and %s, and %s pairs would be needed; to wait for it, name it in --gate",
				m.name, m.Interval.Low, m.Interval.High, about(m.RunsNeeded))
		}
	}
}

// Settled reports whether a paired experiment that has made so many pairs can stop, as more would not change its answer.
func (c *Comparison) Settled(made int) bool {
	if c.ExitCode == exit.Failed && c.Verdict != Inconclusive && made >= pairsToFail {
		return true
	}
	return made >= fewestPairs && len(c.Unsettled()) == 0
}

// Unsettled names the gated metrics that more pairs could settle. A change that is known closely,
// and sits at the minimum effect, would stay inconclusive for ever.
func (c *Comparison) Unsettled() (names []string) {
	for _, m := range c.ordered(true) {
		borderline := m.Tested && float64(m.Interval.High-m.Interval.Low) <= m.MinEffect/2
		if m.onBothSides() && m.Verdict == Inconclusive && !m.TooNoisy && !borderline {
			names = append(names, m.name)
		}
	}
	return names
}

// unit is what the comparison counts.
func (c *Comparison) unit() string {
	if c.Pairs > 0 {
		return "pairs"
	}
	return "runs a side"
}
