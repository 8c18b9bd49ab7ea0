package compare

import (
	"slices"

	"github.com/perfrun/perfrun/internal/analysis/stats"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

var violations = []struct {
	kind  result.Kind
	verb  string
	count func(result.Counts) int64
}{
	{result.KindLost, "loses", func(c result.Counts) int64 { return c.Lost }},
	{result.KindDuplicates, "duplicates", func(c result.Counts) int64 { return c.Duplicates }},
	{result.KindOutOfOrder, "reorders", func(c result.Counts) int64 { return c.OutOfOrder }},
	{result.KindInvalid, "corrupts", func(c result.Counts) int64 { return c.Invalid }},
}

// checkCorrectness fails a candidate that does what no run of the base did,
// even if its guarantee allows it. Runs of any status are evidence here.
func (c *Comparison) checkCorrectness() {
	for _, violation := range violations {
		shows := func(r *result.Result) bool {
			return violation.count(r.Delivery.Counts) > 0 ||
				slices.ContainsFunc(r.Problems, func(p result.Problem) bool { return p.Kind == violation.kind })
		}
		total := func(s *Side) string {
			var sum int64
			for _, run := range s.all {
				if run.Result != nil {
					sum += violation.count(run.Result.Delivery.Counts)
				}
			}
			return metric.Integer(sum)
		}
		before, after := c.Base.count(shows), c.Candidate.count(shows)
		switch {
		case after == 0:
		case before == 0:
			c.fail(KindCorrectness, "", "the candidate newly %s messages: %s in %d of %d runs, and none in the base",
				violation.verb, total(c.Candidate), after, len(c.Candidate.all))
		default:
			c.warn(KindCorrectness, "", "the candidate %s messages (%s in %d of %d runs), as the base does (%s in %d of %d)",
				violation.verb, total(c.Candidate), after, len(c.Candidate.all), total(c.Base), before, len(c.Base.all))
		}
	}
}

// checkFailedRuns keeps a candidate from passing when only a few of its runs passed.
func (c *Comparison) checkFailedRuns(strict bool) {
	before, after := c.Base.count(failed), c.Candidate.count(failed)
	baseTotal, total := before+len(c.Base.passed), after+len(c.Candidate.passed)
	if after == 0 || after == total || baseTotal == 0 {
		return
	}
	const rounding = 1e-9
	if stats.MoreOften(before, baseTotal, after, total) <= stats.Alpha+rounding {
		c.fail(KindFailedRuns, "", "the candidate fails more often: %d of %d runs, against %d of %d", after, total, before, baseTotal)
	} else if strict && before == 0 {
		c.fail(KindFailedRuns, "", "%d of %d runs of the candidate failed, and none of the base (--strict)", after, total)
	}
}

func failed(r *result.Result) bool { return r.Status == result.Failed }

func (s *Side) count(matches func(*result.Result) bool) int {
	n := 0
	for _, run := range s.all {
		if run.Result != nil && matches(run.Result) {
			n++
		}
	}
	return n
}
