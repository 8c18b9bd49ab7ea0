package session

import (
	"context"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/agent/load"
	"github.com/perfrun/perfrun/internal/analysis/verdict"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
)

// The names of the phases in which the warm-up and the measured window's load are sent.
const (
	PhaseWarmUp  = "warm-up"
	PhaseMeasure = "measure"
)

// Measurement gathers stages into one set of figures, which are there once it is drained.
type Measurement struct {
	verdict.Measurement
	// Poll is the agents' counts over all stages so far, as of the drain.
	Poll measure.Poll

	began   time.Time
	before  measure.Poll // the counts just before its first stage
	drained bool
	// The services' network counts around the window, by replica.
	bytesBefore, bytesAfter map[string]measure.NetworkUse
}

func (m *Measurement) stageIDs() (ids []int) {
	for _, stage := range m.Stages {
		ids = append(ids, stage.ID)
	}
	return slices.Compact(ids)
}

// Begin starts a measurement whose figures are not the run's: a warm-up, a step or a probe.
// rate is 0 unless all of its stages have that one.
func (s *Session) Begin(rate float64) (m *Measurement, err error) {
	err = s.step(func(ctx context.Context) (err error) {
		m, err = s.traffic.begin(ctx, rate)
		return err
	})
	return m, err
}

// BeginWindow starts the measurement that gives the run its figures, in place of any earlier one.
// Observers record it, and the scenario's faults are timed from its first send.
func (s *Session) BeginWindow(rate float64) (m *Measurement, err error) {
	err = s.step(func(ctx context.Context) (err error) {
		t := s.traffic
		s.journal.renamePhase(PhaseMeasure, "failed confirmation")
		if len(t.trials) > 0 {
			t.meters.ForgetPeaks() // those of overloaded probes say nothing of this rate
		}
		if err := t.monitor.Measure(t.lastID + 1); err != nil {
			return err
		}
		bytes := s.readBytes(ctx)
		s.observers.Begin(ctx)
		m, err = t.begin(ctx, rate)
		t.window, m.bytesBefore = m, bytes
		return err
	})
	return m, err
}

// WarmUp sends a stage that is checked but in no figure. It can only be the first.
func (s *Session) WarmUp(stage load.Stage, into *Measurement) error {
	return s.step(func(ctx context.Context) error { return s.traffic.send(ctx, PhaseWarmUp, 0, stage, into) })
}

// Send sends one stage as a phase of the given name, and adds it to each of the measurements.
// It sets the stage's ID, and its Start if that is zero.
func (s *Session) Send(phase string, stage load.Stage, into ...*Measurement) error {
	return s.step(func(ctx context.Context) error {
		s.traffic.lastID++
		return s.traffic.send(ctx, phase, s.traffic.lastID, stage, into...)
	})
}

// Drain waits for the deliveries of everything sent, and completes the measurement.
// For the measured window it first waits for the faults under way to end.
func (s *Session) Drain(m *Measurement) error {
	return s.step(func(ctx context.Context) error {
		t := s.traffic
		if m != t.window {
			return t.drain(ctx, m)
		}
		s.journal.phase("drain", func(poll measure.Poll) float64 {
			return float64(poll.Slowest()) / float64(max(poll.Sends.Acknowledged, 1))
		})
		t.injector.Finish()
		err := t.drain(ctx, m)
		if err == nil {
			t.monitor.EndMeasure(t.lastID)
			s.observers.End(context.WithoutCancel(ctx))
			m.bytesAfter = s.readBytes(ctx)
		}
		return err
	})
}

// Hold disconnects every consumer, so that a backlog builds up.
func (s *Session) Hold() error {
	return s.step(func(ctx context.Context) error {
		if err := s.traffic.fleet.Hold(ctx); err != nil {
			return BrokerError{err}
		}
		return nil
	})
}

// Join lets every application connect again after Hold, and does not wait for that.
// Their catching up is timed as that of a join fault.
func (s *Session) Join() error {
	return s.step(func(ctx context.Context) error {
		err := s.traffic.poll() // the backlog is taken from the poll before
		if err == nil {
			s.traffic.injector.JoinAll(ctx)
		}
		return err
	})
}

// Step records in the result whether a drained measurement held its rate.
func (s *Session) Step(m *Measurement) result.Step {
	step := m.Step(s.Scenario().Thresholds)
	step.Confirmation = m == s.traffic.window
	s.journal.result.Steps = append(s.journal.result.Steps, step)
	s.traffic.trials = append(s.traffic.trials, verdict.Trial{Step: step, Strain: m.Strain(s.Scenario()), OwnLatency: m.OwnLatency()})
	return step
}
