// Package observe is the seam between a run and what watches its components:
// the profiler and the memory ledger.
package observe

import (
	"context"
	"time"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/scenario"
)

// Observer is called at each turn of a run, in the order below. After Prepare,
// Collect and Report are called however the run ends.
type Observer interface {
	// Prepare may change each target's Spec and run one-off instances, before
	// anything else starts. An error ends the run.
	Prepare(ctx context.Context, run *Run) error
	// Begin comes just before the first measured send, and End just after the last receipt.
	Begin(ctx context.Context)
	End(ctx context.Context)
	// Collect copies files out. Targets that are still running may be stopped with Target.Stop.
	Collect(ctx context.Context)
	// Report adds to the result once the components are gone. Its Window is nil
	// if nothing was measured, and its Components are in the order of Run.Targets.
	Report(ctx context.Context, r *result.Result)
}

// Sampler is an observer that wants each usage sample. Calls for different
// targets are concurrent, and a slow call delays that target's next sample.
type Sampler interface {
	Sample(ctx context.Context, target *Target, at time.Time, usage engine.Usage)
}

// Run is what an observer can see and do.
type Run struct {
	ID       string
	Name     string // the scenario's
	Dir      string // the run directory
	Revision *result.Revision
	Scenario *scenario.Scenario
	Engine   engine.Engine
	Scope    engine.Scope
	Targets  []*Target

	// Get fetches a URL from inside the run's network, once Prepare is over.
	Get func(ctx context.Context, url string) ([]byte, error)
	// Now is the run's clock.
	Now func() time.Time
	// Warn tells the user at once, and in the result. Notify only tells.
	Warn   func(result.Warning)
	Notify func(message string)
}

// Target is one replica.
type Target struct {
	Name      string
	Component *scenario.Component
	Image     engine.Image
	Spec      engine.Spec // placeholders filled in
	Dir       string      // its folder in the run directory

	// Instance is set once it is created, and stays nil if it never is.
	Instance engine.Instance
	// Running reports whether it is up.
	Running func() bool
	// Stop ends it as planned: SIGTERM, and SIGKILL when the context ends.
	// For gateways and applications it first closes the agent and its client.
	Stop func(ctx context.Context) error

	// Agent is set for gateways and applications once their agent runs. It
	// fetches a path from the agent's in-process HTTP handler, which has /debug/pprof/.
	Agent func(ctx context.Context, path string) ([]byte, error)
	// Offset is how far its machine's clock is ahead of the run's, where an agent could tell.
	Offset time.Duration
}
