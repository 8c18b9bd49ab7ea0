package launcher

import (
	"context"
	"time"

	"github.com/perfrun/perfrun/internal/agent/load"
	"github.com/perfrun/perfrun/internal/analysis/verdict"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
)

// startLead gives every gateway agent the order before the first message is due.
const startLead = 50 * time.Millisecond

// firstMark is how long a drain lasts before the machine's state is noted during it.
const firstMark = 250 * time.Millisecond

// measurement gathers stages into one set of figures.
type measurement struct {
	verdict.Measurement
	stages []int
	began  time.Time
	base   measure.Poll // just before the first stage
}

// begin notes the state of the machine before a measurement.
func (r *run) begin(ctx context.Context, rate float64) (*measurement, error) {
	m := &measurement{Measurement: verdict.Measurement{Rate: rate, Drains: map[int]measure.DrainReport{}, Replicas: map[string][]string{}}}
	for _, member := range r.cluster.Members {
		if !member.Component.Job {
			m.Replicas[member.Spec.Component] = append(m.Replicas[member.Spec.Component], member.Name)
		}
	}
	m.base, _ = r.monitor.Latest()
	r.monitor.TakeBacklog()
	var err error
	m.Before, err = r.edge(ctx)
	m.began = r.now()
	return m, err
}

func (r *run) edge(ctx context.Context) (verdict.Edge, error) {
	edge := verdict.Edge{At: r.now(), Readings: r.meters.Read(ctx), Machines: map[string]measure.Machine{}}
	machines, err := r.fleet.Machines(ctx)
	for i, a := range r.fleet.All() {
		edge.Machines[a.Name] = machines[i]
	}
	return edge, err
}

// firstSend is the earliest time that all gateways can start together.
func (r *run) firstSend() time.Time {
	return r.now().Add(startLead + time.Duration(len(r.fleet.Gateways))*time.Millisecond)
}

// send runs one stage as a phase of its own, and adds it to each of the measurements.
func (r *run) send(ctx context.Context, phase string, stage load.Stage, into ...*measurement) error {
	stage.ID = r.stages
	r.stages++
	if stage.Start == 0 {
		stage.Start = r.firstSend().UnixNano()
	}
	base, _ := r.monitor.Latest()
	r.phase(phase, func(counts measure.Poll) float64 {
		if stage.Messages > 0 {
			return float64(counts.Sends.Sent-base.Sends.Sent) / float64(stage.Messages)
		}
		return float64(counts.At.UnixNano()-stage.Start) / float64(stage.Duration)
	})
	report, err := r.fleet.Send(ctx, stage)
	for _, m := range into {
		m.stages = append(m.stages, stage.ID)
		m.Sends = m.Sends.Merge(report)
	}
	return err
}

// settle waits for the deliveries of everything sent, and completes the measurement.
func (r *run) settle(ctx context.Context, m *measurement) error {
	stopMarking := r.markEdges(ctx)
	err := r.awaitDeliveries(ctx, m)
	marks := stopMarking()
	if err != nil {
		return err
	}
	if m.After, err = r.edge(ctx); err != nil {
		return err
	}
	m.EndAtLastReceipt(marks)
	_, err = r.monitor.Poll(r.lingering)
	m.Timings, m.MaxBacklog = r.monitor.Timings(m.stages), r.monitor.TakeBacklog()
	return err
}

// markEdges notes the state of the machine at ever longer intervals, until it is stopped.
func (r *run) markEdges(ctx context.Context) (stop func() []verdict.Edge) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan []verdict.Edge)
	go func() {
		var marks []verdict.Edge
		for pause := firstMark; ; pause += pause / 4 {
			select {
			case <-time.After(pause):
			case <-ctx.Done():
				done <- marks
				return
			}
			if edge, err := r.edge(ctx); err == nil && ctx.Err() == nil {
				marks = append(marks, edge)
			}
		}
	}()
	return func() []verdict.Edge {
		cancel()
		return <-done
	}
}

func (r *run) awaitDeliveries(ctx context.Context, m *measurement) error {
	if err := r.fleet.HandOver(ctx); err != nil {
		return err
	}
	timeout := r.scenario.Workload.DrainTimeout.Std()
	for _, stage := range m.stages {
		reports, err := r.fleet.Drain(ctx, load.Drain{Stage: stage, Timeout: timeout})
		if err != nil {
			return brokerError{err}
		}
		for _, report := range reports {
			m.Drains[report.Application] = m.Drains[report.Application].Merge(report)
		}
		timeout = 0 // the first drain waited for every stage
	}
	return nil
}

// trial sends and drains one stage, and gives its own figures.
func (r *run) trial(ctx context.Context, phase string, stage load.Stage, within ...*measurement) (*measurement, error) {
	m, err := r.begin(ctx, stage.Rate)
	if err != nil {
		return nil, err
	}
	if err := r.send(ctx, phase, stage, append(within, m)...); err != nil {
		return nil, err
	}
	return m, r.settle(ctx, m)
}

// step records whether a trial's rate held.
func (r *run) step(m *measurement) result.Step {
	step := m.Step(r.scenario.Thresholds)
	step.Confirmation = m == r.measured
	r.result.Steps = append(r.result.Steps, step)
	r.trials = append(r.trials, verdict.Trial{Step: step, Strain: m.Strain(r.scenario)})
	return step
}
