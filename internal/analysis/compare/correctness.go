package compare

import (
	"fmt"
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

// farMore is how many times the base's worst run the candidate's mean must be to fail without a test.
const farMore = 10

// tally is one kind of violation in the runs of one side.
type tally struct {
	counts      []float64 // one a run
	runs        int       // that show it
	total, sent int64
}

func (s *Side) tally(kind result.Kind, count func(result.Counts) int64) (t tally) {
	for _, run := range s.judged {
		r := run.Result
		n := count(r.Delivery.Counts)
		if n > 0 || slices.ContainsFunc(r.Problems, func(p result.Problem) bool { return p.Kind == kind }) {
			t.runs++
		}
		t.counts, t.total, t.sent = append(t.counts, float64(n)), t.total+n, t.sent+r.Delivery.Sent
	}
	return t
}

func (t tally) String() string {
	return fmt.Sprintf("%s in %d of %d runs", metric.Integer(t.total), t.runs, len(t.counts))
}

func (t tally) perRun(sum int64) float64 { return float64(sum) / float64(len(t.counts)) }

// scaledTo gives the counts that t would have had with as many messages as other, if that sent more.
func (t tally) scaledTo(other tally) tally {
	scale := max(1, other.perRun(other.sent)/max(1, t.perRun(t.sent)))
	scaled := tally{total: int64(float64(t.total) * scale)}
	for _, count := range t.counts {
		scaled.counts = append(scaled.counts, count*scale)
	}
	return scaled
}

// checkCorrectness fails a candidate that violates delivery newly, more often or more widely
// than the base, even if its guarantee allows it. Failed runs are evidence here too.
func (c *Comparison) checkCorrectness(strict bool) {
	if len(c.Base.judged) == 0 {
		return
	}
	for _, violation := range violations {
		before, after := c.Base.tally(violation.kind, violation.count), c.Candidate.tally(violation.kind, violation.count)
		if after.runs == 0 {
			continue
		}
		expected := before.scaledTo(after)
		mean, usual := after.perRun(after.total), expected.perRun(expected.total)
		switch {
		case before.runs == 0:
			c.fail(KindCorrectness, "", "the candidate newly %s messages: %s, and none in the base", violation.verb, after)
		case moreOften(before.runs, len(before.counts), after.runs, len(after.counts)):
			c.fail(KindCorrectness, "", "the candidate %s messages more often: %s, against %s", violation.verb, after, before)
		case mean >= farMore*max(1, slices.Max(expected.counts)),
			// Half of alpha, since the gated metrics have their own chance of a false alarm.
			mean > usual*(1+DefaultMinEffect) && stats.P(expected.counts, after.counts) <= stats.Alpha/2:
			c.fail(KindCorrectness, "", "the candidate %s more messages: %s, against %s", violation.verb, after, before)
		case mean > 2*usual:
			c.doubt(strict, "the candidate %s more messages (%s, against %s), which may be chance; more runs would tell", violation.verb, after, before)
		default:
			c.warn(KindCorrectness, "", "the candidate %s messages (%s), as the base does (%s)", violation.verb, after, before)
		}
	}
}
