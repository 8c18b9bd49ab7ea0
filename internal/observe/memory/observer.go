package memory

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/observe/jvm"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/ledger"
)

// sameInstant is how soon after the kernel's figures a Go runtime's must arrive to be set against them.
const sameInstant = 50 * time.Millisecond

const parallelCalls = 8

type observer struct {
	watched  []*watched
	byTarget map[*observe.Target]*watched
}

// watched is one replica. Only one goroutine at a time uses it.
type watched struct {
	*observe.Target
	run *observe.Context
	jvm bool // it has the Java sampler
	// logged is the log's to write to, until the components are gone.
	logged jvmErrors

	asked           time.Time
	source, runtime string
	limit           int64
	err             error
}

// Definition is the observer that keeps every component's ledger. It reads Netty's
// chunks from the profiles, so it has to come after the profiler.
var Definition = observe.Definition{Name: "memory", New: newObserver}

func newObserver(observe.Options) observe.Observer {
	return &observer{byTarget: map[*observe.Target]*watched{}}
}

func (o *observer) Prepare(ctx context.Context, run *observe.Context) error {
	candidates := map[string][]*watched{}
	for _, target := range run.Targets {
		w := &watched{Target: target, run: run}
		o.watched, o.byTarget[target] = append(o.watched, w), w
		// A built-in client logs the broker's errors, which are not its own.
		if !jvm.IsPerfrun(target) {
			target.LogReaders = append(target.LogReaders, w.logged.read)
		}
		if w.mayBeJVM() {
			candidates[w.Spec.Component] = append(candidates[w.Spec.Component], w)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for _, replicas := range candidates {
		group.Go(func() error { return attach(ctx, replicas) })
	}
	return group.Wait()
}

func (*observer) Begin(context.Context) {}
func (*observer) End(context.Context)   {}

// Sample writes straight to disk, so the launcher's memory does not grow with the run.
func (o *observer) Sample(ctx context.Context, target *observe.Target, at time.Time, usage engine.Usage) {
	w := o.byTarget[target]
	runtime := w.askGo(ctx, at)
	if w.run.Now().Sub(at) > sameInstant {
		runtime = nil
	}
	if w.source, w.limit = usage.MemorySource, usage.MemoryLimit; runtime != nil {
		w.runtime = "go"
	}
	file, err := os.OpenFile(filepath.Join(w.Dir, result.MemoryFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err == nil {
		err = errors.Join(json.NewEncoder(file).Encode(result.MemorySample{At: at, Bytes: reconcile(usage, runtime)}), file.Close())
	}
	if err != nil {
		w.err = err
	}
}

// copied is the folder that Collect copies the sampler's files to.
func (w *watched) copied() string { return filepath.Join(w.Dir, ".memory") }

func (o *observer) Collect(ctx context.Context) {
	var group errgroup.Group
	group.SetLimit(parallelCalls)
	for _, w := range o.watched {
		if !w.jvm || w.Instance == nil {
			continue
		}
		group.Go(func() error {
			if err := w.Instance.CopyOut(ctx, outputDir, w.copied()); err != nil && !errors.Is(err, fs.ErrNotExist) {
				w.err = err
			}
			return nil
		})
	}
	_ = group.Wait() // each replica keeps its own error
}

func (o *observer) Report(ctx context.Context, outcome observe.Outcome) observe.Report {
	report := observe.Report{Memory: map[string]*result.Ledger{}}
	for _, w := range o.watched {
		if memory := w.summarize(ctx, outcome); memory != nil {
			report.Memory[w.Name] = memory
			for _, oom := range memory.AllOutOfMemory() {
				report.Causes = append(report.Causes, outOfMemory(result.Component{Name: w.Name, Component: w.Spec.Component, Memory: memory}, oom))
				report.Events = append(report.Events, result.Event{Name: result.EventOutOfMemory, Component: w.Name, At: oom.At})
			}
			if memory.Growth != nil {
				w.run.Warn(result.Warning{Kind: result.KindMemoryGrowth, Component: w.Name, Message: ledger.DescribeGrowth(w.Name, memory.Growth)})
			}
		}
		if w.err != nil {
			w.run.Warn(result.Warningf(result.KindMemoryAccounting, w.Name, "the memory ledger of %s is incomplete: %v", w.Name, w.err))
		}
	}
	slices.SortStableFunc(report.Causes, func(a, b result.Problem) int { return a.Since.Compare(b.Since) })
	return report
}
