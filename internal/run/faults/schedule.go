package faults

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/scenario"
)

// turn is one planned occurrence of a fault.
type turn struct {
	scenario.Occupation
	fault, number int
	name          string
	at            scenario.Duration
	// targets are as the scenario names them, or the replicas that were picked.
	targets, replicas []string
	// uncertain marks a turn whose time or replicas are still to be drawn.
	uncertain bool
	// within is how much later than at it may then begin.
	within scenario.Duration
}

func undrawnTurn(s *scenario.Scenario, fault, number int) turn {
	f := s.Faults[fault]
	t := turn{Occupation: f.Action.Occupies(), fault: fault, number: number, name: f.Name, at: f.At + scenario.Duration(number)*f.Every}
	t.targets = t.Targets()
	t.replicas = replicasOf(s, t.targets)
	return t
}

// widestTurn covers every time and replica that a seed could give a turn, so that a scenario is valid for all seeds or for none.
func widestTurn(s *scenario.Scenario, fault, number int) turn {
	f, t := s.Faults[fault], undrawnTurn(s, fault, number)
	t.For, t.within, t.uncertain = t.For+f.Within, f.Within, f.Within > 0 || f.Pick > 0
	return t
}

// drawnTurn is a turn under one seed. Each turn draws by itself, so one that is skipped changes no other.
func drawnTurn(s *scenario.Scenario, seed uint64, fault, number int) turn {
	f, t := s.Faults[fault], undrawnTurn(s, fault, number)
	random := rand.New(rand.NewPCG(seed, uint64(fault)<<32|uint64(number))) //nolint:gosec // It has to repeat.
	if share := random.Float64(); f.Within > 0 {
		t.at += scenario.Duration(time.Duration(share * float64(f.Within)).Truncate(time.Millisecond))
	}
	if f.Pick > 0 {
		var picked []string
		for _, i := range slices.Sorted(slices.Values(random.Perm(len(t.replicas))[:f.Pick])) {
			picked = append(picked, t.replicas[i])
		}
		t.targets, t.replicas = picked, picked
	}
	return t
}

// replicasOf names each replica of the targets once.
func replicasOf(s *scenario.Scenario, targets []string) (names []string) {
	for _, target := range targets {
		component, known := s.ComponentOf(target)
		if !known {
			continue
		}
		for _, name := range s.Replicas(component) {
			if (target == component || target == name) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
