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
)

// Options are the profiler's flags.
type Options struct {
	// AsyncProfiler is a library, jar or unpacked release to use in place of the image's or a fetched one.
	AsyncProfiler string
}

// New returns the observer that profiles each component with a profiling section.
func New(options Options) observe.Observer {
	return &profiler{libraries: &libraries{given: options.AsyncProfiler}}
}

// atOnce bounds the one-off instances and copies that run side by side.
const atOnce = 4

type profiler struct {
	run       *observe.Run
	libraries *libraries
	recorders []recorder     // by target; nil where it is not profiled
	begun     *result.Window // from Begin to End, for a run that fails before it knows its window
}

// A recorder follows one replica through a run. It warns of its own failures,
// since a lost profile does not undo the run's other figures.
type recorder interface {
	begin(ctx context.Context)
	end(ctx context.Context)
	collect(ctx context.Context)
	report(ctx context.Context, window *result.Window) []analysis
}

func (p *profiler) Prepare(ctx context.Context, run *observe.Run) error {
	p.run, p.recorders = run, make([]recorder, len(run.Targets))
	if err := p.libraries.check(); err != nil {
		return err
	}
	replicas := map[string][]int{}
	for i, t := range run.Targets {
		if t.Component.Profiling != nil {
			replicas[t.Spec.Component] = append(replicas[t.Spec.Component], i)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, indexes := range replicas {
		group.Go(func() error {
			plan, err := p.plan(ctx, run.Targets[indexes[0]])
			for _, i := range indexes {
				if err == nil {
					p.recorders[i], err = plan.apply(replica{run, run.Targets[i]})
				}
			}
			return err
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
	p.each(atOnce, func(r recorder) { r.collect(ctx) })
}

func (p *profiler) each(limit int, do func(recorder)) {
	var group sync.WaitGroup
	slots := make(chan struct{}, limit)
	for _, r := range p.recorders {
		if r != nil {
			slots <- struct{}{}
			group.Go(func() {
				defer func() { <-slots }()
				do(r)
			})
		}
	}
	group.Wait()
}

func (p *profiler) Report(ctx context.Context, r *result.Result) {
	byComponent := map[string][][]analysis{}
	uploads := uploader{run: p.run}
	for i, recorder := range p.recorders {
		if recorder == nil {
			continue
		}
		target, analyses := p.run.Targets[i], recorder.report(ctx, cmp.Or(r.Window, p.begun))
		for _, a := range analyses {
			r.Components[i].Profiles = append(r.Components[i].Profiles, a.Profile)
			uploads.send(ctx, replica{p.run, target}, a)
		}
		byComponent[target.Spec.Component] = append(byComponent[target.Spec.Component], analyses)
	}
	for component, replicas := range byComponent {
		addMetrics(r, component, replicas)
	}
}

// replica is one profiled target.
type replica struct {
	run *observe.Run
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
