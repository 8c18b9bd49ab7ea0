package verdict

import (
	"fmt"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
)

// What a stage's plan says of the times in which messages were due.

const (
	// settlingMessages and a second are how long traffic must flow before trouble counts as over.
	settlingMessages = 20
	// surelyOne is a number of expected messages among which irregular arrivals have none less than once in 100 million times.
	surelyOne = 20
)

// after is when so many messages will have been due, counted from a time. Past its end, a shape goes on at its mean.
func (s *Stage) after(from int64, messages float64) int64 {
	if s.Curve != nil {
		count := s.Curve.Count(time.Duration(from-s.Start)) + messages
		if count < s.Curve.Messages() {
			return max(s.Start+int64(s.Curve.Time(count)), from)
		}
		from, messages = max(from, s.Start+int64(s.Length)), count-s.Curve.Messages()
	}
	if s.Rate == 0 {
		return from
	}
	return from + int64(messages*min(1/s.Rate, 1e6)*float64(time.Second))
}

// NextDue is the time by which a message was surely due, counted from that of another.
func (s *Stage) NextDue(from int64) int64 {
	switch {
	case s.Irregular:
		return s.after(from, surelyOne)
	case s.Curve != nil:
		return s.after(from, 1.5) // the half keeps a rounding error from landing before a rate of 0, in place of after it
	}
	return s.after(from, 1)
}

// settled is when traffic will have flowed for long enough since a time for trouble to count as over.
func (s *Stage) settled(from int64) int64 {
	second := from + int64(time.Second)
	if s.Curve != nil {
		// Brief bursts would take many turns to make up a second, so half of a new one will do.
		at := time.Duration(from - s.Start)
		second = max(second, s.Start+int64(s.Curve.MidBurst(at, at+time.Second, s.Curve.AfterSending(at, time.Second))))
	}
	return max(second, s.after(from, settlingMessages))
}

// unplanned is a gap's length without the time in which the shape's rate was 0. That time does count
// if the message that ended the gap was due before it, and so was held up all along.
func (s *Stage) unplanned(gap measure.Gap) time.Duration {
	if s == nil || s.Curve == nil {
		return gap.Length()
	}
	return gap.Length() - min(s.Curve.Idle(time.Duration(gap.From-s.Start), time.Duration(gap.To-s.Start)), max(gap.Skipped, 0))
}

// allowance is the part of a gap that may have had nothing due.
func (s *Stage) allowance(gap measure.Gap) time.Duration {
	between := time.Duration(s.NextDue(gap.From) - gap.From)
	if s.Irregular { // that is a wide bound, and the message that ended the gap tells when it was due
		between = min(between, max(gap.Skipped, 0))
	}
	return max(between, gap.Length()-s.unplanned(gap))
}

// inFinalSilence reports whether a time lies in a rate of 0 that ends a shape.
func (s *Stage) inFinalSilence(at int64) bool {
	return s != nil && at < s.end() && s.Curve.Count(time.Duration(at-s.Start)) >= s.Curve.Messages()
}

// checkUnproven takes back the recovery from each fault on the system that came in a shape's final rate of 0.
func (f *Findings) checkUnproven(e Evidence, outcomes []measure.Fault) {
	for i, o := range outcomes {
		if o.OnConsumers || o.Error != "" || !e.Window.shaped().inFinalSilence(o.At.UnixNano()) {
			continue
		}
		outcomes[i].Recovery = nil
		message := fmt.Sprintf("no message was due after the fault %s %s, %s, so the system was never seen to recover: end workload.shape with a rate above 0",
			o.Action, o.Target, e.when(o.At.UnixNano()))
		switch {
		case o.Forever && !f.has(result.KindNotRecovered):
			f.blame(e, nil, result.KindNotRecovered, o.At.UnixNano(), message)
		case !o.Forever && e.Delivery.Audit == nil: // an audit shows that it is back, and is why one would cut the power then
			f.Warnings = append(f.Warnings, result.Warning{Kind: result.KindFault, Message: message})
		}
	}
}

// lastGap is one that no message ended.
func lastGap(from, to int64) measure.Gap {
	return measure.Gap{From: from, To: to, Skipped: time.Duration(to - from)}
}

// shaped is the measurement's stage if that has a shape, and otherwise nil.
func (m *Measurement) shaped() *Stage {
	if m == nil || len(m.Stages) != 1 || m.Stages[0].Curve == nil {
		return nil
	}
	return m.Stages[0]
}
