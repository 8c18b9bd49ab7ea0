package session

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/agent"
	"github.com/perfrun/perfrun/internal/agent/load"
	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/run/faults"
	"github.com/perfrun/perfrun/internal/run/fleet"
	"github.com/perfrun/perfrun/internal/scenario"
)

const setupTimeout = 10 * time.Minute

// Connect makes the topics, connects every client, and starts to watch them.
func (s *Session) Connect() error { return s.step(s.connect) }

func (s *Session) connect(ctx context.Context) error {
	workload := s.Scenario().Workload.MapAddresses(s.cluster.Resolve)
	agents := &fleet.Fleet{Gateways: s.agents(scenario.Gateways, workload), Applications: s.agents(scenario.Applications, workload)}
	t := &traffic{journal: s.journal, cluster: s.cluster, fleet: agents, cheaperSends: s.config.Loaded.CheaperSends(), lastDrain: map[int]measure.DrainReport{}}
	s.traffic = t
	if err := t.setClocks(ctx); err != nil {
		return err
	}

	t.setUp = true
	broker, err := agent.Setup.Call(ctx, s.cluster.Helper.Client, setupTimeout, driver.Config{Run: s.config.Scope.ID, Workload: workload})
	if err != nil {
		return BrokerError{err}
	}
	s.journal.result.Delivery.OrderPromised = broker.Ordered
	if promise := s.config.Loaded.Acknowledgement(); promise.DisabledBy != "" {
		s.Warn(result.Warning{Kind: result.KindDriver, Message: promise.String()})
	}
	if err := load.CheckPayload(workload, broker.Limits); err != nil {
		return err
	}
	if err := agents.Open(ctx, broker.Limits); err != nil {
		return BrokerError{err}
	}
	t.injector = &faults.Injector{Scenario: s.Scenario(), Seed: s.journal.seed, Replicas: s.replicas, Consumers: agents, Network: s.network, Clock: s.journal.clock, Say: s.Say, Warn: s.Warn}
	s.cluster.Supervise(ctx)
	return t.watch(ctx, s.observers.Samplers(), s.abort)
}

func (s *Session) replicas(target string) (all []faults.Replica) {
	for _, m := range s.cluster.Find(target) {
		all = append(all, faults.Replica{Name: m.Name, Instance: m.Instance, Running: m.Running, End: m.End, Start: m.Start, Run: m.Run, Call: m.Call})
	}
	return all
}

func (s *Session) agents(role string, workload scenario.Workload) (agents []fleet.Agent) {
	members := s.cluster.Find(role)
	for shard, m := range members {
		config := load.Config{
			Run: s.config.Scope.ID, Workload: workload, Shard: shard, Shards: len(members),
			Held:   slices.Concat(s.Scenario().Joiners()...),
			Budget: int64(cmp.Or(m.Component.Memory.Budget, m.Component.Resources.Memory/2)), SpillDir: s.scope.Root(m.Name) + "/tmp",
		}
		for _, word := range m.Component.Client {
			config.Client = append(config.Client, m.Fill(word))
		}
		agents = append(agents, fleet.Agent{Name: m.Name, Client: m.Client, Config: config})
	}
	return agents
}
