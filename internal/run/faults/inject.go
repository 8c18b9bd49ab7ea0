package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/agent/clock"
	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/scenario"
)

const awaitPoll = 5 * time.Millisecond

var errSendingOver = errors.New("sending was over")

// overlapError is a fault that is planned to begin while another has its target.
type overlapError struct{ error }

// Injector applies a scenario's faults on the run's clock.
type Injector struct {
	Scenario  *scenario.Scenario
	Replicas  func(target string) []Replica
	Consumers Consumers
	Clock     *clock.Clock
	Say       func(string)
	Warn      func(result.Warning)

	all        sync.WaitGroup
	endSending context.CancelFunc

	turns turns

	mu      sync.Mutex
	applied []measure.Fault
}

func (in *Injector) now() time.Time { return time.Unix(0, in.Clock.Now()).UTC() }

// Start applies the faults in the background, timed from start. None begins after
// Finish, or after the planned length of sending if that is not zero.
func (in *Injector) Start(ctx context.Context, start time.Time, length time.Duration) {
	var sending context.Context
	sending, in.endSending = context.WithCancel(ctx)
	in.turns.plan(in.Scenario)
	for i, joiners := range in.Scenario.Joiners() {
		in.all.Go(func() { in.repeat(ctx, sending, Target{Fault: i, Joiners: joiners}, start, length) })
	}
}

// JoinAll lets every held application in, in the background, as a join fault would.
func (in *Injector) JoinAll(ctx context.Context) {
	everyone := make([]int, in.Scenario.Workload.Applications)
	for i := range everyone {
		everyone[i] = i
	}
	in.all.Go(func() {
		in.apply(ctx, scenario.Fault{Name: "join", Action: &join{}}, Target{Joiners: everyone}, in.now())
	})
}

// Finish lets no further fault begin, and returns when those under way have ended.
func (in *Injector) Finish() {
	if in.endSending != nil {
		in.endSending()
	}
	in.all.Wait()
}

// repeat applies each turn of one fault.
func (in *Injector) repeat(ctx, sending context.Context, target Target, start time.Time, length time.Duration) {
	f, t := in.Scenario.Faults[target.Fault], firstTurn(in.Scenario, target.Fault)
	warn := func(format string, args ...any) {
		in.Warn(result.Warningf(result.KindFault, t.Target, "the fault %s %s %s", f.Name, targetOf(f), fmt.Sprintf(format, args...)))
	}
	defer in.turns.cancel(t.fault)
	for count := scenario.Count(0); ; count++ {
		due, err := start.Add(t.at.Std()), errSendingOver
		if (length == 0 || t.at.Std() < length) && in.Clock.Sleep(sending, due.Sub(in.now())) == nil {
			err = in.await(sending, t, f.Every)
		}
		switch {
		case err == nil:
		case ctx.Err() != nil:
		case !errors.Is(err, errSendingOver) && (count == 0 || sending.Err() == nil):
			in.record(f, target, due, due, time.Time{}, err)
		case count == 0:
			in.record(f, target, due, due, time.Time{}, fmt.Errorf("%w before %s; send for longer, or move the fault earlier", err, f.At))
		case count < f.Times:
			warn("came %d of its %d times before sending was over", count, f.Times)
		}
		if err != nil {
			return
		}
		applied := in.apply(ctx, f, target, due)
		in.turns.end(t)
		if !applied || f.Every == 0 || count+1 == f.Times {
			return
		}
		for t.at += f.Every; start.Add(t.at.Std()).Before(in.now()); t.at += f.Every {
			warn("took longer than its interval of %s, so some turns were skipped", f.Every)
		}
		in.turns.expect(t)
	}
}

// await returns once a turn may begin. It waits for a fault that should be over but is still being undone.
func (in *Injector) await(sending context.Context, t turn, every scenario.Duration) error {
	for {
		running := !slices.ContainsFunc(in.Replicas(t.Target), func(r Replica) bool { return !r.Running() })
		other, err := in.turns.begin(t, every, running)
		if other == nil || err != nil {
			return err
		}
		if in.Clock.Sleep(sending, awaitPoll) != nil {
			return fmt.Errorf("it waited for %s, which was not over until sending was; send for longer, or move them apart", pathOf(other.fault))
		}
	}
}

// hold applies a fault to one target, and undoes it when its time is over. One that needs
// the target's process is over as soon as another fault has ended that process.
func (in *Injector) hold(ctx context.Context, action Action, target Target) error {
	occupied := action.Occupies()
	if err := action.Apply(ctx, target); err != nil || occupied.Forever {
		return err
	}
	holding, release := context.WithCancelCause(ctx)
	defer release(nil)
	if occupied.Part == scenario.Process && !occupied.Down {
		go func() {
			if _, err := target.Instance.Wait(holding); err == nil {
				release(engine.ErrNotRunning)
			}
		}()
	}
	err := in.Clock.Sleep(holding, occupied.For.Std())
	if errors.Is(err, engine.ErrNotRunning) {
		return nil
	}
	return errors.Join(err, action.Undo(ctx, target))
}

// apply carries out one turn on every replica of its target, and reports whether that worked.
func (in *Injector) apply(ctx context.Context, f scenario.Fault, target Target, due time.Time) bool {
	in.Say(fmt.Sprintf("fault: %s %s", f.Name, targetOf(f)))
	action, occupied, began := f.Action.(Action), f.Action.Occupies(), in.now()
	replicas := []Replica{{}}
	if occupied.Target != "" {
		replicas = in.Replicas(occupied.Target)
	}
	errs := make([]error, len(replicas))
	var all sync.WaitGroup
	for i, replica := range replicas {
		target := Target{Replica: replica, Consumers: in.Consumers, Fault: target.Fault, Joiners: target.Joiners}
		all.Go(func() { errs[i] = in.hold(ctx, action, target) })
	}
	all.Wait()

	switch err := errors.Join(errs...); {
	case err == nil && !occupied.Forever:
		in.record(f, target, due, began, in.now(), nil)
	case ctx.Err() != nil:
		in.record(f, target, due, began, time.Time{}, nil) // what ended the run is the cause
	default:
		in.record(f, target, due, began, time.Time{}, err)
	}
	return errors.Join(errs...) == nil
}

func (in *Injector) record(f scenario.Fault, target Target, due, at, ended time.Time, err error) {
	applied := measure.Fault{
		Fault: result.Fault{Action: f.Name, Target: targetOf(f), At: at, Ended: ended}, Replica: in.Replicas(targetOf(f))[0].Name, Joiners: target.Joiners,
	}
	occupied := f.Action.Occupies()
	applied.Due, applied.Forever, applied.OnConsumers = []time.Time{due}, occupied.Forever, occupied.Target == ""
	if occupied.For > 0 {
		applied.Due = append(applied.Due, at.Add(occupied.For.Std()))
	}
	if err != nil {
		applied.Error, applied.BadlyTimed = err.Error(), errors.Is(err, errSendingOver) || errors.As(err, new(overlapError))
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.applied = append(in.applied, applied)
}

// Applied lists every turn so far, the earliest first.
func (in *Injector) Applied() []measure.Fault {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.SortedStableFunc(slices.Values(in.applied), func(a, b measure.Fault) int { return a.At.Compare(b.At) })
}
