package faults

import (
	"slices"
)

func (l link) validate(c Check) {
	l.checkEnds(c)
	if l.checkEffects(c) {
		l.checkLength(c)
	}
}

func (l link) checkEnds(c Check) {
	f := c.Scenario.Faults[c.Index]
	path := c.Path + "." + f.Name
	from, to := replicasOf(c.Scenario, []string{l.from}), replicasOf(c.Scenario, []string{l.to})
	switch {
	case len(from) == 1 && slices.Equal(from, to):
		c.Refuse(path, "both ends are %s, and its traffic with itself crosses no network; name another end, or add replicas", from[0])
	case len(to) == 1 && slices.Contains(from, to[0]) && f.Pick > 0:
		c.Refuse(c.Path+".pick", "may pick %s, which is the other end; name %s at both ends, or remove pick", to[0], l.from)
	case l.HalfOpen && len(from) > 1 && slices.Equal(from, to) && f.Pick != 1:
		c.Refuse(path, "both ends of each connection would forget it; name the replica that does first, such as %s", from[0])
	}
}

// checkEffects reports whether the effects can go together.
func (l link) checkEffects(c Check) bool {
	var given, alone []string
	for _, effect := range []struct {
		key          string
		given, alone bool
	}{
		{"delay", l.Delay > 0, false}, {"jitter", l.Jitter > 0, false}, {"loss", l.Loss > 0, false}, {"bandwidth", l.Bandwidth > 0, false},
		{"partition", l.Partition, true}, {"reset", l.Reset, true}, {"halfOpen", l.HalfOpen, true},
	} {
		if c.Unknown(c.Path + "." + effect.key) {
			return false
		}
		if effect.given && effect.alone {
			alone = append(alone, effect.key)
		} else if effect.given {
			given = append(given, effect.key)
		}
	}
	switch given = append(alone, given...); {
	case len(given) == 0:
		c.Refuse(c.Path, "does nothing to the link; add delay, loss, bandwidth, partition: true, reset: true or halfOpen: true")
	case len(alone) > 0 && len(given) > 1:
		c.Conflict([]string{c.Path + "." + given[0], c.Path + "." + given[1]}, "%s goes with no other effect; give %s a fault of its own", given[0], given[1])
	case l.Jitter > l.Delay:
		c.Conflict([]string{c.Path + ".jitter", c.Path + ".delay"}, "a jitter of %v needs a delay of at least as much, since no packet can come early", l.Jitter)
	case l.Loss == 1:
		c.Refuse(c.Path+".loss", "would drop every packet; write 1%% for one in a hundred, or partition: true for all")
	default:
		return true
	}
	return false
}

func (l link) checkLength(c Check) {
	f, atOnce := c.Scenario.Faults[c.Index], l.Reset || l.HalfOpen
	switch {
	case f.Throughout && atOnce:
		c.Refuse(c.Path+".at", "is missing; say when to end the connections, from the first measured send, such as 10s")
	case f.Throughout && l.For > 0:
		c.Refuse(c.Path+".for", "needs at; without it, the fault holds for the whole run")
	case f.Throughout:
		l.checkRepeats(c)
	case l.For == 0 && !atOnce:
		c.Refuse(c.Path+".for", "is missing; say how long, such as for: 5s, or remove at so that the fault holds for the whole run")
	}
}

// checkRepeats refuses a second whole-run rule with the same ends and effect, which may be meant to replace the first or to add to it.
func (l link) checkRepeats(c Check) {
	for i, f := range c.Scenario.Faults[:c.Index] {
		other, ok := linkOf(f)
		sameEnds := other.from == l.from && other.to == l.to || l.bothWays && other.from == l.to && other.to == l.from
		if ok && f.Throughout && other.bothWays == l.bothWays && sameEnds && l.sharesEffect(other.impairment) {
			c.Refuse(c.Path, "sets what %s has set for the same link and the whole run; make one fault of them", pathOf(i))
			return
		}
	}
}

func (i impairment) sharesEffect(other impairment) bool {
	return i.Delay > 0 && other.Delay > 0 || i.Loss > 0 && other.Loss > 0 || i.Bandwidth > 0 && other.Bandwidth > 0 || i.Partition || other.Partition
}
