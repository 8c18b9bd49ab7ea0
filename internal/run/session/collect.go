package session

import (
	"context"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/analysis/verdict"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/wait"
)

const (
	// How long to go on listening for late duplicates. Brokers redeliver later after a fault.
	listenTime            = 300 * time.Millisecond
	listenTimeAfterFaults = 2 * time.Second

	// A client may be writing its recording as it closes; after a failure it is more likely stuck.
	closeTimeout        = 2 * time.Minute
	abortedCloseTimeout = 3 * time.Second
	teardownTimeout     = time.Minute
	collectTimeout      = 2 * time.Hour
	removeTimeout       = 5 * time.Minute
)

// Collect listens a little longer for duplicates, takes the final counts, and audits the storage if the workload says so.
func (s *Session) Collect() error {
	return s.step(func(ctx context.Context) error {
		listen := listenTime
		if s.Scenario().Disturbed() {
			listen = listenTimeAfterFaults
		}
		if set := s.Scenario().Workload.ListenTime; set != nil {
			listen = set.Std()
		}
		if s.journal.result.Delivery.NotChecked {
			listen = 0
		}
		if err := wait.Sleep(ctx, listen); err != nil {
			return err
		}
		applications, err := s.traffic.fleet.Final(ctx)
		if err == nil {
			err = s.traffic.checkClocks(ctx)
		}
		if err == nil {
			d := &s.journal.result.Delivery
			d.Applications, d.Listened, s.traffic.complete = verdict.SeparateUndrained(applications, s.traffic.lastDrain), listen.Seconds(), true
		}
		if err == nil && s.Scenario().Workload.Audited() && len(s.traffic.stages) > 0 {
			err = s.audit(ctx, listen)
		}
		return err
	})
}

// keepEvidence takes the last counts and the observers' files while the components are still there.
func (s *Session) keepEvidence(ctx context.Context) {
	if s.cluster == nil {
		return
	}
	t := s.traffic
	if t != nil && t.window != nil && !t.window.drained {
		t.injector.Finish()
		s.observers.End(ctx)
	}
	s.journal.phase("collect", nil)
	if t != nil && t.monitor != nil {
		t.stopWatching(ctx)
		t.count(ctx)
	}
	s.closeNetwork(ctx)
	if t != nil && t.connected {
		t.disconnect(ctx)
	}
	defer s.removeTopics(ctx) // after the observers, which need the services running
	ctx, cancel := context.WithTimeout(ctx, collectTimeout)
	defer cancel()
	s.observers.Collect(ctx)
}

func (t *traffic) stopWatching(ctx context.Context) {
	if t.unwatch == nil {
		return
	}
	t.unwatch()
	t.unwatch = nil
	if !t.complete {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, lastPollTimeout)
		defer cancel()
	}
	_, _ = t.monitor.Poll(ctx) // a dead agent is reported already, and the poll before stands
	if err := t.monitor.Close(); err != nil {
		t.journal.fail(result.Problem{Kind: result.KindError, Message: "cannot write the samples: " + err.Error()})
	}
}

// count fills in the delivery counts and the measured window.
func (t *traffic) count(ctx context.Context) {
	r := t.journal.result
	poll, _ := t.monitor.Latest()
	d, sends := &r.Delivery, poll.Sends
	d.Sent, d.Acknowledged, d.Failed, d.Unknown, d.SendErrors, d.Complete = sends.Sent, sends.Acknowledged, sends.Failed, sends.Unknown, sends.Errors, t.complete
	if !t.complete {
		d.Applications = t.partialCounts(ctx, poll)
	}
	for _, app := range d.Applications {
		d.Add(app.Counts)
	}
	if t.window == nil {
		return
	}
	r.Timings = t.monitor.Curves(t.window.stageIDs())
	r.Window = &result.Window{From: t.window.began, To: t.journal.now(), Messages: sends.Acknowledged - t.window.before.Sends.Acknowledged}
	if t.complete && t.window.drained {
		r.Window, r.Pacer = t.window.Window(), t.window.Pacer()
	}
}

// partialCounts is for a run that was cut short. Without the gateways' last manifest,
// no message is known to be lost, or to have been delivered without being sent.
func (t *traffic) partialCounts(ctx context.Context, poll measure.Poll) (all []result.Application) {
	ctx, cancel := context.WithTimeout(ctx, abortedCloseTimeout)
	defer cancel()
	evidence, _ := t.fleet.Final(ctx)
	for _, p := range poll.Apps {
		app := result.Application{Application: p.Application, Counts: result.Counts{
			Received: p.Received, Duplicates: p.Duplicates, OutOfOrder: p.OutOfOrder, Invalid: p.Invalid, Foreign: p.Foreign,
		}}
		if i := slices.IndexFunc(evidence, func(e result.Application) bool { return e.Application == p.Application }); i >= 0 {
			app.Examples = slices.DeleteFunc(evidence[i].Examples, func(e result.Example) bool { return e.Kind == result.KindInvalid && p.Invalid == 0 })
		}
		all = append(all, app)
	}
	return all
}

// disconnect closes the clients.
func (t *traffic) disconnect(ctx context.Context) {
	timeout := closeTimeout
	if !t.complete || t.cluster.Scenario.HasTimedFault() || len(t.cluster.Restarts()) > 0 {
		timeout = abortedCloseTimeout
	}
	if err := t.fleet.Close(ctx, timeout); err != nil && timeout == closeTimeout {
		t.journal.warn(result.Warningf(result.KindCleanUp, "", "the clients did not close cleanly: %v", err))
	}
}

func (s *Session) removeComponents(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, removeTimeout)
	defer cancel()
	var removal, logs error
	switch {
	case s.cluster != nil:
		removal, logs = s.cluster.Close(ctx)
	case s.scope != nil:
		removal = s.scope.Close(ctx)
	}
	if removal != nil {
		s.Warn(result.Warningf(result.KindCleanUp, "", "not everything could be removed: %v; run perfrun clean", removal))
	}
	if logs != nil {
		s.journal.fail(result.Problem{Kind: result.KindError, Message: "cannot write the logs: " + logs.Error()})
	}
}
