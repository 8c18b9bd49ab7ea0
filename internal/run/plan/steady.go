package plan

import (
	"github.com/perfrun/perfrun/internal/analysis/verdict"
	"github.com/perfrun/perfrun/internal/result"
)

// steadyTries keeps one bad moment of the machine from counting against the turns.
const steadyTries = 2

// checkSteady gives each side the scenario's load in one piece, and doubts a side that its turns have flattered.
// A rate limit or a buffer that refills during the other side's turns would otherwise never show.
func (p pair) checkSteady() {
	var doubts [2][]result.Warning
	for range steadyTries {
		var sides [2]verdict.Steady
		for i, h := range p {
			other := p[1-i]
			if h.err != nil || other.err != nil || !h.measurement.Whole() || !other.measurement.Whole() {
				return // the run's own verdict tells of that
			}
			w := h.Scenario().Workload
			stage := stageOf(w, firstRate(w))
			if stage.Duration > 0 {
				stage.Duration += w.Warmup.Std()
			}
			resting, _ := other.Begin(0)
			loaded, _ := h.Begin(stage.Rate)
			_, _ = h.Turn("steady check", stage, 0, loaded)
			if h.err, other.err = h.Drain(loaded), other.Drain(resting); h.err != nil || other.err != nil {
				return
			}
			sides[i].Window, sides[i].Loaded, sides[1-i].Resting = &h.measurement.Measurement, &loaded.Measurement, &resting.Measurement
		}
		if doubts = [2][]result.Warning{sides[0].Doubts(sides[1]), sides[1].Doubts(sides[0])}; len(doubts[0])+len(doubts[1]) == 0 {
			return
		}
	}
	for i, h := range p {
		for _, doubt := range doubts[i] {
			h.Warn(doubt)
		}
	}
}
