package simulation

import (
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/result"
)

// guilt is what a case says of one party. It is open where the rules leave room, as when a
// passing misbehaviour falls in a step that is then taken to be above capacity.
type guilt int

const (
	innocent guilt = iota
	open
	guilty
)

func (c trial) searches() bool { return c.mode != "fixed" && c.mode != "max" }

// system is whether the broker, with the planned fault, deserves to fail the run.
func (c trial) system() guilt { return max(c.faultGuilt(), c.brokerGuilt()) }

func (c trial) faultGuilt() guilt {
	switch c.fault {
	case "kill", "late restart":
		return guilty // never seen to recover
	case "long pause", "restart":
		if c.mode == "overload" {
			return guilty // the only step that could hold has unacknowledged sends
		}
	}
	return innocent
}

func (c trial) brokerGuilt() guilt {
	lossy := c.delivery == "at-most-once"
	var g guilt
	switch c.wrong {
	case "":
		return innocent
	case "dies", "reorders":
		return guilty
	case "repeats":
		if c.delivery == "at-least-once" {
			return innocent
		}
		return guilty
	case "drops some", "drops most":
		if !lossy {
			return guilty
		}
		if c.wrong == "drops most" && c.forGood && c.begins < time.Second {
			return guilty // 70% is above the limit on loss
		}
	case "drops all":
		if !lossy {
			return guilty
		}
		g = guilty
	case "deaf", "refuses", "stalls":
		if c.wrong == "stalls" && !c.forGood && c.begins < time.Second && (c.fault == "long pause" || c.fault == "restart") {
			return open // the fault accounts for half of the gap
		}
		g = guilty
	case "trickles":
		if c.forGood && c.own == "gateways starve" {
			return open // the few messages that they send may all arrive in time
		}
		if c.forGood {
			g = guilty
		}
	}
	// A broker that is gone for good fails any run. Other trouble may only lower the capacity that a search finds.
	if c.searches() && (g == innocent || !c.forGood) {
		return open
	}
	return g
}

// ownSide is whether perfrun's own trouble keeps it from judging the run.
func (c trial) ownSide() guilt {
	switch c.own {
	case "launcher blinks":
		// A first step that loses messages waits for them, and so ends while the launcher stands still.
		if (c.mode == "steps" || c.mode == "overload") && strings.HasPrefix(c.wrong, "drops") && c.begins < length/2 {
			return open
		}
		return innocent
	case "", "gateways blink":
		return innocent
	case "launcher freezes":
		if c.mode != "find" && misbehaviours[c.wrong].Pace == 0 { // a search may measure another window
			return guilty
		}
	case "applications lag":
		return open
	}
	// A slow broker's backlog can fill the gap that a frozen process leaves, or draw a recovery out over it.
	if misbehaviours[c.wrong].Pace > 0 && ownTroubles[c.own].timePerMessage == 0 {
		return open
	}
	// Flat out, slow gateways only lower the rate, with a doubt.
	if c.searches() || c.mode == "max" && c.own == "gateways starve" {
		return open
	}
	return guilty
}

// statuses lists what the run may end as. There is one, unless a guilt is open or both sides have trouble.
func (c trial) statuses() (allowed []string) {
	system, own := c.system(), c.ownSide()
	// Trouble of perfrun's own can hide the broker's, or make a mild one count; a crash is always seen.
	if own != innocent && system == guilty && (c.searches() || c.own == "applications lag") && !c.forGood {
		system = open
	}
	if system != guilty && own != guilty {
		allowed = append(allowed, result.Passed)
	}
	if system != innocent {
		allowed = append(allowed, result.Failed)
	}
	if own != innocent {
		allowed = append(allowed, result.Error)
	}
	return allowed
}

// loses is whether any acknowledged message can be said never to have come.
func (c trial) loses() bool {
	return strings.HasPrefix(c.wrong, "drops") || c.wrong == "reorders" || c.wrong == "stalls" ||
		c.wrong != "" && c.faultGuilt() == guilty || c.fault == "kill" || c.fault == "late restart"
}

// figures gives the delivered throughput and the longest gap in seconds, for the cases at
// a fixed rate in which traffic flows evenly but for one stop.
func (c trial) figures() (throughput, gap float64, known bool) {
	if c.mode != "fixed" || c.own != "" || c.fault != "" && c.wrong != "" {
		return 0, 0, false
	}
	total := length.Seconds()
	stopsAt := func(t float64) (float64, float64, bool) { return rate * t / total, total - t, true }
	switch {
	case c.fault == "kill":
		return stopsAt(2)
	case c.forGood && (c.wrong == "deaf" || c.wrong == "drops all" || c.wrong == "stalls"):
		return stopsAt(c.begins.Seconds())
	case c.wrong == "hiccups":
		return rate, 1.5, true
	case c.wrong == "stalls" && c.begins < 10*time.Second:
		return rate, 5, true
	case c.fault == "pause" || c.fault == "consumers":
		return rate, 1, true
	case c.wrong == "" && (c.fault == "" || c.fault == "lose a node" || c.fault == "join"):
		return rate, 1.0 / rate, true
	}
	return 0, 0, false
}
