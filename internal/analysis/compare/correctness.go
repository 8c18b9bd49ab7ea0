package compare

import (
	"fmt"
	"slices"

	"github.com/perfrun/perfrun/internal/analysis/stats"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

// violations give a run's count of each kind, and whether the run has data for it.
var violations = []struct {
	kind       result.Kind
	verb, what string
	count      func(result.Delivery) (int64, bool)
}{
	{result.KindLost, "loses", "messages", func(d result.Delivery) (int64, bool) { return d.Lost, true }},
	{result.KindDuplicates, "duplicates", "messages", func(d result.Delivery) (int64, bool) { return d.Duplicates, true }},
	{result.KindOutOfOrder, "reorders", "messages", func(d result.Delivery) (int64, bool) { return d.OutOfOrder, true }},
	{result.KindInvalid, "corrupts", "messages", func(d result.Delivery) (int64, bool) { return d.Invalid, true }},
	{result.KindLostFromStorage, "loses", "stored messages", audited(func(a *result.Audit) int64 { return a.Lost })},
	{result.KindDamagedInStorage, "damages", "stored messages", audited(func(a *result.Audit) int64 { return a.Damaged })},
}

func audited(count func(*result.Audit) int64) func(result.Delivery) (int64, bool) {
	return func(d result.Delivery) (int64, bool) {
		if d.Audit == nil || d.Audit.Unread > 0 {
			return 0, false
		}
		return count(d.Audit), true
	}
}

// farMore is how many times the base's worst run the candidate's mean must be to fail without a test.
const farMore = 10

// tally is one kind of violation in the runs of one side.
type tally struct {
	counts      []float64 // one a run
	runs        int       // that show it
	total, sent int64
}

func (s *Side) tally(kind result.Kind, count func(result.Delivery) (int64, bool)) (t tally) {
	for _, run := range s.judged {
		r := run.Result
		n, known := count(r.Delivery)
		if !known {
			continue
		}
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
		if len(before.counts) == 0 {
			c.doubt(strict, "the candidate %s %s (%s), and the base has no data for that", violation.verb, violation.what, after)
			continue
		}
		expected := before.scaledTo(after)
		mean, usual := after.perRun(after.total), expected.perRun(expected.total)
		switch {
		case before.runs == 0:
			c.fail(KindCorrectness, "", "the candidate newly %s %s: %s, and none in the base", violation.verb, violation.what, after)
		case moreOften(before.runs, len(before.counts), after.runs, len(after.counts)):
			c.fail(KindCorrectness, "", "the candidate %s %s more often: %s, against %s", violation.verb, violation.what, after, before)
		case mean >= farMore*max(1, slices.Max(expected.counts)),
			// Half of alpha, since the gated metrics have their own chance of a false alarm.
			mean > usual*(1+DefaultMinEffect) && stats.P(expected.counts, after.counts) <= stats.Alpha/2:
			c.fail(KindCorrectness, "", "the candidate %s more %s: %s, against %s", violation.verb, violation.what, after, before)
		case mean > 2*usual:
			c.doubt(strict, "the candidate %s more %s (%s, against %s), which may be chance; more runs would tell", violation.verb, violation.what, after, before)
		default:
			c.warn(KindCorrectness, "", "the candidate %s %s (%s), as the base does (%s)", violation.verb, violation.what, after, before)
		}
	}
}
