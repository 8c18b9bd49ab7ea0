package bisect

import (
	"maps"
	"math"
	"slices"

	"github.com/perfrun/perfrun/internal/analysis/compare"
)

// Outcome is what was found of one commit.
type Outcome string

// The outcomes. The search goes round a commit that is unknown or skipped.
const (
	Good    Outcome = "good"
	Bad     Outcome = "bad"
	Unknown Outcome = "unknown" // measured, and too noisy to tell
	Skipped Outcome = "skipped" // it does not build, or does not run
)

// failureRuns is how many runs a commit gets to show a failure that is not a matter of speed.
const failureRuns = 5

// symptom is what tells a bad commit from a good one.
type symptom struct {
	metric   string            // empty if the bad commit fails
	size     float64           // how much worse the bad end is
	failures map[string]string // the ways in which the bad end fails, as compare.Side gives them
}

// symptomOf takes the regression that stands out most from its noise or, without any, a failure.
func symptomOf(c *compare.Comparison) (s symptom, found bool) {
	clearest := -1.0
	for _, name := range slices.Sorted(maps.Keys(c.Metrics)) {
		m := c.Metrics[name]
		if !m.Gated || m.Verdict != compare.Regressed {
			continue
		}
		size, clarity := math.Abs(float64(m.Change)), 0.0
		if m.Tested && !math.IsInf(size, 0) {
			clarity = size / float64(m.Interval.High-m.Interval.Low)
		}
		if clarity > clearest {
			s, clearest = symptom{metric: name, size: size}, clarity
		}
	}
	s.failures = c.Candidate.Failures()
	return s, s.metric != "" || c.CandidateFails()
}

// failsAlike reports whether a commit fails as the bad end does. Any other failure is another bug.
func (s symptom) failsAlike(c *compare.Comparison) bool {
	return c.CandidateFails() && slices.ContainsFunc(slices.Collect(maps.Keys(c.Candidate.Failures())), func(way string) bool { return s.failures[way] != "" })
}

// judge says which end a commit is like. It must differ from the other end by its whole interval, and be nearer
// to this one. A commit that is surely worse by the minimum effect is bad, however much worse later ones are.
func (s symptom) judge(c *compare.Comparison) Outcome {
	m := c.Metrics[s.metric]
	switch {
	case s.metric == "" && s.failsAlike(c):
		return Bad
	case s.metric == "" && c.CandidateFails():
		return Skipped
	case s.metric == "" && len(c.Candidate.Runs) >= failureRuns:
		return Good
	case len(c.Candidate.Runs) == 0 || m != nil && m.Candidate == nil:
		return Skipped
	case m == nil || !m.Tested:
		return Unknown
	}
	change, best, worst := m.Worsening()
	switch {
	case best > 0 && change >= s.size/2, best >= m.MinEffect:
		return Bad
	case worst < s.size && change < s.size/2:
		return Good
	}
	return Unknown
}

// confirms reports whether a commit is worse than its parent, even if by only a part of the whole.
func (s symptom) confirms(c *compare.Comparison) bool {
	if s.metric == "" {
		return s.failsAlike(c)
	}
	m := c.Metrics[s.metric]
	return m != nil && m.Verdict == compare.Regressed
}
