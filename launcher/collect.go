package launcher

import (
	"context"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/agent"
	"github.com/perfrun/perfrun/internal/result"
)

const (
	// A client may be writing its recording as it closes; after a failure it is more likely stuck.
	closeTimeout        = 2 * time.Minute
	abortedCloseTimeout = 3 * time.Second
	teardownTimeout     = time.Minute
	collectTimeout      = 2 * time.Hour
	removeTimeout       = 5 * time.Minute
)

// collect takes the last counts and files while the components are still there.
func (r *run) collect(ctx context.Context) {
	if r.cluster == nil {
		return
	}
	r.phase("collect", nil)
	if r.monitor != nil {
		r.unwatch()
		polling, cancel := ctx, func() {}
		if !r.result.Delivery.Complete {
			polling, cancel = context.WithTimeout(ctx, lastWordsTimeout)
		}
		_, _ = r.monitor.Poll(polling) // a dead agent is reported already, and the poll before stands
		cancel()
		if err := r.monitor.Close(); err != nil {
			r.fail(result.Problem{Kind: result.KindError, Message: "cannot write the samples: " + err.Error()})
		}
		r.count(ctx)
	}
	if r.setUp {
		r.disconnect(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, collectTimeout)
	defer cancel()
	r.observers.Collect(ctx)
}

// count fills in the delivery counts and the measured window.
func (r *run) count(ctx context.Context) {
	counts, _ := r.monitor.Latest()
	d := sendCounts(counts)
	d.Complete, d.OrderPromised, d.Applications = r.result.Delivery.Complete, r.result.Delivery.OrderPromised, r.result.Delivery.Applications
	if !d.Complete {
		// Without the gateways' last word nothing is known to be lost, or never sent.
		ctx, cancel := context.WithTimeout(ctx, abortedCloseTimeout)
		defer cancel()
		evidence, _ := r.fleet.Final(ctx)
		for _, p := range counts.Apps {
			app := result.Application{Application: p.Application, Counts: result.Counts{
				Received: p.Received, Duplicates: p.Duplicates, OutOfOrder: p.OutOfOrder, Invalid: p.Invalid, Foreign: p.Foreign,
			}}
			if i := slices.IndexFunc(evidence, func(e result.Application) bool { return e.Application == p.Application }); i >= 0 {
				app.Examples = slices.DeleteFunc(evidence[i].Examples, func(e result.Example) bool { return e.Kind == result.KindInvalid && p.Invalid == 0 })
			}
			d.Applications = append(d.Applications, app)
		}
	}
	for _, app := range d.Applications {
		d.Add(app.Counts)
	}
	r.result.Delivery = d

	if r.measured == nil {
		return
	}
	r.result.Timings = r.monitor.Curves(r.measured.stages)
	r.result.Window = &result.Window{From: r.measured.began, To: r.now(), Messages: counts.Sends.Acknowledged - r.measured.base.Sends.Acknowledged}
	if r.finished != nil {
		r.result.Window = r.finished.Window()
	}
}

// disconnect closes the clients, and takes the run's topics off a broker that outlives it.
func (r *run) disconnect(ctx context.Context) {
	timeout := closeTimeout
	if !r.result.Delivery.Complete || len(r.scenario.Faults) > 0 {
		timeout = abortedCloseTimeout
	}
	if err := r.fleet.Close(ctx, timeout); err != nil && timeout == closeTimeout {
		r.warn(result.Warningf(result.KindCleanUp, "", "the clients did not close cleanly: %v", err))
	}
	if r.broker() != nil {
		return
	}
	_, err := agent.Teardown.Call(ctx, r.cluster.Helper.Client, teardownTimeout, agent.None{})
	// When setting up is what failed, the same error again would tell nothing.
	if err != nil && r.monitor != nil {
		r.warn(result.Warningf(result.KindCleanUp, "", "the run's topics, which have %s in their names, may still be on the broker: %v", r.result.ID, err))
	}
}

// cleanUp removes everything that the run started.
func (r *run) cleanUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, removeTimeout)
	defer cancel()
	var removal, logs error
	switch {
	case r.cluster != nil:
		removal, logs = r.cluster.Close(ctx)
	case r.scope != nil:
		removal = r.scope.Close(ctx)
	}
	if removal != nil {
		r.warn(result.Warningf(result.KindCleanUp, "", "not everything could be removed: %v; run perfrun clean", removal))
	}
	if logs != nil {
		r.fail(result.Problem{Kind: result.KindError, Message: "cannot write the logs: " + logs.Error()})
	}
	if r.engine != nil {
		_ = r.engine.Close() // only its connection is left
	}
}
