package inprocess

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"

	"github.com/perfrun/perfrun/internal/agent"
	"github.com/perfrun/perfrun/internal/agent/budget"
	"github.com/perfrun/perfrun/internal/agent/clock"
	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/format/promtext"
	"github.com/perfrun/perfrun/internal/result/measure"
)

const (
	cpus      = 4
	fileLimit = 1024
)

// serveAgent runs an agent until its stream closes or its instance ends.
func (i *Instance) serveAgent(ctx context.Context, spec engine.ExecSpec) (int, error) {
	p := i.latest()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.alive, cancel)()
	simulated := clock.New()
	simulated.Frozen = func() { _ = i.scope.await(ctx, func() bool { return !i.paused }) }
	open := func(config driver.Config) (driver.Driver, error) { return i.scope.broker.open(i, config) }
	served := make(chan error, 1)
	go func() {
		served <- agent.Serve(ctx, input{ctx, i, spec.Stdin}, output{ctx, i.scope, spec.Stdout}, agent.Options{Open: open, Clock: simulated, Host: host{i.scope}})
	}()
	select {
	case err := <-served:
		if p.alive.Err() == nil {
			return 0, err
		}
	case <-ctx.Done():
	}
	return 128 + int(syscall.SIGKILL), nil
}

// input holds the launcher's calls back while the instance is paused.
type input struct {
	ctx      context.Context
	instance *Instance
	from     io.Reader
}

func (in input) Read(buffer []byte) (int, error) {
	n, err := in.from.Read(buffer)
	if ended := in.instance.scope.await(in.ctx, func() bool { return !in.instance.paused }); ended != nil {
		return 0, ended
	}
	return n, err
}

// output drops what an agent says after its instance has ended, which a real one could not
// have said, and holds its answers back while the launcher is frozen.
type output struct {
	ctx   context.Context
	scope *Scope
	to    io.Writer
}

func (out output) Write(data []byte) (int, error) {
	if err := out.scope.awaitLauncher(out.ctx); err != nil {
		return 0, err
	}
	return out.to.Write(data)
}

// host is an agent's view of the scope.
type host struct{ scope *Scope }

func (host) Describe() measure.Machine         { return measure.Machine{Boot: "inprocess", CPUs: cpus} }
func (host) FileLimit() uint64                 { return fileLimit }
func (host) Opened(int64, func() []budget.Use) {}

func (host) Debug(context.Context, string) ([]byte, error) { return nil, errors.ErrUnsupported }

// Dial succeeds at any port of an instance that can be reached.
func (h host) Dial(_ context.Context, address string) error {
	name, _, _ := net.SplitHostPort(address)
	h.scope.mu.Lock()
	defer h.scope.mu.Unlock()
	if instance := h.scope.instances[name]; instance == nil || !instance.reachable() {
		return fmt.Errorf("dial tcp %s: %w", address, syscall.ECONNREFUSED)
	}
	return nil
}

// Get is Dial, with an empty body.
func (h host) Get(ctx context.Context, address string) ([]byte, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	return nil, h.Dial(ctx, parsed.Host)
}

// Call is Get, with the status 204.
func (h host) Call(ctx context.Context, request agent.Request) (agent.Response, error) {
	_, err := h.Get(ctx, request.URL)
	return agent.Response{Status: http.StatusNoContent}, err
}

// Scrape is Dial, and then the engine's Metrics.
func (h host) Scrape(ctx context.Context, request promtext.Request) (promtext.Excerpt, error) {
	parsed, err := url.Parse(request.URL)
	if err == nil {
		err = h.Dial(ctx, parsed.Host)
	}
	var page string
	if err == nil && h.scope.engine.Metrics != nil {
		page, err = h.scope.engine.Metrics(ctx, parsed.Hostname())
	}
	if err != nil {
		return promtext.Excerpt{}, err
	}
	return promtext.Cut(strings.NewReader(page), request)
}
