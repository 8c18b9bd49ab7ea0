// Package profile records components over the measured window, and turns the recordings into reports.
package profile

import (
	"cmp"
	"context"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
)

// Definition is the observer that profiles each component with a profiling section. Its metrics are built in.
var Definition = observe.Definition{Name: "profile", New: func(options observe.Options) observe.Observer {
	return &profiler{libraries: &libraries{given: options.AsyncProfiler}}
}}

// parallelCalls bounds the one-off instances and copies that run side by side.
const parallelCalls = 4

type profiler struct {
	run       *observe.Context
	libraries *libraries
	recorders map[string]recorder // by the name of each profiled replica
	begun     *result.Window      // from Begin to End, for a run that fails before it knows its window
}

// A recorder follows one replica through a run. It warns of its own failures,
// since a lost profile does not undo the run's other figures.
type recorder interface {
	begin(ctx context.Context)
	end(ctx context.Context)
	collect(ctx context.Context)
	report(ctx context.Context, window *result.Window) []analysis
}

func (p *profiler) Prepare(ctx context.Context, run *observe.Context) error {
	p.run, p.recorders = run, map[string]recorder{}
	if err := p.libraries.check(); err != nil {
		return err
	}
	replicas := map[string][]*observe.Target{}
	for _, t := range run.Targets {
		if t.Component.Profiling != nil {
			replicas[t.Spec.Component] = append(replicas[t.Spec.Component], t)
		}
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for _, targets := range replicas {
		group.Go(func() error {
			plan, err := p.plan(ctx, targets[0])
			if err != nil {
				return err
			}
			for _, t := range targets {
				recorder, err := plan.apply(replica{run, t})
				if err != nil {
					return err
				}
				mu.Lock()
				p.recorders[t.Name] = recorder
				mu.Unlock()
			}
			return nil
		})
	}
	return group.Wait()
}

func (p *profiler) Begin(ctx context.Context) {
	p.each(len(p.recorders), func(r recorder) { r.begin(ctx) })
	p.begun = &result.Window{From: p.run.Now()}
}

func (p *profiler) End(ctx context.Context) {
	if p.begun != nil && p.begun.To.IsZero() {
		p.begun.To = p.run.Now()
	}
	p.each(len(p.recorders), func(r recorder) { r.end(ctx) })
}

func (p *profiler) Collect(ctx context.Context) {
	p.End(ctx) // a failure may have left the window open
	p.each(parallelCalls, func(r recorder) { r.collect(ctx) })
}

func (p *profiler) each(limit int, do func(recorder)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, r := range p.recorders {
		if r != nil {
			group.Go(func() error {
				do(r)
				return nil
			})
		}
	}
	_ = group.Wait() // a recorder warns of its own failures
}

func (p *profiler) Report(ctx context.Context, outcome observe.Outcome) observe.Report {
	report := observe.Report{Metrics: map[string]float64{}, Profiles: map[string][]result.Profile{}, Clues: map[string]measure.Clues{}}
	byComponent := map[string][][]analysis{}
	uploads := uploader{run: p.run}
	for _, target := range p.run.Targets {
		recorder := p.recorders[target.Name]
		if recorder == nil {
			continue
		}
		analyses := recorder.report(ctx, cmp.Or(outcome.Window, p.begun))
		for _, a := range analyses {
			report.Profiles[target.Name] = append(report.Profiles[target.Name], a.Profile)
			for _, pause := range a.GCPauses {
				report.Events = append(report.Events, pause.Event(target.Name))
			}
			report.Clues[target.Name] = measure.Clues{Waits: append(report.Clues[target.Name].Waits, a.waits()...)}
			uploads.send(ctx, replica{p.run, target}, a)
		}
		byComponent[target.Spec.Component] = append(byComponent[target.Spec.Component], analyses)
	}
	for component, replicas := range byComponent {
		addMetrics(report.Metrics, outcome.Window, component, replicas)
	}
	return report
}

// replica is one profiled target.
type replica struct {
	run *observe.Context
	*observe.Target
}

func (r replica) warn(format string, args ...any) {
	r.run.Warn(result.Warningf(result.KindProfiling, r.Name, format, args...))
}

// file is where a file of this replica goes, and how the result names it.
func (r replica) file(name string) (path, inResult string) {
	path = filepath.Join(r.Dir, name)
	relative, _ := filepath.Rel(r.run.Dir, path) // Dir lies in the run's
	return path, filepath.ToSlash(relative)
}
