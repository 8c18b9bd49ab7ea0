package faults

import (
	"fmt"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/scenario"
)

const minInterval = scenario.Duration(100 * time.Millisecond)

// Validate checks the times and settings of a scenario's faults, and that none overlaps another.
// It passes over those without an Action, which could not be read.
func Validate(checker scenario.Checker, s *scenario.Scenario) {
	if s.HasTimedFault() && s.Workload.Rate.Mode == scenario.RateFind {
		checker.Conflict([]string{"faults", "workload.rate"}, "rate: find needs an undisturbed broker; remove the faults or give a rate")
	}
	for i, f := range s.Faults {
		if action, ok := f.Action.(Action); ok {
			c := Check{Checker: checker, Scenario: s, Index: i, Path: pathOf(i)}
			action.Validate(c)
			checkTimes(c, f)
			checkPick(c, f)
		}
	}
	checkDiskSizes(checker, s)
	checkOverlaps(checker, s)
}

func pathOf(fault int) string { return fmt.Sprintf("faults[%d]", fault) }

// sendingTime is how long the measured window sends, where that is known beforehand.
func sendingTime(w scenario.Workload) (length time.Duration, known bool) {
	length, known = w.Measured()
	return length, known && w.Backlog == 0
}

func checkPick(c Check, f scenario.Fault) {
	occupied := f.Action.Occupies()
	switch replicas := len(replicasOf(c.Scenario, occupied.Targets())); {
	case f.Pick == 0 || f.Throughout:
	case occupied.Part == "":
		c.Refuse(c.Path+".pick", "%s has no replicas to pick from; remove pick", f.Name)
	case replicas > 0 && int(f.Pick) > replicas:
		c.Refuse(c.Path+".pick", "cannot pick %d from %s, which has %d; pick fewer, or add replicas", f.Pick, strings.Join(occupied.Targets(), ", "), replicas)
	}
}

func checkTimes(c Check, f scenario.Fault) {
	if f.Throughout {
		for _, key := range []string{"every", "times", "within", "pick"} {
			if c.Given(c.Path + "." + key) {
				c.Refuse(c.Path+"."+key, "needs at; without it, the fault holds for the whole run")
			}
		}
		return
	}
	if !c.Given(c.Path + ".at") {
		c.Refuse(c.Path+".at", "is missing; say when, from the first measured send, such as 10s")
	}
	if length, known := sendingTime(c.Scenario.Workload); known && !c.Unknown("workload.messages") {
		if f.At.Std() >= length {
			c.Conflict([]string{c.Path + ".at", "workload.duration", "workload.rate"}, "the fault at %v would never happen, since the measurement lasts %v", f.At, length)
		} else if f.Within.Std() > length-f.At.Std() {
			c.Conflict([]string{c.Path + ".within", "workload.duration", "workload.rate"},
				"the fault may be drawn for up to %v after %v, but the measurement lasts %v; shorten within, or send for longer", f.Within, f.At, length)
		}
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
	case f.Within > f.Every-occupied.For:
		c.Conflict([]string{c.Path + ".within", every}, "a turn that comes %v late and lasts %v runs into the next, %v later; shorten within", f.Within, occupied.For, f.Every)
	}
}
