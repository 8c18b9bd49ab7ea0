// Package cluster starts a scenario's components in order, and watches them.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/setup"
	"github.com/perfrun/perfrun/internal/scenario"
)

const (
	// workers bounds concurrent requests to the engine. No wait holds one.
	workers = 8
	// engineTimeout bounds one request to the engine, and pullTimeout one that may download.
	engineTimeout = 5 * time.Minute
	pullTimeout   = 30 * time.Minute
)

// Config is what a cluster is made from.
type Config struct {
	Scenario *scenario.Scenario
	Scope    engine.Scope
	Dir      string // the run directory
	Now      func() time.Time
	Mask     func(io.Writer) io.WriteCloser
	// Setup, if set, records what a component runs. It is called with its first replica, before that starts.
	Setup func(*observe.Target) *setup.Record
	// MakeTopics, if set, is called during Start, in the place that Scenario.TopicOrder gives it.
	MakeTopics func(context.Context) error
	// OnFailure is called when a component ends by itself.
	OnFailure func(*Failure)
	// OnTrouble is called in its place for a failure that the run goes on after, and that no restart records.
	OnTrouble func(*Failure)
	Say       func(string)
}

// Cluster is the components of one run.
type Cluster struct {
	Config
	Members []*Member // the scenario's, by component name and replica
	Helper  *Member

	names      *names
	workers    chan struct{}
	supervisor supervisor
	requests   ownRequests
	// background outlasts a cancelled run, so that exits and agents are followed until Close.
	background context.Context
	end        context.CancelFunc
}

// Failure is a component's own failure, as opposed to the engine's.
type Failure struct {
	Kind    result.Kind
	Member  *Member
	Message string
}

func (f *Failure) Error() string { return f.Message }

// New plans the components and gets their images. It starts nothing.
func New(ctx context.Context, config Config) (*Cluster, error) {
	names, err := newNames(config.Scope, config.Scenario)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Config: config, names: names, workers: make(chan struct{}, workers)}
	c.background, c.end = context.WithCancel(context.WithoutCancel(ctx))
	for _, name := range slices.Sorted(maps.Keys(c.Scenario.Components)) {
		for i, host := range c.Scenario.Replicas(name) {
			c.Members = append(c.Members, c.newMember(name, c.Scenario.Components[name], host, i+1))
		}
	}
	c.Helper = c.newMember(scenario.Helper, &scenario.Component{Kubernetes: c.Scenario.Components[scenario.Gateways].Kubernetes}, scenario.Helper, 1)
	return c, c.getImages(ctx)
}

func (c *Cluster) newMember(name string, component *scenario.Component, host string, replica int) *Member {
	m := &Member{cluster: c, replica: replica, ready: make(chan struct{})}
	m.Target = observe.Target{
		Name: host, Component: component, Spec: c.names.spec(name, component, host, replica),
		Dir: filepath.Join(c.Dir, result.ComponentDir(host)), Running: m.running, Stop: m.stop,
	}
	if component.Metrics != nil {
		m.MetricsURL = m.Fill(component.Metrics.URL)
	}
	m.Spec.Disks = c.Scenario.OwnDisks(name)
	m.Spec.Restarts = plannedRestarts(c.Scenario, name, host)
	if component.Supervised() {
		m.Spec.Restarts += scenario.MaxRestarts
	}
	return m
}

func (c *Cluster) getImages(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pullTimeout)
	defer cancel()
	users := map[string][]*Member{}
	for _, m := range c.all() {
		users[m.Spec.Image] = append(users[m.Spec.Image], m)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for ref, members := range users {
		group.Go(func() error {
			image, err := c.Scope.Image(ctx, ref)
			if err != nil {
				return fmt.Errorf("%s: %w", members[0].Spec.Component, err)
			}
			for _, m := range members {
				m.Image = image
			}
			return nil
		})
	}
	return group.Wait()
}

func (c *Cluster) all() []*Member { return append([]*Member{c.Helper}, c.Members...) }

// Find returns a component's replicas, or the one replica of that name.
func (c *Cluster) Find(name string) []*Member {
	var found []*Member
	for _, m := range c.Members {
		if m.Name == name || m.Spec.Component == name {
			found = append(found, m)
		}
	}
	return found
}

// Resolve replaces each declared HOST:PORT in text with the address that reaches it.
func (c *Cluster) Resolve(text string) string { return c.names.resolve(text) }

// Start starts every component as soon as its dependencies are ready, and returns when all are.
func (c *Cluster) Start(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	gate := c.newTopicGate()
	group.Go(func() error { return c.makeTopics(ctx, gate) })
	for _, m := range c.all() {
		group.Go(func() error {
			if err := m.create(ctx); err != nil {
				return err
			}
			for _, name := range m.Component.DependsOn {
				if err := awaitReady(ctx, c.Find(name)...); err != nil {
					return err
				}
			}
			if err := gate.pass(ctx, m); err != nil {
				return err
			}
			if err := m.Start(ctx); err != nil {
				return err
			}
			close(m.ready)
			return nil
		})
	}
	return group.Wait()
}

// Unready names the members that have not yet been ready.
func (c *Cluster) Unready() (names []string) {
	for _, m := range c.Members {
		select {
		case <-m.ready:
		default:
			names = append(names, m.Name)
		}
	}
	return names
}

// awaitReady needs no deadline of its own: each member's start has one, and its failure cancels ctx.
func awaitReady(ctx context.Context, members ...*Member) error {
	for _, m := range members {
		select {
		case <-m.ready:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// request runs one call to the engine on a worker.
func (c *Cluster) request(ctx context.Context, call func(context.Context) error) error {
	select {
	case c.workers <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	defer func() { <-c.workers }()
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	return call(ctx)
}

// Close removes every component and finishes their logs.
func (c *Cluster) Close(ctx context.Context) (removal, logs error) {
	for _, m := range c.all() {
		m.ignoreExits()
	}
	removal = c.Scope.Close(ctx)
	c.end()
	for _, m := range c.all() {
		if m.log != nil {
			logs = errors.Join(logs, m.log.Close())
		}
	}
	return removal, logs
}
