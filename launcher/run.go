package launcher

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/perfrun/perfrun/internal/agent/clock"
	"github.com/perfrun/perfrun/internal/agent/wire"
	"github.com/perfrun/perfrun/internal/analysis/verdict"
	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/run/cluster"
	"github.com/perfrun/perfrun/internal/run/faults"
	"github.com/perfrun/perfrun/internal/run/fleet"
	"github.com/perfrun/perfrun/internal/run/monitor"
	"github.com/perfrun/perfrun/internal/run/progress"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/scenario/loader"
)

// crashGrace is how long an error waits for the exit that may be its cause.
const crashGrace = 1500 * time.Millisecond

// lastWordsTimeout is how long a poll may take once the run has been cut short.
const lastWordsTimeout = 5 * time.Second

// run is the state of one run. Each part is nil until its step has come.
type run struct {
	options  Options
	loaded   *loader.Loaded
	scenario *scenario.Scenario
	dir      string
	clock    *clock.Clock
	display  *progress.Display
	abort    context.CancelCauseFunc
	// lingering is for polls. It ends a while after an abort, since a poll cancelled
	// halfway loses the timings in its answers, and a frozen agent never answers.
	lingering context.Context

	engine    engine.Engine
	engineErr error
	scope     engine.Scope
	cluster   *cluster.Cluster
	observers observe.Set
	fleet     *fleet.Fleet
	meters    *monitor.Meters
	monitor   *monitor.Monitor
	injector  *faults.Injector
	history   faults.History
	unwatch   func() // stops the meters and the monitor

	setUp    bool // the broker may hold the run's topics
	stages   int  // sent so far
	trials   []verdict.Trial
	measured *measurement
	finished *verdict.Measurement

	mu      sync.Mutex // guards what follows
	result  *result.Result
	crashes []result.Problem
	share   func(measure.Poll) float64 // of the current phase that is done
}

// outlast returns a context that ends some time after ctx.
func outlast(ctx context.Context, by time.Duration) context.Context {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(by, cancel) })
	return later
}

func (r *run) now() time.Time { return time.Unix(0, r.clock.Now()).UTC() }

func (r *run) say(message string) { r.display.Say(r.loaded.Mask(message)) }

func (r *run) warn(warning result.Warning) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.result.Warnings, warning) {
		r.result.Warnings = append(r.result.Warnings, warning)
		r.say("warning: " + warning.Message)
	}
}

// doubt adds warnings that the verdict prints beside itself.
func (r *run) doubt(doubts ...result.Warning) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Warnings = append(r.result.Warnings, doubts...)
}

func (r *run) fail(problems ...result.Problem) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Problems = append(r.result.Problems, problems...)
}

// phase ends the current phase and, unless the name is empty, begins another.
func (r *run) phase(name string, share func(measure.Poll) float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.now()
	if n := len(r.result.Phases); n > 0 {
		r.result.Phases[n-1].To = now
	}
	r.share = share
	if name != "" {
		r.result.Phases = append(r.result.Phases, result.Phase{Name: name, From: now})
		r.display.Phase(name)
	}
}

func (r *run) renamePhase(from, to string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.result.Phases {
		if r.result.Phases[i].Name == from {
			r.result.Phases[i].Name = to
		}
	}
}

func (r *run) showSample(sample result.Sample, counts measure.Poll) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.share != nil {
		r.display.Update(sample, r.share(counts))
	}
}

// crashed records a component's own failure and ends the run.
func (r *run) crashed(failure *cluster.Failure) {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := failure.Member.Name
	if !slices.ContainsFunc(r.crashes, func(p result.Problem) bool { return p.Component == name }) {
		r.crashes = append(r.crashes, result.Problem{Kind: failure.Kind, Message: failure.Message, Component: name})
	}
	r.abort(failure)
}

// brokerError is a client's error, which the broker is to blame for.
type brokerError struct{ error }

func (e brokerError) Unwrap() error { return e.error }

// explain records why a step ended the run.
func (r *run) explain(parent, live context.Context, err error) {
	var failure *cluster.Failure
	if r.fleet != nil && !errors.As(err, &failure) {
		select {
		case <-live.Done():
		case <-time.After(crashGrace):
		}
	}
	if live.Err() != nil {
		err = context.Cause(live)
	}
	switch {
	case errors.As(err, &failure):
		r.crashed(failure)
	case parent.Err() != nil:
		r.fail(result.Problem{Kind: result.KindInterrupted, Message: "interrupted before the run was over"})
	case errors.As(err, &brokerError{}) && !errors.As(err, &wire.OwnError{}) && r.broker() != nil:
		r.fail(result.Problem{Kind: result.KindBroker, Message: err.Error(), Component: r.broker().Name})
	default:
		var failed fleet.Error
		_ = errors.As(err, &failed)
		message := err.Error()
		if errors.Is(err, syscall.ENOSPC) {
			message += "; free some space, or choose another disk with --output"
		}
		r.fail(result.Problem{Kind: result.KindError, Message: message, Component: failed.Agent})
	}
	r.abort(err)
}

// broker is the member that the workload's URL names, or nil for a broker outside the run.
func (r *run) broker() *cluster.Member {
	if r.cluster == nil {
		return nil
	}
	for _, host := range r.scenario.Workload.Hosts() {
		if found := r.cluster.Find(strings.ToLower(host)); len(found) > 0 {
			return found[0]
		}
	}
	return nil
}
