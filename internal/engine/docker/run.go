package docker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/engine/agentbinary"
)

type run struct {
	*Engine
	spec    engine.RunSpec
	network *subnet

	// life ends when the run closes, and with it every stream.
	life context.Context
	end  context.CancelFunc

	images      memo[engine.Image]
	agents      memo[agentbinary.Binary]
	agentImages memo[string]
	libcs       memo[string]
	users       memo[owner]
	base        atomic.Pointer[engine.Image]
	leased      sync.Once
	said        sync.Map
	turns       chan struct{}

	mu     sync.Mutex
	closed bool
	making sync.WaitGroup // work that may yet add something for Close to remove
}

// Open removes orphans and makes the run's network.
func (e *Engine) Open(ctx context.Context, spec engine.RunSpec) (engine.Run, error) {
	if spec.Variant != "" && spec.Variant != engine.VariantScratch && engine.BaseImage(spec.Variant) == "" {
		return nil, fmt.Errorf("unknown image variant %q; use alpine or wolfi", spec.Variant)
	}
	r := &run{Engine: e, spec: spec, turns: make(chan struct{}, parallelCalls)}
	// Orphans go first: they would compete with this run. One that resists is for "perfrun clean" to report.
	if removed, _ := e.removeOrphans(ctx); len(removed) > 0 {
		r.notify("removed what a killed run left: %s", strings.Join(removed, "; "))
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r.life, r.end = context.WithCancel(context.Background())
	var err error
	if r.network, err = r.createNetwork(ctx); err != nil {
		return nil, errors.Join(err, r.Close(context.WithoutCancel(ctx)))
	}
	return r, nil
}

func (r *run) Endpoint(host string, port int) (string, int, error) { return host, port, nil }

func (r *run) Bind() string       { return "0.0.0.0" }
func (r *run) Root(string) string { return "" }
func (r *run) AgentPath() string  { return agentbinary.Path }

// name is unique on the daemon. The engine's own names have a dot, which no instance's has at its start.
func (r *run) name(suffix string) string { return "perfrun-" + r.spec.ID + "-" + suffix }

func (r *run) labels() map[string]string {
	return map[string]string{labelScope: r.scope, labelRun: r.spec.ID, labelOwner: string(engine.Self())}
}

// notify says each thing once.
func (r *run) notify(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if _, repeated := r.said.LoadOrStore(message, true); !repeated && r.spec.Notify != nil {
		r.spec.Notify(message)
	}
}

// begin admits work that makes something. The caller ends it with r.making.Done.
func (r *run) begin() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return errors.New("the run is closed")
	}
	r.making.Add(1)
	return nil
}

// turn queues a heavy call, so that hundreds at once neither time out nor delay an interruption.
func (r *run) turn(ctx context.Context) (done func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case r.turns <- struct{}{}:
		return func() { <-r.turns }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Close goes by label, so it also finds what a failed call left half made.
func (r *run) Close(ctx context.Context) error {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.end()
	r.making.Wait()

	runs, err := r.list(ctx, labelled(labelRun, r.spec.ID))
	for _, each := range runs {
		if each.owner == engine.Self() {
			err = errors.Join(err, r.remove(ctx, each))
		}
	}
	if err != nil {
		return fmt.Errorf("removing the run from Docker: %w; run `perfrun clean`", err)
	}
	return nil
}
