package compare

import (
	"math"

	"github.com/perfrun/perfrun/internal/analysis/stats"
)

// maxRunsNeeded caps the estimate of the runs needed, since nobody would make more.
const maxRunsNeeded = 1000

// judge gives verdicts to a family of metrics that both sides have.
func judge(family []*Metric, adjust func([]float64) []float64) {
	var tested []*Metric
	var ps []float64
	for _, m := range family {
		m.Change = Change(stats.Relative(m.Base.Center, m.Candidate.Center))
		if low, high, p, ok := m.test(); ok {
			m.Tested, m.Interval = true, &Interval{Change(low), Change(high)}
			tested, ps = append(tested, m), append(ps, p)
		}
	}
	for i, p := range adjust(ps) {
		tested[i].P = &p
		tested[i].Verdict = tested[i].verdict()
	}
	for _, m := range family {
		if m.Verdict == Inconclusive && stats.Overwhelming(m.Base.Values, m.Candidate.Values) && math.Abs(float64(m.Change)) >= m.MinEffect {
			m.Verdict, m.Overwhelming = m.direction(), true
		}
		if m.Verdict == Inconclusive {
			m.RunsNeeded = m.runsNeeded(len(family))
		}
	}
}

// test is not ok with too few runs.
func (m *Metric) test() (low, high, p float64, ok bool) {
	base, candidate := m.Base.Values, m.Candidate.Values
	if m.pairs != nil {
		low, high, ok = m.pairs.Interval()
		return low, high, m.pairs.P(), ok
	}
	if stats.LeastP(len(base), len(candidate)) > stats.Alpha {
		return 0, 0, 0, false
	}
	low, high = stats.Interval(base, candidate)
	return low, high, stats.P(base, candidate), true
}

func (m *Metric) direction() Verdict {
	if m.worsening(m.Change) > 0 {
		return Regressed
	}
	return Improved
}

func (m *Metric) verdict() Verdict {
	const rounding = 1e-12
	low, high, size := float64(m.Interval.Low), float64(m.Interval.High), math.Abs(float64(m.Change))
	switch {
	case *m.P <= stats.Alpha && size >= m.MinEffect-rounding && (low > 0 || high < 0):
		return m.direction()
	case -m.MinEffect <= low && high <= m.MinEffect:
		return Unchanged
	}
	return Inconclusive
}

// runsNeeded estimates the runs a side that settle the metric four times in
// five, if its change and noise are what they seem to be.
func (m *Metric) runsNeeded(tests int) int {
	if m.pairs != nil {
		return m.pairsNeeded(tests)
	}
	n, k := len(m.Base.Values), len(m.Candidate.Values)
	least := max(stats.MinRuns(tests), min(n, k)+1)
	if !m.Tested {
		return least // so few runs say too little of the noise
	}
	// spread is the standard error that the change would have with one run a side.
	standardError := float64(m.Interval.High-m.Interval.Low) / 2 / stats.Z(stats.Alpha)
	spread := standardError * math.Sqrt(2/(1/float64(n)+1/float64(k)))

	const zPower = 0.84
	size := math.Abs(float64(m.Change))
	distance, z := size, stats.Z(stats.Alpha/float64(tests))
	if size < m.MinEffect {
		// Just below the minimum effect no count would do, but such an estimate seldom stays there.
		distance, z = max(m.MinEffect-size, m.MinEffect/2), stats.Z(stats.Alpha)
	}
	root := (z + zPower) * spread / distance
	needed := root * root
	if !(needed < maxRunsNeeded) {
		return maxRunsNeeded
	}
	return max(least, int(math.Ceil(needed)))
}
