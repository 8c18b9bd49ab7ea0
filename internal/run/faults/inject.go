package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/run/cluster"
	"github.com/perfrun/perfrun/internal/run/fleet"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/wait"
)

const (
	stopGrace     = 30 * time.Second
	engineTimeout = time.Minute
)

// Injector applies faults on the run's clock.
type Injector struct {
	Cluster *cluster.Cluster
	Fleet   *fleet.Fleet
	Now     func() time.Time
	Say     func(string)
	Warn    func(result.Warning)

	all     sync.WaitGroup
	stop    func()
	mu      sync.Mutex
	applied []measure.Fault
}

// Run applies the scenario's faults from start until sending is closed, or the
// planned length is over. It returns when each one that began has ended.
func (in *Injector) Start(ctx context.Context, start time.Time, length time.Duration) {
	sendingCtx, stop := context.WithCancel(context.Background())
	in.stop = stop
	sending := sendingCtx.Done()
	joiners := Joiners(in.Cluster.Scenario)
	for i, f := range in.Cluster.Scenario.Faults {
		in.all.Go(func() {
			action, target := describe(f)
			for at, count := f.At.Std(), 0; ; count++ {
				if length > 0 && at >= length || !in.await(ctx, start.Add(at), sending) {
					if count == 0 && ctx.Err() == nil {
						in.record(measure.Fault{Fault: result.Fault{Action: action, Target: target, At: start.Add(at),
							Error: fmt.Sprintf("sending was over before %s; send for longer, or move the fault earlier", f.At)}})
					} else if count < int(f.Times) && ctx.Err() == nil {
						in.Warn(result.Warningf(result.KindFault, target, "the fault %s %s came %d of its %d times before sending was over", action, target, count, f.Times))
					}
					return
				}
				if !in.apply(ctx, f, joiners[i]) || f.Every == 0 || count+1 == int(f.Times) {
					return
				}
				at += f.Every.Std()
				for start.Add(at).Before(in.Now()) {
					in.Warn(result.Warningf(result.KindFault, target, "the fault %s %s took longer than its interval of %s, so some turns were skipped", action, target, f.Every))
					at += f.Every.Std()
				}
			}
		})
	}
}

func (in *Injector) await(ctx context.Context, when time.Time, sending <-chan struct{}) bool {
	select {
	case <-time.After(when.Sub(in.Now())):
		return true
	case <-sending:
	case <-ctx.Done():
	}
	return false
}

// JoinAll lets every held application in now, as a fault would.
func (in *Injector) JoinAll(ctx context.Context) {
	everyone := make([]int, in.Cluster.Scenario.Workload.Applications)
	for i := range everyone {
		everyone[i] = i
	}
	in.all.Go(func() { in.apply(ctx, scenario.Fault{Join: scenario.Count(len(everyone))}, everyone) })
}

// Finish lets no further fault begin, and returns when those under way have ended.
func (in *Injector) Finish() {
	if in.stop != nil {
		in.stop()
	}
	in.all.Wait()
}

func (in *Injector) apply(ctx context.Context, f scenario.Fault, joiners []int) (ok bool) {
	action, target := describe(f)
	in.Say(fmt.Sprintf("fault: %s %s", action, target))
	applied := measure.Fault{Fault: result.Fault{Action: action, Target: target, At: in.Now()}, Joiners: joiners}
	var err error
	switch action {
	case join:
		err = in.Fleet.Join(ctx, joiners)
	case restartConsumers:
		var down time.Duration
		if f.RestartAfter != nil {
			down = f.RestartAfter.Std()
		}
		err = in.Fleet.RestartConsumers(ctx, f.RestartConsumers, down)
	default:
		err = in.onEach(target, func(m *cluster.Member) error { return disturb(ctx, m, f) })
	}
	staysDown := (action == kill || action == stop) && f.RestartAfter == nil
	switch {
	case err != nil && ctx.Err() == nil:
		applied.Error = err.Error()
	case err == nil && !staysDown:
		applied.Ended = in.Now()
	}
	in.record(applied)
	return err == nil
}

func (in *Injector) onEach(target string, do func(*cluster.Member) error) error {
	members := in.Cluster.Find(target)
	errs := make([]error, len(members))
	var all sync.WaitGroup
	for i, m := range members {
		all.Go(func() { errs[i] = do(m) })
	}
	all.Wait()
	return errors.Join(errs...)
}

func disturb(ctx context.Context, m *cluster.Member, f scenario.Fault) error {
	action, _ := describe(f)
	if pauser, ok := m.Instance.(engine.Pauser); ok && action == pause {
		return during(ctx, f.For.Std(), pauser.Pause, pauser.Resume)
	}
	if disconnecter, ok := m.Instance.(engine.Disconnecter); ok && action == disconnect {
		return during(ctx, f.For.Std(), disconnecter.Disconnect, disconnecter.Reconnect)
	}
	signal, ok := map[string]syscall.Signal{kill: syscall.SIGKILL, stop: syscall.SIGTERM}[action]
	if !ok {
		return fmt.Errorf("this engine cannot %s %s", action, m.Name)
	}
	grace, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
	if err := m.End(grace, signal); err != nil || f.RestartAfter == nil {
		return err
	}
	if err := wait.Sleep(ctx, f.RestartAfter.Std()); err != nil {
		return err
	}
	return m.Start(ctx)
}

// during undoes a disturbance even when the run is cancelled, so that evidence can be collected.
func during(ctx context.Context, d time.Duration, do, undo func(context.Context) error) error {
	bounded := func(call func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), engineTimeout)
		defer cancel()
		return call(ctx)
	}
	if err := bounded(do); err != nil {
		return err
	}
	return errors.Join(wait.Sleep(ctx, d), bounded(undo))
}

func (in *Injector) record(applied measure.Fault) {
	in.mu.Lock()
	defer in.mu.Unlock()
	applied.Replica = in.Cluster.Find(applied.Target)[0].Name
	in.applied = append(in.applied, applied)
}

// Applied lists every occurrence so far, the earliest first.
func (in *Injector) Applied() []measure.Fault {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.SortedFunc(slices.Values(in.applied), func(a, b measure.Fault) int { return a.At.Compare(b.At) })
}
