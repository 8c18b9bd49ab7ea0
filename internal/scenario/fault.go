package scenario

import "maps"

// Fault is one disturbance: when it comes, and what it does.
type Fault struct {
	At    Duration `json:"at" doc:"When, from the first measured send"`
	Every Duration `json:"every,omitempty" doc:"Repeat at this interval while sending lasts"`
	Times Count    `json:"times,omitempty" min:"1" doc:"With every: stop after this many"`

	// Name is the key that chose its kind, such as kill. In YAML and JSON, Action's keys stand beside at.
	Name   string `json:"-"`
	Action Action `json:"-"`
}

// Action is the settings of one kind of fault. Package faults has the kinds.
type Action interface {
	Occupies() Occupation
}

// Part is what a fault takes away from a replica.
type Part string

// The parts of a replica.
const (
	Process Part = "process"
	Network Part = "network"
)

// Occupation is what a fault holds, and for how long.
type Occupation struct {
	// Target is a component or a replica. It is empty for a fault on the applications' consumers.
	Target string
	Part   Part
	// Down means that the target's process has ended, which takes every part with it.
	Down bool
	// For is the time from applying the fault to undoing it, unless it stays Forever.
	For     Duration
	Forever bool
	// Joiners is how many applications connect only with this fault.
	Joiners Count
}

// Takes reports whether the fault ends the process of this replica of this component.
func (o Occupation) Takes(component, replica string) bool {
	return o.Down && (o.Target == component || o.Target == replica)
}

// PlannedFaults gives each fault's keys, as a result records them.
func (s *Scenario) PlannedFaults() (all []Settings) {
	for _, f := range s.Faults {
		settings := SettingsOf(f)
		maps.Copy(settings, SettingsOf(f.Action))
		all = append(all, settings)
	}
	return all
}

// Joiners lists, for each fault, the applications that join with it. They are taken from the last one down.
func (s *Scenario) Joiners() [][]int {
	joiners := make([][]int, len(s.Faults))
	next := int(s.Workload.Applications) - 1
	for i, f := range s.Faults {
		for range f.Action.Occupies().Joiners {
			joiners[i] = append(joiners[i], next)
			next--
		}
	}
	return joiners
}
