package launcher

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/observe/observers"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/cluster"
	"github.com/perfrun/perfrun/internal/scenario"
)

// start brings every component up.
func (r *run) start(ctx context.Context) (err error) {
	r.phase("start", nil)
	if r.engineErr != nil {
		return r.engineErr
	}
	if err := r.checkIsolation(); err != nil {
		return err
	}
	r.scope, err = r.engine.Open(ctx, engine.ScopeSpec{
		ID: r.result.ID, Pull: r.options.Pull, Variant: r.options.ImageVariant, Agent: r.options.Agent,
		Deadline: longestLife(r.scenario), Notify: r.say,
	})
	if err != nil {
		return err
	}
	planned, err := cluster.New(ctx, cluster.Config{
		Scenario: r.scenario, Scope: r.scope, Dir: r.dir, Now: r.now, Mask: r.loaded.MaskWriter, OnFailure: r.crashed,
	})
	if err != nil {
		return err
	}
	r.cluster, r.result.Variant = planned, planned.Helper.Image.Variant

	view := &observe.Context{
		ID: r.result.ID, Name: r.loaded.Name, Dir: r.dir, Revision: r.result.Revision, Scenario: r.scenario,
		Engine: r.engine, Scope: r.scope, Get: planned.Get, Now: r.now, Warn: r.warn, Notify: r.say,
	}
	for _, m := range planned.Members {
		view.Targets = append(view.Targets, &m.Target)
	}
	if err := r.observers.Prepare(ctx, observers.All, observe.Options{AsyncProfiler: r.options.AsyncProfiler}, view); err != nil {
		return err
	}
	return r.showWaiting(func() error { return planned.Start(ctx) })
}

// showWaiting names the components that are not ready, for as long as start takes.
func (r *run) showWaiting(start func() error) error {
	const named = 3
	done := make(chan error, 1)
	go func() { done <- start() }()
	for ticks := time.Tick(time.Second); ; {
		select {
		case err := <-done:
			return err
		case <-ticks:
		}
		if names := r.cluster.Unready(); len(names) > 0 {
			what := strings.Join(names[:min(len(names), named)], ", ")
			if len(names) > named {
				what += fmt.Sprintf(" and %d more", len(names)-named)
			}
			r.display.Waiting(what, 1-float64(len(names))/float64(len(r.cluster.Members)))
		}
	}
}

// checkIsolation refuses what only an image can run, and says which settings an engine without containers ignores.
func (r *run) checkIsolation() error {
	info := r.engine.Info()
	if info.Isolated {
		return nil
	}
	var limited []string
	for _, name := range slices.Sorted(maps.Keys(r.scenario.Components)) {
		c := r.scenario.Components[name]
		if c.Builtin == "" && !cluster.IsAgent(name) && c.Image != "" && len(c.Command)+len(c.Entrypoint) == 0 {
			return fmt.Errorf("%s is only an image (%s), which the %s engine cannot run: start Docker (see perfrun doctor), or give the component a command", name, c.Image, info.Name)
		}
		if c.Resources != (scenario.Resources{}) {
			limited = append(limited, name)
		}
	}
	if len(limited) > 0 {
		r.warn(result.Warningf(result.KindEngine, "", "the %s engine does not enforce the cpus, memory and cpuset limits of %s; use --engine docker for those", info.Name, strings.Join(limited, ", ")))
	}
	return nil
}

// longestLife is a generous bound on the whole run.
func longestLife(s *scenario.Scenario) time.Duration {
	const setUpAndCollect, unknown = time.Hour, 12 * time.Hour
	w := s.Workload
	stage, stages := w.Duration.Std(), max(len(w.Rate.PerSecond), 1)
	if w.Messages > 0 || w.Backlog > 0 {
		stage += unknown
	}
	if w.Rate.Mode == scenario.RateFind {
		stages = 25
	}
	return setUpAndCollect + w.Warmup.Std() + time.Duration(stages+1)*2*(stage+w.SendTimeout.Std()+w.DrainTimeout.Std())
}
