package verdict

import (
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/scenario"
)

// Stage is one stretch of sending, with what each application got of it.
type Stage struct {
	ID     int
	Rate   float64 // 0 is flat out
	Start  int64
	Length time.Duration // as planned; 0 if only the broker could tell
	// Curve is nil unless it has a shape, whose mean is Rate. Irregular means that the times between its messages vary by chance.
	Curve     scenario.Curve
	Irregular bool
	Sends     measure.SendReport
	Drains    map[int]measure.DrainReport // by application
}

// end is when sending was planned to end or, if that is later, when it did.
func (s *Stage) end() int64 { return max(s.Start+int64(s.Length), s.Sends.LastSend) }

// gaps lists the times that an application went without a first delivery, from the
// stage's start, or from when the application joined, up to the stage's end.
func (s *Stage) gaps(d measure.DrainReport) []measure.Gap {
	start := max(s.Start, d.Joined)
	gaps := []measure.Gap{lastGap(max(d.LastReceipt, start), s.end())}
	for _, gap := range append([]measure.Gap{d.Opening, d.LongestShortGap, d.LongestDelay}, d.LongGaps...) {
		if gap.To <= d.LastReceipt {
			gap.From = max(gap.From, start)
			gaps = append(gaps, gap)
		}
	}
	return slices.DeleteFunc(gaps, func(g measure.Gap) bool { return g.To <= g.From })
}

// firstLatency is how long after the stage's start every application had received something of it.
func (s *Stage) firstLatency() (longest time.Duration) {
	for _, drain := range s.Drains {
		longest = max(longest, time.Duration(drain.Opening.To-s.Start))
	}
	return longest
}

// lastOutcome is the time of the last acknowledgement or receipt.
func (s *Stage) lastOutcome() int64 {
	last := s.Sends.LastAck
	for _, drain := range s.Drains {
		last = max(last, drain.LastReceipt)
	}
	return last
}

// Tail is how long the stage's messages were still under way after its planned end.
func (s *Stage) Tail() time.Duration {
	end := s.Start + int64(s.Length)
	if s.Length == 0 {
		end = s.Sends.LastSend
	}
	return time.Duration(max(s.lastOutcome()-end, 0))
}
