package verdict

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
)

// The fifth rule: the right party is blamed.

const (
	// longStall is the length from which a stall can explain trouble, and is a doubt without any.
	longStall = 2 * time.Second
	// mostlyThrottled is the share of periods throttled from which an agent counts as starved.
	mostlyThrottled = 0.5
	// lateAction is how far a stall of the launcher may delay what it has to do.
	lateAction = time.Second
)

// cause is trouble on perfrun's own side, in one replica or role.
type cause struct{ component, text string }

func stalled(s measure.Stall) *cause {
	return &cause{s.Agent, fmt.Sprintf("%s stood still for %s", cmp.Or(s.Agent, "the launcher"), metric.Seconds.Format(s.Length().Seconds()))}
}

// stalledDuring finds a long stall of an agent of the given roles, or of any, that overlaps a time.
func (e Evidence) stalledDuring(during measure.Gap, roles ...string) *cause {
	for _, s := range e.Stalls {
		if s.Agent != "" && (len(roles) == 0 || slices.Contains(roles, s.Role)) && s.Length() >= longStall && s.From < during.To && s.To > during.From {
			return stalled(s)
		}
	}
	return nil
}

// whole is all the time from the first send on.
func (e Evidence) whole() measure.Gap { return measure.Gap{To: math.MaxInt64} }

// starved finds an agent of a role that used all the CPU it could get in the window.
func (e Evidence) starved(role string) *cause {
	if e.Window == nil {
		return nil
	}
	for _, name := range e.Window.Replicas[role] {
		if use, available := e.Window.agentUse(name, e.Scenario.Components[role]); use.throttled > mostlyThrottled || use.cores >= cpuBound*available {
			return &cause{name, fmt.Sprintf("%s was short of CPU (raise components.%s.resources.cpus or replicas)", name, role)}
		}
	}
	return nil
}

// starvedInTrial is starved for a search that found no window: an agent lacked CPU in its last probe.
func (e Evidence) starvedInTrial() *cause {
	for _, trial := range e.Trials[max(len(e.Trials)-1, 0):] {
		for _, doubt := range trial.Strain {
			if doubt.Kind == result.KindCPUBound || doubt.Kind == result.KindThrottled && doubt.Value > mostlyThrottled {
				return &cause{doubt.Component, "the " + doubt.Component + " were short of CPU"}
			}
		}
	}
	return nil
}

// blame adds a problem of the broker's, unless perfrun has a cause of its own for it.
// since is when the trouble began, or 0 if that is not known.
func (f *Findings) blame(e Evidence, own *cause, kind result.Kind, since int64, message string) {
	problem := result.Problem{Kind: kind, Message: message, Component: e.Broker}
	if since != 0 {
		problem.Since = time.Unix(0, since).UTC()
	}
	f.Problems = append(f.Problems, excusedBy(own, problem))
}

// blameTaker is blame for trouble with the sends, of which a service behind the broker is innocent.
func (f *Findings) blameTaker(e Evidence, own *cause, kind result.Kind, since int64, message string) {
	e.Broker = e.Taker
	f.blame(e, own, kind, since, message)
}

// taker words what takes the sends, and deliverer what brings them to the applications.
func (e Evidence) taker() string {
	if e.Scenario.Workload.Side(scenario.SendSide).Driver == scenario.HTTPDriver {
		return "the service"
	}
	return "the broker"
}

func (e Evidence) deliverer() string {
	if e.Scenario.Workload.Relayed() {
		return "the service or its broker"
	}
	return "the broker"
}

func excusedBy(own *cause, problem result.Problem) result.Problem {
	if own == nil {
		return problem
	}
	return result.Problem{Kind: result.KindOwnLimit, Component: own.component, Message: own.text + ", so the broker may not be to blame: " + problem.Message}
}

func (f *Findings) has(kind result.Kind) bool {
	return slices.ContainsFunc(f.Problems, func(p result.Problem) bool { return p.Kind == kind })
}

// ownAgentDied reports whether a run's first cause is the end of a replica that ran only perfrun's code.
// An agent with a client is part of what is tested.
func (e Evidence) ownAgentDied(first result.Problem) bool {
	if first.Kind != result.KindCrash && first.Kind != result.KindOutOfMemory {
		return false
	}
	component, found := e.Scenario.ComponentOf(first.Component)
	return first.Component == scenario.Helper || found && scenario.IsAgent(component) && len(e.Scenario.Components[component].Client) == 0
}

// checkLauncher fails a run whose launcher stood still when it had to act. A fault that came
// late spoils all that follows; a late reading of the machine spoils only the figures.
func (f *Findings) checkLauncher(e Evidence) {
	const advice = "; was it stopped, or its machine asleep or overloaded?"
	for _, s := range e.Stalls {
		if s.Agent != "" {
			continue
		}
		for _, fault := range e.Faults {
			if slices.ContainsFunc(fault.Due, func(due time.Time) bool {
				return s.From <= due.Add(lateAction).UnixNano() && s.To > due.Add(lateAction).UnixNano() && s.Length() >= lateAction
			}) {
				f.Problems = append(f.Problems, result.Problem{Kind: result.KindError, Message: fmt.Sprintf("%s, so the fault %s %s was not on time%s", stalled(s).text, fault.Action, fault.Target, advice)})
				return
			}
		}
		if e.Window != nil && s.Length() >= longStall && e.Window.neededLauncher(s.Gap) {
			f.Problems = append(f.Problems, result.Problem{Kind: result.KindOwnLimit, Message: stalled(s).text + " when a stage began or ended, so the figures cover the wrong time" + advice})
			return
		}
	}
}

// neededLauncher reports whether the launcher had to act during a time: to start one of
// the measurement's stages, or to read the machine after the last receipt.
func (m *Measurement) neededLauncher(during measure.Gap) bool {
	if during.To <= m.Before.At.UnixNano() || during.From >= m.After.At.UnixNano() {
		return false
	}
	for i, stage := range m.Stages {
		end := stage.end()
		if i == len(m.Stages)-1 {
			end = m.span().To
		}
		if during.From >= stage.Start && during.To <= end+int64(lateAction) {
			return false
		}
	}
	return true
}

// timed are the metrics that a stalled or starved agent spoils.
var timed = []string{"throughput.", "latency.", "publish.", "lag.", "backlog.", "delivery.longestGap", "recovery.", "catchUp."}

// spoiler finds the trouble of perfrun's own that a metric may reflect.
func (e Evidence) spoiler(name string) *cause {
	_, name, _ = metric.CutApplication(name)
	if !slices.ContainsFunc(timed, func(family string) bool { return strings.HasPrefix(name, family) }) {
		return nil
	}
	return cmp.Or(e.stalledDuring(e.Window.span()), e.starved(scenario.Gateways), e.starved(scenario.Applications))
}
