package faults

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/scenario"
)

// checkedTurns bounds the turns of all faults that are checked on loading. The injector checks every one.
const checkedTurns = 20_000

// excludes is the one rule for overlaps: a fault cannot begin while another has the same part
// of one of its replicas, or has taken that replica down. Only ending a process is possible while it is frozen.
func (t turn) excludes(later turn) bool {
	switch {
	case t.Part == scenario.Link || later.Part == scenario.Link || t.Part == scenario.Service:
		return false
	case !slices.ContainsFunc(t.replicas, func(name string) bool { return slices.Contains(later.replicas, name) }):
		return false
	}
	return t.Down || t.Part == later.Part && !later.Down || t.Part == scenario.Process && later.Part == scenario.Service
}

// precedes reports whether a turn is planned before another that it has to do with.
func (t turn) precedes(other turn) bool {
	return cmp.Or(cmp.Compare(t.at, other.at), t.fault-other.fault) < 0 && (t.excludes(other) || other.excludes(t))
}

func (t turn) overBy(at scenario.Duration) bool { return !t.Forever && at-t.at >= t.For }

// refusal says why a later turn cannot begin.
func (t turn) refusal(later turn) string {
	state := "still under " + t.name
	if t.Down {
		state = "down"
	}
	is := "is"
	if t.uncertain || later.uncertain {
		is = "may be"
	}
	return fmt.Sprintf("%s %s %s at %v, after %s; move one of them", strings.Join(t.targets, ", "), is, state, later.at, pathOf(t.fault))
}

// plannedTurns lists the turns that are sure to come, the earliest first, each with all that a seed could make of it.
func plannedTurns(c scenario.Checker, s *scenario.Scenario) (turns []turn) {
	length, known := sendingTime(s.Workload)
	for i, f := range s.Faults {
		if f.Action == nil || !c.Given(pathOf(i)+".at") || c.Unknown(pathOf(i)+".at") || c.Unknown(pathOf(i)+".restartAfter") {
			continue
		}
		count := scenario.Count(1)
		if f.Every > 0 && known {
			count = scenario.Count((scenario.Duration(length)-f.At-1)/f.Every) + 1
			count = min(count, cmp.Or(f.Times, count), checkedTurns/scenario.Count(len(s.Faults)))
		}
		for n := range int(count) {
			turns = append(turns, widestTurn(s, i, n))
		}
	}
	slices.SortStableFunc(turns, func(a, b turn) int { return cmp.Compare(a.at, b.at) })
	return turns
}

func checkOverlaps(c scenario.Checker, s *scenario.Scenario) {
	var underWay []turn
	refused := map[int]bool{}
	refuse := func(first, later turn) {
		if !refused[later.fault] {
			refused[later.fault] = true
			c.Refuse(pathOf(later.fault)+".at", "%s", first.refusal(later))
		}
	}
	for _, next := range plannedTurns(c, s) {
		// checkTimes has dealt with a fault's own earlier turn.
		underWay = slices.DeleteFunc(underWay, func(t turn) bool { return t.overBy(next.at) || t.fault == next.fault })
		if i := slices.IndexFunc(underWay, func(t turn) bool { return t.excludes(next) }); i >= 0 {
			refuse(underWay[i], next)
		} else if i := slices.IndexFunc(underWay, func(t turn) bool { return t.at+t.within > next.at && next.excludes(t) }); i >= 0 {
			drawnLate := underWay[i]
			drawnLate.at = next.at
			refuse(next, drawnLate)
		} else {
			underWay = append(underWay, next)
		}
	}
}
