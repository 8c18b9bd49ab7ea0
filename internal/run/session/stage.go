package session

import (
	"context"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/agent/load"
	"github.com/perfrun/perfrun/internal/analysis/verdict"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/wait"
)

const (
	// startLead lets every gateway agent get the order before the first message is due.
	// The warm-up is in no figure, so its first messages may be late.
	startLead, warmUpLead = 50 * time.Millisecond, 5 * time.Millisecond
	// firstMark is how long a drain lasts before the machine's state is noted during it.
	firstMark = 250 * time.Millisecond
)

// begin notes the state of the machine before a measurement.
func (t *traffic) begin(ctx context.Context, rate float64) (*Measurement, error) {
	m := &Measurement{Measurement: verdict.Measurement{Rate: rate, Drains: map[int]measure.DrainReport{}, Replicas: map[string][]string{}, CheaperSends: t.cheaperSends, InTurns: t.journal.result.Pair != nil}}
	m.SendsOnly = len(t.fleet.Applications) == 0
	m.Apart = t.cluster.Scenario.Workload.ApplicationsApart()
	for _, member := range t.cluster.Members {
		if !member.Component.Job {
			m.Replicas[member.Spec.Component] = append(m.Replicas[member.Spec.Component], member.Name)
		}
	}
	m.before, _ = t.monitor.Latest()
	t.monitor.TakeBacklog()
	var err error
	m.Before, err = t.edge(ctx)
	m.began = t.journal.now()
	return m, err
}

func (t *traffic) edge(ctx context.Context) (verdict.Edge, error) {
	edge := verdict.Edge{At: t.journal.now(), Readings: t.meters.Read(ctx), Machines: map[string]measure.Machine{}, Throttled: map[string]time.Duration{}}
	machines, err := t.fleet.Machines(ctx)
	throttled := make([]time.Duration, len(machines))
	if err == nil {
		throttled, err = t.fleet.Throttled(ctx)
	}
	for i, a := range t.fleet.All() {
		edge.Machines[a.Name], edge.Throttled[a.Name] = machines[i], throttled[i]
	}
	return edge, err
}

func (t *traffic) send(ctx context.Context, phase string, id int, stage load.Stage, into ...*Measurement) error {
	stage.ID = id
	if stage.Start == 0 {
		lead := startLead
		if id == 0 {
			lead = warmUpLead
		}
		stage.Start = t.journal.now().Add(lead + time.Duration(len(t.fleet.Gateways))*time.Millisecond).UnixNano()
	}
	if slices.Contains(into, t.window) && len(t.window.Stages) == 0 {
		// The window's length is known only if this stage is its only one.
		length := stage.Length()
		if w := t.cluster.Scenario.Workload; len(w.Rate.PerSecond) > 1 || w.Backlog > 0 {
			length = 0
		}
		t.injector.Start(ctx, time.Unix(0, stage.Start).UTC(), length)
	}
	before, _ := t.monitor.Latest()
	t.journal.phase(phase, func(poll measure.Poll) float64 {
		if stage.Messages > 0 {
			return float64(poll.Sends.Sent-before.Sends.Sent) / float64(stage.Messages)
		}
		return float64(poll.At.UnixNano()-stage.Start) / float64(stage.Duration)
	})
	_, err := t.sendStage(ctx, stage, into...)
	return err
}

func (t *traffic) sendStage(ctx context.Context, stage load.Stage, into ...*Measurement) (*verdict.Stage, error) {
	w := &t.cluster.Scenario.Workload
	planned := verdict.Stage{ID: stage.ID, Rate: stage.Rate, Start: stage.Start, Length: stage.Length(), Irregular: w.Keys != nil || w.Arrivals == scenario.Poisson}
	if stage.Shaped {
		planned.Curve = w.Shape.Curve()
	}
	t.sending.Store(&planned)
	report, err := t.fleet.Send(ctx, stage)
	t.sending.Store(nil)
	sent := new(planned)
	sent.Sends, sent.Drains = report, map[int]measure.DrainReport{}
	t.stages = append(t.stages, sent)
	for _, m := range into {
		m.Stages = append(m.Stages, sent)
		m.Sends = m.Sends.Merge(report)
	}
	return sent, err
}

func (t *traffic) drain(ctx context.Context, m *Measurement) (err error) {
	var marks []verdict.Edge
	if !m.InTurns { // each turn has had its drain
		stopMarking := t.markEdges(ctx)
		err = t.awaitDeliveries(ctx, m, m.Stages...)
		if marks = stopMarking(); err != nil {
			return err
		}
	}
	if m.After, err = t.edge(ctx); err != nil {
		return err
	}
	m.EndAtLastReceipt(marks)
	m.Poll, err = t.monitor.Poll(t.polling)
	m.Timings, m.MaxBacklog, m.drained = t.monitor.Timings(m.stageIDs()), t.monitor.TakeBacklog(), err == nil
	return err
}

// markEdges notes the state of the machine at ever longer intervals, until it is stopped.
func (t *traffic) markEdges(ctx context.Context) (stop func() []verdict.Edge) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan []verdict.Edge)
	go func() {
		var marks []verdict.Edge
		for pause := firstMark; wait.Sleep(ctx, pause) == nil; pause += pause / 4 {
			if edge, err := t.edge(ctx); err == nil && ctx.Err() == nil {
				marks = append(marks, edge)
			}
		}
		done <- marks
	}()
	return func() []verdict.Edge {
		cancel()
		return <-done
	}
}

func (t *traffic) awaitDeliveries(ctx context.Context, m *Measurement, stages ...*verdict.Stage) error {
	if err := t.fleet.HandOver(ctx); err != nil {
		return err
	}
	timeout := t.cluster.Scenario.Workload.DrainTimeout.Std()
	for _, stage := range stages {
		reports, err := t.drainAcrossRestarts(ctx, load.Drain{Stage: stage.ID, Timeout: timeout, Reset: m.InTurns})
		if err != nil {
			return BrokerError{err}
		}
		for _, report := range reports {
			stage.Drains[report.Application] = report
			if timeout > 0 {
				t.lastDrain[report.Application] = report
			}
			m.Drains[report.Application] = m.Drains[report.Application].Merge(report)
		}
		timeout = 0 // the first drain waited for every stage
	}
	return nil
}
