package launcher

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/agent"
	"github.com/perfrun/perfrun/internal/agent/load"
	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/faults"
	"github.com/perfrun/perfrun/internal/run/fleet"
	"github.com/perfrun/perfrun/internal/run/monitor"
	"github.com/perfrun/perfrun/internal/scenario"
)

const setupTimeout = 10 * time.Minute

// connect makes the topics, connects every client, and starts to watch them.
func (r *run) connect(ctx context.Context) error {
	workload := r.scenario.Workload.MapAddresses(r.cluster.Resolve)
	r.fleet = &fleet.Fleet{Gateways: r.agents(scenario.Gateways, workload), Applications: r.agents(scenario.Applications, workload)}
	if err := r.setClocks(ctx); err != nil {
		return err
	}

	r.setUp = true
	broker, err := agent.Setup.Call(ctx, r.cluster.Helper.Client, setupTimeout, driver.Config{Run: r.result.ID, Workload: workload})
	if err != nil {
		return brokerError{err}
	}
	r.result.Delivery.OrderPromised = broker.Ordered
	if promise := r.loaded.Acknowledgement(); promise.DisabledBy != "" {
		r.warn(result.Warning{Kind: result.KindDriver, Message: promise.String()})
	}
	if err := load.CheckPayload(workload, broker.Limits); err != nil {
		return err
	}
	for _, agents := range [][]fleet.Agent{r.fleet.Gateways, r.fleet.Applications} {
		for i := range agents {
			agents[i].Config.Limits = broker.Limits
		}
	}
	if err := r.fleet.Open(ctx); err != nil {
		return brokerError{err}
	}
	r.injector = &faults.Injector{Cluster: r.cluster, Fleet: r.fleet, Now: r.now, Say: r.say, Warn: r.warn}
	return r.watch(ctx)
}

func (r *run) agents(role string, workload scenario.Workload) (agents []fleet.Agent) {
	members := r.cluster.Find(role)
	for shard, m := range members {
		config := load.Config{
			Run: r.result.ID, Workload: workload, Shard: shard, Shards: len(members),
			Held:   slices.Concat(faults.Joiners(r.scenario)...),
			Budget: int64(m.Component.Memory.Budget), SpillDir: r.scope.Root(m.Name) + "/tmp",
		}
		if config.Budget == 0 {
			config.Budget = int64(m.Component.Resources.Memory) / 2
		}
		for _, word := range m.Component.Client {
			config.Client = append(config.Client, m.Fill(word))
		}
		agents = append(agents, fleet.Agent{Name: m.Name, Client: m.Client, Config: config})
	}
	return agents
}

func (r *run) helper() fleet.Agent {
	return fleet.Agent{Name: r.cluster.Helper.Name, Client: r.cluster.Helper.Client}
}

// setClocks puts the launcher and every agent on the helper's clock.
func (r *run) setClocks(ctx context.Context) error {
	helper, err := fleet.Ping(ctx, r.helper(), r.clock)
	if err != nil {
		return fmt.Errorf("%s: %w", r.helper().Name, err)
	}
	r.clock.Shift(helper.Value)
	r.mu.Lock()
	r.result.Phases[0].From = r.result.Phases[0].From.Add(helper.Value)
	r.mu.Unlock()

	offsets, err := r.fleet.Offsets(ctx, r.helper(), r.clock)
	if err != nil {
		return err
	}
	for i, a := range r.fleet.All() {
		r.cluster.Find(a.Name)[0].Offset = offsets[i].Value
		r.result.Clocks = append(r.result.Clocks, result.Clock{Agent: a.Name, Offset: offsets[i].Value.Seconds(), Uncertainty: offsets[i].Uncertainty.Seconds()})
	}
	return r.fleet.Correct(ctx, offsets)
}

// checkClocks measures the clocks again. What they drifted adds to their uncertainty.
func (r *run) checkClocks(ctx context.Context) error {
	offsets, err := r.fleet.Offsets(ctx, r.helper(), r.clock)
	for i, offset := range offsets {
		c := &r.result.Clocks[i]
		c.Drift = offset.Value.Seconds()
		c.Uncertainty = max(c.Uncertainty, (offset.Value.Abs() + offset.Uncertainty).Seconds())
	}
	return err
}

func (r *run) watch(ctx context.Context) (err error) {
	r.meters = monitor.NewMeters(r.cluster.Members, r.now, r.observers.Samplers())
	config := monitor.Config{Dir: r.dir, Fleet: r.fleet, Meters: r.meters, Now: r.now, OnSample: r.showSample}
	if len(r.scenario.Faults) > 0 || r.scenario.Workload.Backlog > 0 {
		config.OnPoll = r.history.Add
	}
	if r.monitor, err = monitor.New(config); err != nil {
		return err
	}
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	var all sync.WaitGroup
	all.Go(func() { r.meters.Run(watching) })
	all.Go(func() {
		if err := r.monitor.Run(r.lingering, watching.Done()); err != nil {
			r.abort(err)
		}
	})
	r.unwatch = func() {
		stop()
		all.Wait()
	}
	_, err = r.monitor.Poll(r.lingering)
	return err
}
