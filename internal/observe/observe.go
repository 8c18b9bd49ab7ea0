// Package observe is the seam between a run and what watches its components.
// Package observers has the table of them, and observetest their conformance suite.
package observe

import (
	"context"
	"time"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/format/promtext"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
)

// Definition is one kind of observer, and a row of the table.
type Definition struct {
	Name string
	// Metrics declares what it may report for a scenario beyond the built-in metrics, so that
	// thresholds can be checked before the run. A name may end in metric.Component. It may be nil.
	Metrics func(*scenario.Scenario) []metric.Definition
	// New makes the observer of one run.
	New func(Options) Observer
}

// Options are the flags of a run that concern observers.
type Options struct {
	// AsyncProfiler is a library, jar or unpacked release to use in place of the image's or a fetched one.
	AsyncProfiler string
}

// Observer is called at each phase of a run, in the order below. Once Prepare has been
// called, even if it failed, Collect and Report are called however the run ends.
type Observer interface {
	// Prepare may change each target's Spec and run one-off instances, before
	// anything else starts. An error ends the run.
	Prepare(ctx context.Context, run *Context) error
	// Begin comes just before the first measured send, and End just after the last receipt.
	// With rate: find they may come several times, and the last pair is the measured window.
	Begin(ctx context.Context)
	End(ctx context.Context)
	// Collect copies files out. Targets that are still running may be stopped with Target.Stop.
	Collect(ctx context.Context)
	// Report gives what it found, once the components are gone.
	Report(ctx context.Context, outcome Outcome) Report
}

// Outcome is how the run went. Its maps are by the name of a target.
type Outcome struct {
	Window   *result.Window              // nil if nothing was measured
	OOMKills map[string][]time.Time      // when the kernel killed one of its processes
	Profiles map[string][]result.Profile // from the observers earlier in the table
	// Sending is how long load was sent for. In a run of a pair, that is about half of the window.
	Sending time.Duration
}

// Report is what an observer found. It refers to a replica by the name of its target.
type Report struct {
	Metrics map[string]float64 // in base units; each is built in or declared
	// Definitions replace the declared ones of the same names, where only the run could tell the unit.
	Definitions metric.Catalog

	Series []result.Series
	Events []result.Event
	// Causes fail the run. They go before its other problems, and each
	// replaces its component's crash, which it explains.
	Causes []result.Problem

	Profiles map[string][]result.Profile
	Memory   map[string]*result.Ledger
	// Clues may explain the run's latency spikes.
	Clues map[string]measure.Clues
}

// Sampler is an observer that wants each usage sample. Calls for different
// targets are concurrent, and a slow call delays that target's next sample.
type Sampler interface {
	Sample(ctx context.Context, target *Target, at time.Time, usage engine.Usage)
}

// Context is what an observer can see and do.
type Context struct {
	ID       string
	Name     string // the scenario's
	Dir      string // the run directory
	Revision *result.Revision
	Scenario *scenario.Scenario
	Engine   engine.Engine
	Scope    engine.Scope
	Targets  []*Target
	// Paired says that the run takes turns with another. It is not searched for spikes, and so needs no clues.
	Paired bool

	// Get fetches a URL from inside the run's network, once Prepare is over.
	Get func(ctx context.Context, url string) ([]byte, error)
	// Scrape is Get for part of a page of Prometheus text.
	Scrape func(ctx context.Context, request promtext.Request) (promtext.Excerpt, error)
	// AwaitStall, between Begin and End, gives the time on the run's clock since when deliveries have stood still, or 0 if
	// they flow. With 0 it waits for a stall. With its earlier answer it waits a while and looks again.
	AwaitStall func(ctx context.Context, since int64) (int64, error)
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

	// MetricsURL is the component's metrics.url with its placeholders filled in. It may hold a secret.
	MetricsURL string

	// LogReaders, which Prepare may add to, are given each masked line of its log, one at a time, as it
	// arrives. They must be quick, and must not keep the bytes.
	LogReaders []func(at time.Time, line []byte)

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
