package plan

import (
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/agent/load"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/session"
)

// half is one session of a pair, within one measurement.
type half struct {
	*session.Session
	measurement *session.Measurement
	rest        load.Stage    // still to be sent
	overrun     time.Duration // how much longer its turns have taken than planned
	err         error
}

type pair [2]*half

// RunPair is Run for two sessions that are alive together and loaded in turns, the first one first.
// Whatever becomes of one, the other goes on to its end.
func RunPair(sessions [2]*session.Session, turn time.Duration) (errs [2]error) {
	p := pair{{Session: sessions[0]}, {Session: sessions[1]}}
	p.both(func(h *half) error {
		_ = h.Start() // a failed step is also the error of each later one
		return h.Connect()
	})
	p.both(func(h *half) (err error) {
		w := h.Scenario().Workload
		h.rest = load.Stage{Rate: firstRate(w), Duration: w.Warmup.Std()}
		h.measurement, err = h.Begin(h.rest.Rate)
		return err
	})
	p.takeTurns(session.PhaseWarmUp, turn)
	p.both(func(h *half) error { return endWarmUp(h.Session, h.measurement) })
	p.both(func(h *half) (err error) {
		w := h.Scenario().Workload
		h.rest = stageOf(w, firstRate(w))
		h.measurement, err = h.BeginWindow(h.rest.Rate)
		return err
	})
	p.takeTurns(session.PhaseMeasure, turn)
	p.both(func(h *half) error {
		_ = h.Drain(h.measurement)
		return h.Collect()
	})
	return [2]error{p[0].err, p[1].err}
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

func (h *half) sending() bool { return h.err == nil && (h.rest.Duration > 0 || h.rest.Messages > 0) }

// takeTurns sends what both have left in the order ABBA, so that a steady drift falls on them alike.
// A turn ends when its messages have arrived. Every turn of a system in trouble could wait out
// a timeout, so from then on each side gets all its remaining load in one turn.
func (p pair) takeTurns(phase string, length time.Duration) {
	var trouble bool
	for i := 0; p[0].sending() || p[1].sending(); i++ {
		h := p[(i+1)/2%2]
		if !h.sending() {
			continue
		}
		w := h.Scenario().Workload
		turn, rest := nextTurn(h.rest, length, w)
		if trouble {
			turn, rest = h.rest, load.Stage{}
			h.Warn(result.Warning{Kind: result.KindLongTurn, Doubt: true, Message: "a side of the pair fell far behind or lost messages, so each got the rest of its load in one long turn, and the pair is noisier"})
		}
		began := time.Now()
		var whole bool
		whole, h.err = h.Turn(phase, turn, h.measurement)
		if h.rest = rest; turn.Length() > 0 {
			h.overrun += max(time.Since(began)-2*turn.Length(), 0)
		}
		trouble = trouble || h.err == nil && (!whole || h.overrun > w.SendTimeout.Std())
	}
}
