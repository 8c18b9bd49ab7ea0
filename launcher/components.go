package launcher

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/launch"
)

// Components are those of a scenario, started and ready. Their methods are safe for concurrent use.
type Components struct{ run *launch.Started }

// Start starts a scenario's components, and sends no load. Call Load or Stop afterwards, which remove them.
// If they do not all become ready, the error has the verdict, and nothing is left running.
// When ctx ends, the run is interrupted.
func Start(ctx context.Context, options Options) (*Components, error) {
	run, err := launch.Launcher{}.Start(ctx, launch.Options(options))
	if err != nil {
		return nil, err
	}
	if run.Forwarder == nil {
		r, err := run.Finish(false)
		return nil, cmp.Or(err, errors.New(summarize(r, run.Dir())))
	}
	return &Components{run}, nil
}

// Dir is the run directory, which has the components' logs.
func (c *Components) Dir() string { return c.run.Dir() }

// Address takes a port as the scenario writes it, such as "broker:4222" or "broker-2:4222", and gives the
// address on loopback that reaches it. On Docker and Kubernetes, perfrun carries these connections itself.
func (c *Components) Address(hostAndPort string) (string, error) {
	return c.run.Forwarder.Address(hostAndPort)
}

// Dial connects to a port of the run. Give it to a client that learns addresses from its broker, as Kafka's do.
func (c *Components) Dial(ctx context.Context, network, hostAndPort string) (net.Conn, error) {
	address, err := c.Address(hostAndPort)
	if err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

// Load carries out the rest of the run, with its load and faults, and removes the components.
// A run that fails is a Result, as is one that was stopped before. The error is as for Run.
// A second call sends nothing, and gives the same answer.
func (c *Components) Load() (*Result, error) {
	r, err := c.run.Finish(true)
	if err != nil {
		return nil, err
	}
	return newResult(r, c.Dir()), nil
}

// Stop removes the components without a load, and waits for a Load that is under way. Its error
// has the verdict if a component died, or anything else went wrong in the run.
func (c *Components) Stop() error {
	r, err := c.run.Finish(false)
	if err == nil && slices.ContainsFunc(r.Problems, func(p result.Problem) bool { return p.Kind != result.KindInterrupted }) {
		err = errors.New(summarize(r, c.Dir()))
	}
	return err
}
