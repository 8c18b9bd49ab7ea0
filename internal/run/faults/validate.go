package faults

import (
	"fmt"
	"time"

	"github.com/perfrun/perfrun/internal/scenario"
)

const minInterval = scenario.Duration(100 * time.Millisecond)

// Validate checks the times and settings of a scenario's faults, and that none overlaps another.
// It passes over those without an Action, which could not be read.
func Validate(checker scenario.Checker, s *scenario.Scenario) {
	if len(s.Faults) > 0 && s.Workload.Rate.Mode == scenario.RateFind {
		checker.Conflict([]string{"faults", "workload.rate"}, "rate: find needs an undisturbed broker; remove the faults or give a rate")
	}
	for i, f := range s.Faults {
		if action, ok := f.Action.(Action); ok {
			c := Check{Checker: checker, Scenario: s, Index: i, Path: pathOf(i)}
			action.Validate(c)
			checkTimes(c, f)
		}
	}
	checkOverlaps(checker, s)
}

func pathOf(fault int) string { return fmt.Sprintf("faults[%d]", fault) }

// sendingTime is how long the measured window sends, where that is known beforehand.
func sendingTime(w scenario.Workload) (length time.Duration, known bool) {
	length, known = w.Measured()
	return length, known && w.Backlog == 0
}

func checkTimes(c Check, f scenario.Fault) {
	if !c.Given(c.Path + ".at") {
		c.Refuse(c.Path+".at", "is missing; say when, from the first measured send, such as 10s")
	}
	if length, known := sendingTime(c.Scenario.Workload); known && f.At.Std() >= length && !c.Unknown("workload.messages") {
		c.Conflict([]string{c.Path + ".at", "workload.duration", "workload.rate"}, "the fault at %v would never happen, since the measurement lasts %v", f.At, length)
	}
	switch every, occupied := c.Path+".every", f.Action.Occupies(); {
	case f.Every == 0 && f.Times > 1:
		c.Conflict([]string{c.Path + ".times", every}, "times needs every")
	case f.Every == 0 || f.Times == 1:
	case f.Every < minInterval:
		c.Refuse(every, "the shortest interval is %v", minInterval)
	case occupied.Forever:
		c.Conflict([]string{every, c.Path + ".restartAfter"}, "a component that stays down cannot be hit again; add restartAfter")
	case occupied.For >= f.Every:
		c.Refuse(every, "the fault comes again after %v, before its %v are over", f.Every, occupied.For)
	}
}
