package session

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/perfrun/perfrun/internal/analysis/verdict"
	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/run/cluster"
	"github.com/perfrun/perfrun/internal/run/faults"
	"github.com/perfrun/perfrun/internal/run/fleet"
	"github.com/perfrun/perfrun/internal/run/monitor"
)

// traffic is the connected agents, and what follows their messages.
type traffic struct {
	journal   *journal
	cluster   *cluster.Cluster
	fleet     *fleet.Fleet
	injector  *faults.Injector
	connected bool                          // the agents may have clients
	complete  bool                          // the final counts are in
	sending   atomic.Pointer[verdict.Stage] // as it is planned

	cheaperSends string // see verdict.Measurement

	meters  *monitor.Meters
	monitor *monitor.Monitor // nil until every client is connected
	history verdict.History
	unwatch func()
	// polling ends a while after the run does, since a poll that is cancelled halfway
	// loses the timings in its answers, and a frozen agent never answers.
	polling context.Context

	lastID    int // of a stage; 0 is the warm-up's
	stages    []*verdict.Stage
	lastDrain map[int]measure.DrainReport // by application
	trials    []verdict.Trial
	window    *Measurement // the latest that BeginWindow began
}

func (t *traffic) helper() fleet.Agent {
	return fleet.Agent{Name: t.cluster.Helper.Name, Client: t.cluster.Helper.Client}
}

// setClocks puts the launcher and every agent on the helper's clock.
func (t *traffic) setClocks(ctx context.Context) error {
	helper, err := fleet.Ping(ctx, t.helper(), t.journal.clock)
	if err != nil {
		return fmt.Errorf("%s: %w", t.helper().Name, err)
	}
	t.journal.shiftClock(helper.Value)
	offsets, err := t.fleet.Offsets(ctx, t.helper(), t.journal.clock)
	if err != nil {
		return err
	}
	r := t.journal.result
	for i, a := range t.fleet.All() {
		t.cluster.Find(a.Name)[0].Offset = offsets[i].Value
		r.Clocks = append(r.Clocks, result.Clock{Agent: a.Name, Offset: offsets[i].Value.Seconds(), Uncertainty: offsets[i].Uncertainty.Seconds()})
	}
	return t.fleet.Correct(ctx, offsets)
}

// checkClocks measures the clocks again, and adds their drift to their uncertainty.
func (t *traffic) checkClocks(ctx context.Context) error {
	offsets, err := t.fleet.Offsets(ctx, t.helper(), t.journal.clock)
	for i, offset := range offsets {
		c := &t.journal.result.Clocks[i]
		c.Drift = offset.Value.Seconds()
		c.Uncertainty = max(c.Uncertainty, (offset.Value.Abs() + offset.Uncertainty).Seconds())
	}
	return err
}

// watch polls the agents and meters the components until unwatch is called.
func (t *traffic) watch(ctx context.Context, samplers []observe.Sampler, abort func(error)) (err error) {
	t.meters = monitor.NewMeters(t.cluster.Members, t.journal.now, samplers)
	config := monitor.Config{Dir: t.cluster.Dir, Fleet: t.fleet, Meters: t.meters, Now: t.journal.now, OnSample: t.journal.showSample}
	if s := t.cluster.Scenario; s.Disturbed() || s.Workload.Backlog > 0 {
		config.OnPoll = t.history.Add
	}
	if t.monitor, err = monitor.New(config); err != nil {
		return err
	}
	var stopPolling context.CancelFunc
	t.polling, stopPolling = context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(lastPollTimeout, stopPolling) })

	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	var all sync.WaitGroup
	all.Go(func() { t.meters.Run(watching) })
	all.Go(func() {
		if err := t.monitor.Run(t.polling, watching.Done()); err != nil {
			abort(err)
		}
	})
	t.unwatch = func() {
		stop()
		all.Wait()
	}
	return t.poll()
}

func (t *traffic) poll() error {
	_, err := t.monitor.Poll(t.polling)
	return err
}
