package session

import (
	"context"
	"time"

	"github.com/perfrun/perfrun/internal/agent/load"
)

// turnLead is startLead for agents that were at work a moment ago.
const turnLead = 2 * time.Millisecond

// Turn sends and drains one of a pair's many short stages. All turns of a measurement share a phase and an ID.
// If overdue is not zero, the first message was due that long ago. The result is the stage's Tail.
func (s *Session) Turn(phase string, stage load.Stage, overdue time.Duration, m *Measurement) (tail time.Duration, err error) {
	err = s.step(func(ctx context.Context) error {
		t := s.traffic
		if len(m.Stages) == 0 {
			t.lastID++
			t.journal.enter(phase)
		}
		start := t.journal.now().Add(turnLead + time.Duration(len(t.fleet.Gateways))*time.Millisecond)
		if overdue > 0 {
			start = t.journal.now().Add(-overdue)
		}
		stage.ID, stage.Start = t.lastID, start.UnixNano()
		before := m.Sends
		sent, err := t.sendStage(ctx, stage, m)
		// The turns are one load, so their times add up. Being overdue from the start is no fault of the generator.
		m.Sends.Blocked, m.Sends.Behind = before.Blocked+sent.Sends.Blocked+overdue, before.Behind+max(sent.Sends.Behind-overdue, 0)
		if err == nil {
			err = t.awaitDeliveries(ctx, m, sent)
		}
		tail = sent.Tail()
		return err
	})
	return tail, err
}
