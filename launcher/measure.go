package launcher

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/perfrun/perfrun/internal/agent/load"
	"github.com/perfrun/perfrun/internal/analysis/verdict"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
)

// How long to go on listening for late duplicates. Brokers redeliver later after a fault.
const (
	linger            = 300 * time.Millisecond
	lingerAfterFaults = 2 * time.Second
)

// firstRate is the rate to begin with; 0 is flat out.
func firstRate(w scenario.Workload) float64 {
	if len(w.Rate.PerSecond) == 0 {
		return 0
	}
	return w.Rate.PerSecond[0]
}

func (r *run) stageAt(rate float64) load.Stage {
	return load.Stage{Rate: rate, Duration: r.scenario.Workload.Duration.Std(), Messages: int64(r.scenario.Workload.Messages)}
}

// warmUp sends load that is checked but in no figure, and drains it.
func (r *run) warmUp(ctx context.Context) error {
	w := r.scenario.Workload
	if w.Warmup == 0 {
		r.stages++ // stage 0 is the warm-up's alone
		return nil
	}
	m, err := r.trial(ctx, "warm-up", load.Stage{Rate: firstRate(w), Duration: w.Warmup.Std()})
	if err != nil {
		return err
	}
	counts, _ := r.monitor.Latest()
	if m.Sends.Sent > 0 && m.Sends.Acknowledged == 0 {
		return brokerError{errors.New("the broker took no message of the warm-up: " + verdict.Sends(sendCounts(counts)))}
	}
	for app, drain := range m.Drains {
		if drain.Missing > 0 && !r.joinsLate(app) {
			r.doubt(result.Warning{Kind: result.KindWarmUpBacklog, Doubt: true, Message: fmt.Sprintf("the warm-up had not drained within %s, so the measurement began with a backlog: raise workload.drainTimeout", w.DrainTimeout)})
			break
		}
	}
	return nil
}

// measure sends the measured load, and waits for its deliveries.
func (r *run) measure(ctx context.Context) error {
	w := r.scenario.Workload
	if w.Rate.Mode == scenario.RateFind {
		return r.findCapacity(ctx)
	}
	return r.measureAt(ctx, w.Rate.PerSecond)
}

// measureAt is the measured window: at one rate, at each of several in turn, or with none flat out.
func (r *run) measureAt(ctx context.Context, rates []float64) (err error) {
	var rate float64
	if len(rates) == 1 {
		rate = rates[0]
	}
	if r.scenario.Workload.Backlog > 0 {
		if err := r.fleet.Hold(ctx); err != nil {
			return brokerError{err}
		}
	}
	if err := r.monitor.Measure(r.stages); err != nil {
		return err
	}
	r.observers.Begin(ctx)
	defer r.observers.End(context.WithoutCancel(ctx))
	if r.measured, err = r.begin(ctx, rate); err != nil {
		return err
	}

	stage := r.stageAt(rate)
	start, length := r.firstSend(), stage.Length()
	if len(rates) > 1 || r.scenario.Workload.Backlog > 0 {
		length = 0
	} else {
		stage.Start = start.UnixNano()
	}
	sending, injected := make(chan struct{}), make(chan struct{})
	injecting, stopInjecting := context.WithCancel(ctx)
	defer stopInjecting()
	go func() {
		defer close(injected)
		r.injector.Run(injecting, start, length, sending)
	}()
	err = r.sendMeasured(ctx, stage, rates)
	if err != nil {
		stopInjecting()
		<-injected
		return err
	}
	close(sending)
	r.phase("drain", r.shareDrained())
	<-injected
	return r.settle(ctx, r.measured)
}

func (r *run) sendMeasured(ctx context.Context, stage load.Stage, rates []float64) error {
	w := r.scenario.Workload
	if len(rates) > 1 {
		for _, rate := range rates {
			m, err := r.trial(ctx, "step at "+metric.PerSecond.Format(rate), r.stageAt(rate), r.measured)
			if err != nil {
				return err
			}
			r.sayStep(r.step(m))
		}
		return nil
	}
	if w.Backlog == 0 {
		return r.send(ctx, "measure", stage, r.measured)
	}
	build := load.Stage{Rate: stage.Rate, Messages: int64(math.Ceil(float64(w.Backlog) / w.Payload.Mean()))}
	if err := r.send(ctx, "build the backlog", build, r.measured); err != nil {
		return err
	}
	if _, err := r.monitor.Poll(r.lingering); err != nil {
		return err
	}
	everyone := make([]int, w.Applications)
	for i := range everyone {
		everyone[i] = i
	}
	joined := make(chan struct{})
	go func() {
		defer close(joined)
		r.injector.Join(ctx, everyone)
	}()
	defer func() { <-joined }()
	return r.send(ctx, "measure", stage, r.measured)
}

func (r *run) shareDrained() func(measure.Poll) float64 {
	return func(counts measure.Poll) float64 {
		return float64(counts.Slowest()) / float64(max(counts.Sends.Acknowledged, 1))
	}
}

// drain listens a little longer, and then takes the final counts.
func (r *run) drain(ctx context.Context) error {
	wait := linger
	if len(r.scenario.Faults) > 0 {
		wait = lingerAfterFaults
	}
	select {
	case <-time.After(wait):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	applications, err := r.fleet.Final(ctx)
	if err != nil {
		return err
	}
	if err := r.checkClocks(ctx); err != nil {
		return err
	}
	r.result.Delivery.Applications, r.result.Delivery.Complete = applications, true
	if r.measured != nil {
		r.finished = &r.measured.Measurement
	}
	return nil
}

func sendCounts(counts measure.Poll) result.Delivery {
	s := counts.Sends
	return result.Delivery{Sent: s.Sent, Acknowledged: s.Acknowledged, Failed: s.Failed, Unknown: s.Unknown, SendErrors: s.Errors}
}
