package load

import (
	"github.com/perfrun/perfrun/internal/agent/latency"
	"github.com/perfrun/perfrun/internal/result/measure"
)

// times are one stage's times of one kind: how they are spread, and when they were highest.
type times struct {
	*latency.Histogram
	peaks measure.Peaks
	// Within its slot, only a time above the latest peak needs a look.
	slotEnd, highest int64
}

func (t *times) add(due, ended, messages int64) {
	t.RecordN(ended-due, messages)
	if ended >= t.slotEnd || ended-due > t.highest {
		t.addPeak(due, ended)
	}
}

func (t *times) addPeak(due, ended int64) {
	t.peaks = t.peaks.Add(measure.Peak{Due: due, Ended: ended})
	t.slotEnd, t.highest = ended-ended%int64(measure.Slot)+int64(measure.Slot), ended-due
}

// stageTimes has the times of each stage that has had any lately.
type stageTimes [256]*times

func (s *stageTimes) of(stage uint8) *times {
	if s[stage] == nil {
		s[stage] = &times{Histogram: latency.New()}
	}
	return s[stage]
}

// moveTo empties the times into others, and frees those of stages that have gone quiet.
func (s *stageTimes) moveTo(others *stageTimes) {
	for stage, t := range s {
		if t == nil || t.Count() == 0 {
			s[stage] = nil
			continue
		}
		other := others.of(uint8(stage))
		other.Merge(t.Histogram)
		other.peaks = other.peaks.Add(t.peaks...)
		t.Reset()
		t.peaks = t.peaks[:0]
	}
}

func (s *stageTimes) appendTo(timings []Timing, kind string) []Timing {
	for stage, t := range s {
		if t != nil {
			timings = append(timings, Timing{Kind: kind, Stage: stage, Histogram: t.Encode(), Peaks: t.peaks})
		}
	}
	return timings
}
