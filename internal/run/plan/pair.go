package plan

import (
	"slices"
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/agent/load"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/session"
	"github.com/perfrun/perfrun/internal/scenario"
)

const (
	// tailsInTurn is how many times a turn is longer than the wait for its last message.
	tailsInTurn = 8
	keptTails   = 9
	// shortestStall is above what waking up takes.
	shortestStall = 2 * time.Millisecond
	// A warm-up is lengthened by jitCheck at a time, up to longestJITWait.
	jitCheck, longestJITWait = 3 * time.Second, 30 * time.Second
)

// half is one session of a pair, within one measurement.
type half struct {
	*session.Session
	measurement *session.Measurement
	rest        load.Stage      // still to be sent
	tails       []time.Duration // of its latest turns
	stall       time.Duration   // by which its last turn ended later than usual
	err         error
}

type pair [2]*half

// RunPair is Run for two sessions that are alive together and loaded in turns, the first one first.
// Whatever becomes of one, the other goes on to its end.
func RunPair(sessions [2]*session.Session, turn time.Duration, checkSteady bool) (errs [2]error) {
	p := pair{{Session: sessions[0]}, {Session: sessions[1]}}
	p.both(func(h *half) error {
		_ = h.Start() // a failed step is also the error of each later one
		return h.Connect()
	})
	p.warmUp(turn, func(w scenario.Workload) time.Duration { return w.Warmup.Std() })
	for more := time.Duration(0); more < longestJITWait && p.compiling(); more += jitCheck {
		p.warmUp(turn, func(scenario.Workload) time.Duration { return jitCheck })
	}
	p.both(func(h *half) (err error) {
		w := h.Scenario().Workload
		h.rest = stageOf(w, firstRate(w))
		h.measurement, err = h.BeginWindow(h.rest.Rate)
		return err
	})
	p.takeTurns(session.PhaseMeasure, turn)
	p.both(func(h *half) error { return h.Drain(h.measurement) })
	if checkSteady {
		p.checkSteady()
	}
	p.both(func(h *half) error { return h.Collect() })
	return [2]error{p[0].err, p[1].err}
}

func (p pair) warmUp(turn time.Duration, length func(scenario.Workload) time.Duration) {
	p.both(func(h *half) (err error) {
		w := h.Scenario().Workload
		h.rest = load.Stage{Rate: firstRate(w), Duration: length(w)}
		h.measurement, err = h.Begin(h.rest.Rate)
		return err
	})
	p.takeTurns(session.PhaseWarmUp, turn)
	p.both(func(h *half) error { return endWarmUp(h.Session, h.measurement) })
}

// compiling reports whether a sound warm-up is worth going on with, since a JVM of either side was still busy compiling.
func (p pair) compiling() bool {
	if slices.ContainsFunc(p[:], func(h *half) bool { return h.err != nil || len(h.measurement.Stages) == 0 || !h.measurement.Whole() }) {
		return false
	}
	doubts := slices.Concat(p[0].measurement.Compiling(), p[1].measurement.Compiling())
	if len(doubts) > 0 {
		p[0].Say("both sides warm up for longer, until the JIT of " + doubts[0].Component + " is quiet")
	}
	return len(doubts) > 0
}

// both does a step on the two at once, so that neither is measured while it waits for the other.
func (p pair) both(step func(*half) error) {
	var all sync.WaitGroup
	for _, h := range p {
		if h.err == nil {
			all.Go(func() { h.err = step(h) })
		}
	}
	all.Wait()
}

// left is how much it has still to send, in a unit that both sides share if their workloads are the same.
func (h *half) left() int64 {
	if h.err != nil {
		return 0
	}
	return int64(h.rest.Duration) + h.rest.Messages
}

// usualTail is how long its messages are normally under way after a turn.
func (h *half) usualTail() time.Duration {
	if len(h.tails) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(h.tails))[len(h.tails)/2]
}

// takeTurns sends what both have left. The side that is behind goes next, and otherwise the one
// that just went, which gives the order ABBA: a steady drift falls on both alike.
func (p pair) takeTurns(phase string, shortest time.Duration) {
	var trouble bool
	for h, other := p[0], p[1]; h.left()+other.left() > 0; {
		if h.left() == 0 || other.left() > h.left() && h.stall == 0 {
			h, other = other, h
		}
		// A system that batches, or cannot keep up, would look too good in turns that are short beside its latency.
		length := max(shortest, tailsInTurn*h.usualTail(), tailsInTurn*other.usualTail())
		turn, rest := nextTurn(h.rest, length+h.stall, h.Scenario().Workload)
		if trouble { // every further turn could wait out a timeout
			turn, rest, h.stall = h.rest, load.Stage{}, 0
			h.Warn(result.Warning{Kind: result.KindLongTurn, Doubt: true, Message: "a side of the pair did not deliver all of a turn, so each got the rest of its load in one long turn, and the pair is noisier"})
		}
		h.rest = rest
		trouble = !h.take(phase, turn) && h.err == nil || trouble
	}
}

// take sends one turn, and reports whether all of it arrived. A stall that outlasts a turn would
// have held up later messages too, so the side then goes on at once, with those already overdue.
func (h *half) take(phase string, turn load.Stage) (whole bool) {
	var tail time.Duration
	tail, h.err = h.Turn(phase, turn, h.stall, h.measurement)
	usual := h.usualTail()
	if h.stall = tail - usual; len(h.tails) == 0 || turn.Rate == 0 || h.left() == 0 || h.stall < max(usual, shortestStall) {
		h.stall = 0
	}
	h.tails = append(h.tails[max(len(h.tails)+1-keptTails, 0):], tail)
	return h.measurement.Whole()
}
