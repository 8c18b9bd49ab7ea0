package observe

import (
	"context"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
)

// Table lists kinds of observer, in the order that they are called.
type Table []Definition

// Metrics is what the observers declare for a scenario.
func (t Table) Metrics(s *scenario.Scenario) (declared metric.Catalog) {
	for _, definition := range t {
		if definition.Metrics != nil {
			declared = append(declared, definition.Metrics(s)...)
		}
	}
	return declared
}

// Set is the observers of one run. The zero value has none until Prepare.
type Set struct {
	run     *Context
	members []member
}

type member struct {
	Definition
	Observer
}

// Prepare makes and prepares each observer of the table, up to the first that fails.
func (s *Set) Prepare(ctx context.Context, table Table, options Options, run *Context) error {
	s.run = run
	for _, definition := range table {
		observer := definition.New(options)
		s.members = append(s.members, member{definition, observer})
		if err := observer.Prepare(ctx, run); err != nil {
			return err
		}
	}
	return nil
}

// Begin tells each observer that the measured window opens.
func (s *Set) Begin(ctx context.Context) {
	for _, m := range s.members {
		m.Begin(ctx)
	}
}

// End tells each observer that the measured window has closed.
func (s *Set) End(ctx context.Context) {
	for _, m := range s.members {
		m.End(ctx)
	}
}

// Samplers lists the observers that want each usage sample.
func (s *Set) Samplers() (samplers []Sampler) {
	for _, m := range s.members {
		if sampler, ok := m.Observer.(Sampler); ok {
			samplers = append(samplers, sampler)
		}
	}
	return samplers
}

// Collect has each observer copy its files out.
func (s *Set) Collect(ctx context.Context) {
	for _, m := range s.members {
		m.Collect(ctx)
	}
}

// Report merges each observer's report into r, which has its window, components and problems
// by then. What the result cannot hold is left out with a warning. It returns each replica's clues.
func (s *Set) Report(ctx context.Context, r *result.Result) map[string]measure.Clues {
	clues := map[string]measure.Clues{}
	for _, m := range s.members {
		report := m.Report(ctx, outcomeOf(r))
		merger{Result: r, observer: m.Name, declared: Table{m.Definition}.Metrics(s.run.Scenario), warn: s.run.Warn}.merge(report)
		for name, more := range report.Clues {
			c := clues[name]
			clues[name] = measure.Clues{Waits: append(c.Waits, more.Waits...), Ticks: append(c.Ticks, more.Ticks...), Pools: append(c.Pools, more.Pools...)}
		}
	}
	for i, c := range r.Components {
		for _, pool := range clues[c.Name].Pools {
			r.Components[i].ThreadPools = append(r.Components[i].ThreadPools, pool.ThreadPool)
		}
	}
	return clues
}

func outcomeOf(r *result.Result) Outcome {
	outcome := Outcome{OOMKills: map[string][]time.Time{}, Profiles: map[string][]result.Profile{}}
	if r.Window != nil {
		outcome.Window = new(*r.Window)
		if rate := r.Metrics["throughput.published"]; rate > 0 {
			outcome.Sending = time.Duration(float64(r.Window.Messages) / rate * float64(time.Second))
		}
	}
	for _, c := range r.Components {
		outcome.Profiles[c.Name] = slices.Clone(c.Profiles)
		for _, exit := range c.Exits {
			if exit.OOMKilled {
				outcome.OOMKills[c.Name] = append(outcome.OOMKills[c.Name], exit.At)
			}
		}
	}
	// A killed process other than the main one shows only as a problem.
	for _, problem := range r.Problems {
		if problem.Kind == result.KindOutOfMemory && outcome.OOMKills[problem.Component] == nil {
			outcome.OOMKills[problem.Component] = []time.Time{problem.Since}
		}
	}
	return outcome
}
