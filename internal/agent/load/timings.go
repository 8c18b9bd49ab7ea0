package load

import (
	"slices"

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
	if t.record(due, ended, messages) {
		t.addPeak(measure.Peak{Due: due, Ended: ended})
	}
}

// record reports whether the time may be a peak.
func (t *times) record(due, ended, messages int64) bool {
	t.RecordN(ended-due, messages)
	return ended >= t.slotEnd || ended-due > t.highest
}

func (t *times) addPeak(p measure.Peak) {
	t.peaks = t.peaks.Add(p)
	t.slotEnd, t.highest = p.Ended-p.Ended%int64(measure.Slot)+int64(measure.Slot), p.Ended-p.Due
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
		if t != nil && t.Count() > 0 {
			timings = append(timings, Timing{Kind: kind, Stage: stage, Histogram: t.Encode(), Peaks: slices.Clone(t.peaks)})
		}
	}
	return timings
}
