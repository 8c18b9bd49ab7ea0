package scenario

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Replicas names a component's instances: NAME alone, or NAME-1 to NAME-n.
func (s *Scenario) Replicas(component string) []string {
	c := s.Components[component]
	if c == nil {
		return nil
	}
	if c.Replicas <= 1 {
		return []string{component}
	}
	names := make([]string, c.Replicas)
	for i := range names {
		names[i] = component + "-" + strconv.Itoa(i+1)
	}
	return names
}

// ComponentOf finds the component that a component's or a replica's name stands for.
func (s *Scenario) ComponentOf(name string) (string, bool) {
	if s.Components[name] != nil {
		return name, true
	}
	component := name[:max(strings.LastIndexByte(name, '-'), 0)]
	return component, slices.Contains(s.Replicas(component), name)
}

// Helper names the agent that sets a run up. No scenario declares it.
const Helper = "helper"

// IsAgent reports whether a component is one of perfrun's own two.
func IsAgent(component string) bool { return component == Gateways || component == Applications }

// Servers counts the processes that could store messages.
func (s *Scenario) Servers() (count Count) {
	for name, c := range s.Components {
		if !IsAgent(name) && !c.Job {
			count += max(c.Replicas, 1)
		}
	}
	return count
}

// OwnsBroker reports whether each side of the workload connects to a component that the run starts.
func (s *Scenario) OwnsBroker() bool {
	return !slices.ContainsFunc(s.Workload.Sides(), func(side Workload) bool { return len(s.ComponentsAt(side)) == 0 })
}

// MaxRestarts is how often one replica is started again after it died.
const MaxRestarts = 10

// Supervised reports whether a replica that dies is started again.
func (c *Component) Supervised() bool { return c.Restart == "on-failure" }

// Disturbed reports whether the run is to go on through faults or restarts.
func (s *Scenario) Disturbed() bool {
	return len(s.Faults) > 0 || slices.ContainsFunc(slices.Collect(maps.Values(s.Components)), (*Component).Supervised)
}
