package loader

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/scenario/suggest"
)

const (
	maxFaults   = 1000
	minInterval = scenario.Duration(100 * time.Millisecond)
)

var faultActions = []string{"kill", "stop", "pause", "disconnect", "restartConsumers", "join"}

func (l *loader) checkFaults(s *scenario.Scenario) {
	if len(s.Faults) > maxFaults {
		l.Refuse("faults", "there are more than %d; every repeats one", maxFaults)
		return
	}
	if len(s.Faults) > 0 && s.Workload.Rate.Mode == scenario.RateFind {
		l.Conflict([]string{"faults", "workload.rate"}, "rate: find needs an undisturbed broker; remove the faults or give a rate")
	}
	var joiners scenario.Count
	for i, f := range s.Faults {
		at := itemPath("faults", i)
		actions := slices.DeleteFunc(slices.Clone(faultActions), func(key string) bool {
			return !l.Given(at+"."+key) && !l.Unknown(at+"."+key)
		})
		if len(actions) != 1 {
			l.Refuse(at, "needs exactly one of %s", strings.Join(faultActions, ", "))
			continue
		}
		l.checkFaultTimes(s, at, actions[0], f)
		switch path := at + "." + actions[0]; actions[0] {
		case "restartConsumers":
			if f.RestartConsumers == 0 {
				l.Refuse(path, "is a fraction above 0 and up to 1")
			}
		case "join":
			if joiners += f.Join; joiners > s.Workload.Applications {
				l.Conflict([]string{path, "workload.applications"}, "%d applications join late, but there are only %d", joiners, s.Workload.Applications)
			}
			if s.Workload.Backlog > 0 {
				l.Conflict([]string{path, "workload.backlog"}, "join and backlog both hold applications back; keep one")
			}
		default:
			l.checkTarget(s, path, actions[0], f.Kill+f.Stop+f.Pause+f.Disconnect)
		}
	}
	l.checkOverlaps(s)
}

func (l *loader) checkTarget(s *scenario.Scenario, path, action, target string) {
	name, known := s.ComponentOf(target)
	switch {
	case !known && (target == broker || l.swap.gone[target]):
		l.Refuse(path, "this run starts no %s, and perfrun disturbs only what it started; drop the faults with --set faults=null", target)
	case !known:
		choices := slices.Sorted(maps.Keys(s.Components))
		if replicas := s.Replicas(name); len(replicas) > 0 {
			l.Refuse(path, "there is no replica %q; the last of %s is %s", target, name, replicas[len(replicas)-1])
			return
		}
		l.Refuse(path, "there is no component %q; %s", target, suggest.Advice(target, choices))
	case scenario.IsAgent(name) && action != "disconnect":
		l.Refuse(path, "%s hold the delivery counts, so faults restart their clients and never the agents; use restartConsumers or disconnect", name)
	case s.Components[name].Job:
		l.Refuse(path, "%s is a job, which has ended by then", name)
	}
}

func (l *loader) checkFaultTimes(s *scenario.Scenario, at, action string, f scenario.Fault) {
	lasting := action == "pause" || action == "disconnect"
	if !l.Given(at + ".at") {
		l.Refuse(at+".at", "is missing; say when, from the first measured send, such as 10s")
	}
	if length, known := s.Workload.Measured(); known && s.Workload.Backlog == 0 && f.At.Std() >= length && !l.Unknown("workload.messages") {
		l.Conflict([]string{at + ".at", "workload.duration", "workload.rate"}, "the fault at %v would never happen, since the measurement lasts %v", f.At, length)
	}
	switch {
	case lasting && f.RestartAfter != nil:
		l.Refuse(at+".restartAfter", "%s takes for, not restartAfter", action)
	case lasting && f.For == 0:
		l.Refuse(at+".for", "%s needs to know how long, such as for: 5s", action)
	case action == "join" && (f.For > 0 || f.RestartAfter != nil || f.Every > 0):
		l.Refuse(at, "an application joins once and stays; remove every, for and restartAfter")
	case !lasting && f.For > 0:
		l.Refuse(at+".for", "%s takes restartAfter, not for", action)
	case f.Every == 0 && f.Times > 1:
		l.Conflict([]string{at + ".times", at + ".every"}, "times needs every")
	case f.Every == 0 || f.Times == 1:
	case f.Every < minInterval:
		l.Refuse(at+".every", "the shortest interval is %v", minInterval)
	case (action == "kill" || action == "stop") && f.RestartAfter == nil:
		l.Conflict([]string{at + ".every", at + ".restartAfter"}, "a component that stays down cannot be hit again; add restartAfter")
	case f.Outage() >= f.Every:
		l.Refuse(at+".every", "the fault comes again after %v, before its %v are over", f.Every, f.Outage())
	}
}

// checkOverlaps refuses a fault on something that an earlier one has taken down.
func (l *loader) checkOverlaps(s *scenario.Scenario) {
	for i, later := range s.Faults {
		target := later.Kill + later.Stop + later.Pause + later.Disconnect
		for j, earlier := range s.Faults {
			down := earlier.Kill + earlier.Stop
			over := earlier.RestartAfter != nil && later.At >= earlier.At+*earlier.RestartAfter
			if down == "" || i == j || over || later.At < earlier.At || later.At == earlier.At && i < j ||
				l.Unknown(itemPath("faults", j)+".at") || l.Unknown(itemPath("faults", j)+".restartAfter") {
				continue
			}
			if component, _ := s.ComponentOf(target); down == target || down == component {
				l.Refuse(itemPath("faults", i)+".at", "%s is down at %v, after faults[%d]", target, later.At, j)
				break
			}
		}
	}
}
