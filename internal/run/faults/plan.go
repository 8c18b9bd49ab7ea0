// Package faults applies a scenario's faults, and works out how delivery recovered from each.
package faults

import (
	"fmt"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/scenario"
)

// The actions, named as in a scenario.
const (
	kill             = "kill"
	stop             = "stop"
	pause            = "pause"
	disconnect       = "disconnect"
	restartConsumers = "restartConsumers"
	join             = "join"
)

func describe(f scenario.Fault) (action, target string) {
	switch {
	case f.Kill != "":
		return kill, f.Kill
	case f.Stop != "":
		return stop, f.Stop
	case f.Pause != "":
		return pause, f.Pause
	case f.Disconnect != "":
		return disconnect, f.Disconnect
	case f.Join > 0:
		return join, scenario.Applications
	}
	return restartConsumers, scenario.Applications
}

// Check refuses faults that the engine cannot apply.
func Check(planned []scenario.Fault, info engine.Info) error {
	for i, f := range planned {
		action, target := describe(f)
		if action == pause && !info.CanPause || action == disconnect && !info.CanDisconnect {
			return fmt.Errorf("fault %d: the %s engine cannot %s %s; run with --engine docker, or remove the fault", i+1, info.Name, action, target)
		}
	}
	return nil
}

// Joiners lists, for each fault, the applications that join by it. They are taken from the last one down.
func Joiners(s *scenario.Scenario) [][]int {
	joiners := make([][]int, len(s.Faults))
	next := int(s.Workload.Applications) - 1
	for i, f := range s.Faults {
		for range f.Join {
			joiners[i] = append(joiners[i], next)
			next--
		}
	}
	return joiners
}
