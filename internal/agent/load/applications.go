package load

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/perfrun/perfrun/internal/agent/budget"
	"github.com/perfrun/perfrun/internal/agent/clock"
	"github.com/perfrun/perfrun/internal/agent/delivery"
	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
)

// How often a drain looks only delays its answer; no figure depends on it.
const (
	firstDrainPoll   = 500 * time.Microsecond // a turn of a pair is short, and its drain seldom has long to wait
	drainPoll        = 5 * time.Millisecond
	slowestDrainPoll = 100 * time.Millisecond
)

// Applications is one agent's share of the receiving side. It is safe for concurrent use.
type Applications struct {
	verifier
	config       Config
	clock        *clock.Clock
	budget       *budget.Budget
	applications []*application
	usualAge     atomic.Int64 // of the newest delivery; see AwaitStall
	idles        bool         // the load has a shape, whose rate may be 0
	alarms       chan alarm   // see sleepExactly

	mu              sync.Mutex          // guards which consumers should be connected
	stopped, paused map[int][]*consumer // by fault
	closing         sync.Once
	closed          bool
}

// NewApplications returns once this shard's consumers, but for those held, are ready for the first message.
func NewApplications(ctx context.Context, config Config, d driver.Driver, clock *clock.Clock) (*Applications, error) {
	layout, err := config.layout()
	if err != nil {
		return nil, err
	}
	a := &Applications{verifier: newVerifier(config, d, layout), config: config, clock: clock, budget: budget.New(config.Budget), stopped: map[int][]*consumer{}}
	a.paused, a.idles = map[int][]*consumer{}, len(config.Workload.Shape) > 0
	a.openAlarms()
	var joining []*application
	for _, id := range config.owned(int(config.Workload.Applications)) {
		app := &application{agent: a, id: id, held: slices.Contains(config.Held, id)}
		app.checker, err = delivery.New(delivery.Options{
			Application: id, Layout: layout, Budget: a.budget, Spill: config.Budget > 0, SpillDir: config.SpillDir,
		})
		if err != nil {
			break
		}
		for number := range int(config.Workload.Consumers) {
			app.consumers = append(app.consumers, &consumer{application: app, id: number, worker: a.newWorker(id, number)})
		}
		if a.applications = append(a.applications, app); !app.held {
			joining = append(joining, app)
		}
	}
	if err == nil {
		err = a.connect(ctx, joining)
	}
	if err != nil {
		_ = a.Close()
		return nil, err
	}
	return a, nil
}

// Expect takes in a chunk of a gateway agent's manifest. Chunks may come in any order, and again.
func (a *Applications) Expect(chunk []byte) error {
	entries, err := delivery.DecodeManifest(chunk, a.layout)
	for _, app := range a.applications {
		if err == nil {
			app.checker.Lock()
			err = app.checker.Expect(entries)
			app.checker.Unlock()
		}
	}
	return err
}

// Drain waits until every application that is not held has all that was acknowledged, or has
// received nothing for the timeout. Running out of time is no error: the reports say what is missing.
func (a *Applications) Drain(ctx context.Context, drain Drain) ([]measure.DrainReport, error) {
	var waited time.Duration
	progressed := map[int]time.Duration{} // by application: when it last had less missing
	var before []measure.DrainReport
	occupied := map[int]int{} // by application: the looks that found it so, less those that did not
	for {
		reports, complete, err := a.reports(uint8(drain.Stage))
		waiting := false
		for i, report := range reports {
			if before != nil && report.Missing < before[i].Missing {
				progressed[i] = waited
			}
			reports[i].Arriving = report.Missing > 0 && waited-progressed[i] < drain.Timeout
			if occupied[i]--; a.applications[i].occupied.Load() > 0 {
				occupied[i] += 2
			}
			reports[i].Occupied = occupied[i] > 0
			waiting = waiting || reports[i].Arriving
		}
		if err = cmp.Or(err, context.Cause(ctx)); err != nil || complete || !waiting || waited/measure.DrainTimeouts >= drain.Timeout {
			if drain.Reset {
				a.reset(uint8(drain.Stage), reports)
			}
			return reports, err
		}
		began := time.Now()
		_ = a.clock.Sleep(ctx, min(firstDrainPoll+waited/2, drainPoll+waited/50, slowestDrainPoll))
		// Time in which this agent did not run says nothing of the broker.
		waited += min(time.Since(began), 2*slowestDrainPoll)
		before = reports
	}
}

// reset takes what has been reported off a stage's account. What came since then stays for the next report.
func (a *Applications) reset(stage uint8, reports []measure.DrainReport) {
	for i, app := range a.applications {
		app.checker.Lock()
		if s := app.stages[stage]; s != nil && s.Received > reports[i].Received {
			s.Received, s.ReceivedBytes = s.Received-reports[i].Received, s.ReceivedBytes-reports[i].ReceivedBytes
		} else {
			app.stages[stage] = nil
		}
		app.checker.Unlock()
	}
}

func (a *Applications) reports(stage uint8) (reports []measure.DrainReport, complete bool, failure error) {
	complete = true
	for _, app := range a.applications {
		report, err := app.report(stage)
		if failure == nil {
			failure = errors.Join(err, app.consumerError())
		}
		a.mu.Lock()
		complete = complete && (app.held || report.Missing == 0)
		a.mu.Unlock()
		reports = append(reports, report)
	}
	return reports, complete, failure
}

// Final gives each application's exact counts against the manifests so far.
func (a *Applications) Final() (finals []result.Application, failure error) {
	for _, app := range a.applications {
		app.checker.Lock()
		final, err := app.checker.Final()
		app.checker.Unlock()
		if finals = append(finals, final); failure == nil {
			failure = err
		}
	}
	return finals, failure
}

// Progress gives the counts so far, and hands over the times taken since it was last called.
func (a *Applications) Progress() Progress {
	var times stageTimes
	var progress Progress
	for _, app := range a.applications {
		progress.Apps = append(progress.Apps, app.progress(&times, &progress.Timings))
	}
	progress.At, progress.Timings = a.clock.Now(), times.appendTo(progress.Timings, measure.EndToEnd)
	return progress
}

// Memory lists what the agent holds of its budget.
func (a *Applications) Memory() []BudgetUse { return a.budget.Uses() }

// Close disconnects every consumer. Final must be called before it.
func (a *Applications) Close() (err error) {
	a.closing.Do(func() {
		a.mu.Lock()
		a.closed = true
		a.mu.Unlock()
		err = reconcile(context.Background(), consumersOf(a.applications))
		a.closeAlarms()
		for _, app := range a.applications {
			err = errors.Join(err, app.checker.Close())
		}
	})
	return err
}
