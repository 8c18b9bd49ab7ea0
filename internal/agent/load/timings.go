package load

import (
	"github.com/perfrun/perfrun/internal/agent/latency"
)

// stageTimes is a histogram for each stage that has had times lately.
type stageTimes [256]*latency.Histogram

func (s *stageTimes) of(stage uint8) *latency.Histogram {
	if s[stage] == nil {
		s[stage] = latency.New()
	}
	return s[stage]
}

// moveTo empties the histograms into others, and frees those of stages that have gone quiet.
func (s *stageTimes) moveTo(others *stageTimes) {
	for stage, h := range s {
		if h == nil || h.Count() == 0 {
			s[stage] = nil
			continue
		}
		others.of(uint8(stage)).Merge(h)
		h.Reset()
	}
}

func (s *stageTimes) appendTo(timings []Timing, kind string) []Timing {
	for stage, h := range s {
		if h != nil {
			timings = append(timings, Timing{Kind: kind, Stage: stage, Histogram: h.Encode()})
		}
	}
	return timings
}
