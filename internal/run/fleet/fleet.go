// Package fleet drives all the gateway and application agents of a run as one.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perfrun/perfrun/internal/agent"
	"github.com/perfrun/perfrun/internal/agent/load"
	"github.com/perfrun/perfrun/internal/agent/wire"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
)

const (
	quickTimeout   = time.Minute      // an agent answers from memory
	connectTimeout = 10 * time.Minute // an agent connects thousands of clients
)

// Agent is one agent process.
type Agent struct {
	Name   string
	Client *wire.Client
	Config load.Config
}

// Fleet is the agents that send and receive.
type Fleet struct {
	Gateways, Applications []Agent
}

// All lists the gateway agents, then the application agents.
func (f *Fleet) All() []Agent { return slices.Concat(f.Gateways, f.Applications) }

// Error is a failed call to one agent.
type Error struct {
	Agent string
	Err   error
}

func (e Error) Error() string { return e.Agent + ": " + e.Err.Error() }
func (e Error) Unwrap() error { return e.Err }

// each calls all agents at once. The first error names its agent and cancels the other calls.
func each[Answer any](ctx context.Context, agents []Agent, call func(context.Context, Agent) (Answer, error)) ([]Answer, error) {
	answers := make([]Answer, len(agents))
	group, ctx := errgroup.WithContext(ctx)
	for i, a := range agents {
		group.Go(func() (err error) {
			if answers[i], err = call(ctx, a); err != nil {
				return Error{a.Name, err}
			}
			return nil
		})
	}
	return answers, group.Wait()
}

func broadcast[Request, Answer any](ctx context.Context, agents []Agent, method wire.Method[Request, Answer], timeout time.Duration, request Request) ([]Answer, error) {
	return each(ctx, agents, func(ctx context.Context, a Agent) (Answer, error) {
		return method.Call(ctx, a.Client, timeout, request)
	})
}

// Open connects every consumer and gateway.
func (f *Fleet) Open(ctx context.Context) error {
	_, err := each(ctx, f.All(), func(ctx context.Context, a Agent) (agent.None, error) {
		method := agent.OpenApplications
		if slices.ContainsFunc(f.Gateways, func(g Agent) bool { return g.Client == a.Client }) {
			method = agent.OpenGateways
		}
		return method.Call(ctx, a.Client, connectTimeout, a.Config)
	})
	return err
}

// Send runs one stage on all gateways and merges their accounts. Blocked and Behind are the worst agent's.
func (f *Fleet) Send(ctx context.Context, stage load.Stage) (measure.SendReport, error) {
	reports, err := broadcast(ctx, f.Gateways, agent.Send, f.sendTimeout(stage), stage)
	var total measure.SendReport
	for _, report := range reports {
		total = total.Merge(report)
	}
	return total, err
}

// sendTimeout is a backstop: an agent ends a stage that overruns by itself.
func (f *Fleet) sendTimeout(stage load.Stage) time.Duration {
	planned := stage.Length()
	if planned == 0 {
		planned = 7 * 24 * time.Hour
	}
	return 4*(planned+f.Gateways[0].Config.Workload.SendTimeout.Std()) + 5*time.Minute
}

// Manifest gives all gateways' record of what has been sent and acknowledged.
func (f *Fleet) Manifest(ctx context.Context) ([][]byte, error) {
	manifests, err := broadcast(ctx, f.Gateways, agent.Manifest, quickTimeout, agent.None{})
	return slices.Concat(manifests...), err
}

// SendTimes gives each gateway's record of when it sent.
func (f *Fleet) SendTimes(ctx context.Context) (map[uint32][]load.Mark, error) {
	shards, err := broadcast(ctx, f.Gateways, agent.SendTimes, quickTimeout, agent.None{})
	all := map[uint32][]load.Mark{}
	for _, shard := range shards {
		maps.Copy(all, shard)
	}
	return all, err
}

// HandOver tells the applications what has been sent and acknowledged.
func (f *Fleet) HandOver(ctx context.Context) error {
	manifest, err := f.Manifest(ctx)
	if err == nil {
		_, err = broadcast(ctx, f.Applications, agent.Expect, connectTimeout, manifest)
	}
	return err
}

// Drain waits for what was handed over, and gives each application's account.
func (f *Fleet) Drain(ctx context.Context, drain load.Drain) ([]measure.DrainReport, error) {
	reports, err := broadcast(ctx, f.Applications, agent.Drain, 2*measure.DrainTimeouts*min(drain.Timeout, 1000*time.Hour)+connectTimeout, drain)
	return slices.Concat(reports...), err
}

// Final gives each application's counts and evidence.
func (f *Fleet) Final(ctx context.Context) ([]result.Application, error) {
	shards, err := broadcast(ctx, f.Applications, agent.Final, connectTimeout, agent.None{})
	all := slices.Concat(shards...)
	slices.SortFunc(all, func(a, b result.Application) int { return cmp.Compare(a.Application, b.Application) })
	return all, err
}

// Progress asks every agent how far it is. Those that answered are there even beside an error.
func (f *Fleet) Progress(ctx context.Context) ([]load.Progress, error) {
	// One agent's failure must not cancel the others' answers, which hold timings that are not sent twice.
	return each(ctx, f.All(), func(_ context.Context, a Agent) (load.Progress, error) {
		progress, err := agent.Progress.Call(ctx, a.Client, quickTimeout, agent.None{})
		if errors.Is(err, wire.ErrNoAnswer) {
			err = fmt.Errorf("%w: it is paused, or starved of CPU or memory; see its resources and the host's load", err)
		}
		return progress, err
	})
}

// AwaitStall is load.Applications.AwaitStall. A run that has no stall for a day gets ErrNoAnswer.
func (f *Fleet) AwaitStall(ctx context.Context, since int64) (int64, error) {
	if len(f.Applications) == 0 { // no delivery can stall
		<-ctx.Done()
		return 0, context.Cause(ctx)
	}
	return agent.AwaitStall.Call(ctx, f.Applications[0].Client, 24*time.Hour, since)
}

// NewestDue is load.Applications.NewestDue.
func (f *Fleet) NewestDue(ctx context.Context) (int64, error) {
	return agent.NewestDue.Call(ctx, f.Applications[0].Client, quickTimeout, agent.None{})
}

// Machines describes where each agent runs, in the order of All.
func (f *Fleet) Machines(ctx context.Context) ([]measure.Machine, error) {
	return broadcast(ctx, f.All(), agent.Describe, quickTimeout, agent.None{})
}

// Throttled gives the time so far in which the broker held each agent's clients to a quota, in the order of All.
func (f *Fleet) Throttled(ctx context.Context) ([]time.Duration, error) {
	return broadcast(ctx, f.All(), agent.Throttled, quickTimeout, agent.None{})
}

// StopConsumers disconnects a fraction of every application's consumers for one fault.
func (f *Fleet) StopConsumers(ctx context.Context, fault int, fraction float64) error {
	_, err := broadcast(ctx, f.Applications, agent.StopConsumers, connectTimeout, agent.Stop{Fault: fault, Fraction: fraction})
	return err
}

// StartConsumers connects those that were stopped for a fault.
func (f *Fleet) StartConsumers(ctx context.Context, fault int) error {
	_, err := broadcast(ctx, f.Applications, agent.StartConsumers, connectTimeout, fault)
	return err
}

// PauseConsumers stops a fraction of every application's consumers for one fault, and leaves them connected.
func (f *Fleet) PauseConsumers(ctx context.Context, fault int, fraction float64) error {
	_, err := broadcast(ctx, f.Applications, agent.PauseConsumers, connectTimeout, agent.Stop{Fault: fault, Fraction: fraction})
	return err
}

// ResumeConsumers lets those go on that were paused for a fault.
func (f *Fleet) ResumeConsumers(ctx context.Context, fault int) error {
	_, err := broadcast(ctx, f.Applications, agent.ResumeConsumers, connectTimeout, fault)
	return err
}

// Hold disconnects every consumer until Join.
func (f *Fleet) Hold(ctx context.Context) error {
	_, err := broadcast(ctx, f.Applications, agent.Hold, connectTimeout, agent.None{})
	return err
}

// Join connects the consumers of held applications.
func (f *Fleet) Join(ctx context.Context, applications []int) error {
	_, err := broadcast(ctx, f.Applications, agent.Join, connectTimeout, applications)
	return err
}

// Close disconnects every client. The agents stay up.
func (f *Fleet) Close(ctx context.Context, timeout time.Duration) error {
	_, err := each(ctx, f.All(), func(_ context.Context, a Agent) (agent.None, error) {
		return agent.Close.Call(ctx, a.Client, timeout, agent.None{})
	})
	return err
}
