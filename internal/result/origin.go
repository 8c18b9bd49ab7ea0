package result

import (
	"slices"
	"time"
)

// Origin is second zero of the run's charts, and its name. It is the first measured send where there
// was one, as faults are timed from it. A run without phases has none, and counts from its first sample.
func (r *Result) Origin() (time.Time, string) {
	if r.Window != nil && !r.Window.From.IsZero() && len(r.Steps) == 0 {
		return r.Window.From, "the first measured send"
	}
	for _, phase := range slices.Backward(r.Phases) { // a search may have measured several times
		if phase.Name == "measure" {
			return phase.From, "the start of the measurement"
		}
	}
	if len(r.Phases) > 0 {
		return r.Phases[0].From, "the start of the run"
	}
	return time.Time{}, "the first sample"
}
