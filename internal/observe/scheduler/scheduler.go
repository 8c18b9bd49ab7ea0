// Package scheduler follows each replica's threads in Linux's /proc: their time on a core, in the run queue and
// waiting for a disk. It needs no privilege and nothing in the image, but the replica must run on the launcher's kernel.
package scheduler

import (
	"context"
	"runtime"
	"time"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
)

// Definition is the observer that gives the kernel's clues to spikes, and each replica's thread pools.
var Definition = observe.Definition{Name: "scheduler", New: func(observe.Options) observe.Observer { return &observer{} }}

const (
	// For each further threadsPerTick threads a tick is one slot longer, which bounds the cost.
	threadsPerTick = 500
	// maxThreads bounds the open files, of which a thread takes two.
	maxThreads = 4000
	// scanInterval is how soon a new thread or process is found.
	scanInterval = time.Second
	// restingTicks follow the window, and show which threads wake without any load.
	restingTicks = 5
	// notableDelay is the least lateness of a tick that says that the launcher did not run.
	notableDelay = 20 * time.Millisecond
)

type observer struct {
	run *observe.Context

	rest func() // tells the sampling that the load is over
	stop func() // returns when it has ended

	// The sampling owns these until it has ended.
	replicas []*replica
	delays   []measure.Wait
}

func (o *observer) Prepare(_ context.Context, run *observe.Context) error {
	o.run, o.rest, o.stop = run, func() {}, func() {}
	return nil
}

func (o *observer) Begin(ctx context.Context) {
	o.stop()
	o.replicas, o.delays = nil, nil
	for _, target := range o.run.Targets {
		if lister, ok := target.Instance.(engine.ProcessLister); ok && !target.Component.Job {
			o.replicas = append(o.replicas, newReplica(target, lister))
		}
	}
	if len(o.replicas) == 0 || o.run.Paired || runtime.GOOS != "linux" {
		return
	}
	sampling, stop := context.WithCancel(context.WithoutCancel(ctx))
	loaded, rest := context.WithCancel(sampling)
	done := make(chan struct{})
	o.rest, o.stop = rest, func() { stop(); <-done }
	interval := o.scan()
	go func() {
		defer close(done)
		o.sample(sampling, loaded, interval)
	}()
}

func (o *observer) End(context.Context)     { o.rest() }
func (o *observer) Collect(context.Context) { o.stop() }

// scan finds new threads, and gives the interval that their number allows.
func (o *observer) scan() time.Duration {
	threads := 0
	for _, r := range o.replicas {
		threads += len(r.threads)
	}
	for _, r := range o.replicas {
		threads += r.scan(o.run.Now().UnixNano(), maxThreads-threads)
	}
	return measure.Slot * time.Duration(1+threads/threadsPerTick)
}

func (o *observer) sample(sampling, loaded context.Context, interval time.Duration) {
	defer func() {
		for _, r := range o.replicas {
			r.close()
		}
	}()
	for scanned, rested := time.Now(), -1; rested < restingTicks; {
		due := o.run.Now().Add(interval).UnixNano()
		select {
		case <-time.After(interval):
		case <-sampling.Done():
			return
		}
		now := o.run.Now().UnixNano()
		if time.Duration(now-due) >= notableDelay {
			o.delays = append(o.delays, measure.Wait{Cause: result.CauseCPU, From: due, To: now, Error: interval})
		}
		for _, r := range o.replicas {
			r.tick(o.run.Now().UnixNano(), interval, rested >= 0)
		}
		if loaded.Err() != nil {
			rested++
		} else if time.Since(scanned) >= scanInterval {
			interval, scanned = o.scan(), time.Now()
		}
	}
}

// Report gives the launcher's own delays under the empty name.
func (o *observer) Report(context.Context, observe.Outcome) observe.Report {
	clues := map[string]measure.Clues{"": {Waits: o.delays}}
	for _, r := range o.replicas {
		clues[r.name] = r.clues()
	}
	return observe.Report{Clues: clues}
}
