package loader

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/run/faults"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/scenario/suggest"
	"github.com/perfrun/perfrun/internal/scenario/tree"
)

const maxFaults = 1000

// faultFields lists the keys of a fault: its times, the name of each kind, and then the kinds' other settings.
func faultFields(kinds faults.Table) []field {
	var names, others []field
	users := map[string][]string{}
	for _, kind := range kinds {
		for _, f := range declaredFields(reflect.TypeOf(kind.New()).Elem()) {
			if f.action = true; f.key == kind.Name {
				names = append(names, f)
			} else if users[f.key] = append(users[f.key], kind.Name); len(users[f.key]) == 1 {
				others = append(others, f)
			}
		}
	}
	for i, f := range others {
		others[i].doc = "With " + termtext.OneOf(users[f.key]) + ": " + f.doc
	}
	return slices.Concat(declaredFields(faultType), names, others)
}

// decodeAction reads the settings of the one kind that a fault names.
func (l *loader) decodeAction(n *tree.Node, fault *scenario.Fault, path string) {
	var names []string
	var named faults.Table
	for _, kind := range l.faults {
		if names = append(names, kind.Name); n.Get(kind.Name) != nil || l.Unknown(childPath(path, kind.Name)) {
			named = append(named, kind)
		}
	}
	if len(named) != 1 {
		l.Refuse(path, "needs exactly one of %s", strings.Join(names, ", "))
		return
	}
	fault.Name, fault.Action = named[0].Name, named[0].New()
	settings := reflect.ValueOf(fault.Action).Elem()
	l.decodeSection(n, settings, path)
	fault.Throughout = fault.Action.Occupies().Part == scenario.Link && n.Get("at") == nil

	own := l.keysOf(settings.Type())
	takes := cmp.Or(termtext.OneOf(slices.DeleteFunc(slices.Clone(own), func(key string) bool { return key == fault.Name })), "only at")
	for _, f := range l.fieldsOf(faultType) {
		if !f.action || slices.Contains(own, f.key) || n.Get(f.key) == nil {
			continue
		}
		// A setting of another kind does no harm while it is zero.
		stray := reflect.New(f.typ).Elem()
		if l.decodeField(n, stray, path, f); !stray.IsZero() {
			l.Refuse(childPath(path, f.key), "%s takes %s, not %s", fault.Name, takes, f.key)
			for _, key := range own {
				l.failed[childPath(path, key)] = l.failed[childPath(path, key)] || !l.Given(childPath(path, key)) // one message is enough
			}
		}
	}
}

func (l *loader) checkFaults(s *scenario.Scenario) {
	if len(s.Faults) > maxFaults {
		l.Refuse("faults", "there are more than %d; every repeats one", maxFaults)
		return
	}
	for i, f := range s.Faults {
		if f.Action == nil || f.Action.Occupies().Part == "" {
			continue
		}
		occupied := f.Action.Occupies()
		targets := append([]string{occupied.Target}, occupied.Also...)
		if occupied.Peer != "" {
			targets = append(targets, occupied.Peer)
		}
		for _, target := range targets {
			l.checkTarget(s, childPath(itemPath("faults", i), f.Name), target, occupied.Part)
		}
		name, known := s.ComponentOf(occupied.Target)
		if templated, ok := f.Action.(faults.Templated); ok && known {
			for key, text := range templated.Templates() {
				l.checkPlaceholders(itemPath("faults", i)+"."+key, text, s.Components[name])
			}
		}
	}
	faults.Validate(l, s)
}

func (l *loader) checkTarget(s *scenario.Scenario, path, target string, part scenario.Part) {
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
	case scenario.IsAgent(name) && part != scenario.Network && part != scenario.Link:
		l.Refuse(path, "%s hold the delivery counts, so faults restart their clients and never the agents; use restartConsumers or disconnect", name)
	case s.Components[name].Job:
		l.Refuse(path, "%s is a job, which has ended by then", name)
	}
}
