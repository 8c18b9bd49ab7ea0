// Package faults has the kinds of fault, checks a scenario's faults, and applies them on time.
package faults

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/perfrun/perfrun/internal/agent"
	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/run/network"
	"github.com/perfrun/perfrun/internal/scenario"
)

// All lists every kind of fault. A new one is a file and a row here.
var All = Table{
	{Name: "kill", New: func() Action { return &kill{} }},
	{Name: "stop", New: func() Action { return &stop{} }},
	{Name: "pause", New: func() Action { return &pause{} }, Lacks: lacksPause},
	{Name: "disconnect", New: func() Action { return &disconnect{} }, Lacks: lacksDisconnect},
	{Name: "exec", New: func() Action { return &execute{} }},
	{Name: "http", New: func() Action { return &call{} }},
	{Name: "between", New: func() Action { return &between{} }, Lacks: lacksLinks},
	{Name: "from", New: func() Action { return &oneWay{} }, Lacks: lacksLinks},
	{Name: "powerCut", New: func() Action { return &powerCut{} }, Lacks: engine.Info.DisksLack},
	{Name: "fillDisk", New: func() Action { return &fillDisk{} }, Lacks: engine.Info.DisksLack},
	{Name: "restartConsumers", New: func() Action { return &restartConsumers{} }},
	{Name: "pauseConsumers", New: func() Action { return &pauseConsumers{} }},
	{Name: "join", New: func() Action { return &join{} }},
}

// Table lists kinds of fault.
type Table []Definition

// Definition is one kind of fault.
type Definition struct {
	// Name is the YAML key that chooses it, and the key of one field of its settings.
	Name string
	// New returns a pointer to its settings: a struct with the tags of package scenario.
	New func() Action
	// Lacks says what an engine or its host needs to apply it, and is empty if that is nothing. Nil stands for every engine.
	Lacks func(engine.Info) string
}

// Action is one fault's settings, and what it does with them.
type Action interface {
	scenario.Action
	// Validate checks the settings beyond their tags, their target and their times.
	Validate(Check)
	// Apply is called for each replica of the target at once, or once if it has no target or takes them Together.
	Apply(context.Context, Target) error
	// Undo follows each Apply that succeeded, unless the fault stays for ever. If the run
	// has been cut short, it comes at once and its context has ended.
	Undo(context.Context, Target) error
}

// Describer is an Action whose name and target alone do not say what it does.
type Describer interface {
	// Describe words it for charts and tables. An empty target stands for the replicas that were hit.
	Describe() (action, target string)
}

// Templated is an Action with settings that may hold its target's placeholders.
type Templated interface {
	// Templates gives their text, by key.
	Templates() map[string]string
}

// Check is what Validate sees: the fault Scenario.Faults[Index], whose path is Path.
type Check struct {
	scenario.Checker
	Scenario *scenario.Scenario
	Index    int
	Path     string
}

// Target is what a fault acts on.
type Target struct {
	Replica // zero if the fault has no target, or takes its replicas Together
	// Replicas are all that this turn hits, and Peers those at the other end of a link.
	Replicas, Peers []Replica
	// Note records a sentence on what was really done.
	Note func(string)
	// Idle records why the fault had nothing to act on. It counts if every Apply of the turn says so.
	Idle      func(why string)
	Consumers Consumers
	Network   *network.Control // nil in a run without network helpers
	// Fault is the fault's place in the scenario, and Joiners the applications that wait for it.
	Fault   int
	Joiners []int
}

// Replica is one running replica of a component.
type Replica struct {
	Name     string
	Instance engine.Instance
	Running  func() bool
	// End signals it and waits for its exit, which then is no crash. When ctx ends first, it is killed.
	End func(ctx context.Context, signal syscall.Signal) error
	// Start starts it again, and waits until it is ready.
	Start func(context.Context) error
	// Run runs a command in it, and Call sends it a request. Each fills in its placeholders, and returns a little of the answer.
	Run  func(ctx context.Context, command []string) (string, error)
	Call func(context.Context, agent.Request) (string, error)
}

// Consumers are the connections of all applications.
type Consumers interface {
	// StopConsumers disconnects a fraction of them, until StartConsumers is called for the same fault.
	StopConsumers(ctx context.Context, fault int, fraction float64) error
	StartConsumers(ctx context.Context, fault int) error
	// PauseConsumers and ResumeConsumers do the same, but leave them connected.
	PauseConsumers(ctx context.Context, fault int, fraction float64) error
	ResumeConsumers(ctx context.Context, fault int) error
	Join(ctx context.Context, applications []int) error
}

// CheckEngine refuses faults that the engine cannot apply.
func (t Table) CheckEngine(planned []scenario.Fault, info engine.Info) error {
	for i, f := range planned {
		for _, kind := range t {
			if kind.Name != f.Name || kind.Lacks == nil {
				continue
			}
			if lacks := kind.Lacks(info); lacks != "" {
				action, target := describe(f, f.Action.Occupies().Targets())
				return fmt.Errorf("fault %d: the %s engine cannot apply %s %s here: %s, or remove the fault", i+1, info.Name, action, target, lacks)
			}
		}
	}
	return nil
}

// describe words a fault that hit these components or replicas.
func describe(f scenario.Fault, hit []string) (action, target string) {
	action = f.Name
	if own, ok := f.Action.(Describer); ok {
		action, target = own.Describe()
	}
	if target != "" && f.Pick > 0 && !slices.Equal(hit, f.Action.Occupies().Targets()) {
		target += " (picked: " + strings.Join(hit, ", ") + ")"
	}
	return action, cmp.Or(target, strings.Join(hit, ", "), scenario.Applications)
}
