package ab

import (
	"context"
	"fmt"
	"slices"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/experiment/batch"
	"github.com/perfrun/perfrun/internal/experiment/build"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
)

const maxRepeat = 1000

// check refuses all that it can before anything is built or started, and connects to the engine.
func (e *Experiment) check(ctx context.Context) error {
	base, baseErr := e.newSide(ctx, roles[0], e.Base)
	candidate, candidateErr := e.newSide(ctx, roles[1], e.Candidate)
	var countErr error
	if e.Repeat < 1 || e.Repeat > maxRepeat {
		countErr = fmt.Errorf("--repeat %d: give 1 to %d", e.Repeat, maxRepeat)
	} else if e.Budget < 0 {
		countErr = fmt.Errorf("--budget %s: give a length of time, such as 10m", e.Budget)
	}
	if err := joinDistinct(baseErr, candidateErr, countErr, batch.CheckRetries(e.Retries)); err != nil {
		return exit.Input(err)
	}
	e.sides = [2]*side{base, candidate}
	e.Compare.Declared = slices.Concat(base.loaded.Metrics, candidate.loaded.Metrics)
	if _, err := compare.Compare(base.planned(), candidate.planned(), e.Compare); err != nil {
		return err
	}
	if err := e.connect(ctx); err != nil {
		return err
	}
	return exit.Input(joinDistinct(e.checkOnEngine(base), e.checkOnEngine(candidate)))
}

// planned is a made-up run with the side's settings, so that compare can refuse the sides before any real run.
func (s *side) planned() *compare.Side {
	plan := s.loaded.Scenario
	r := &result.Result{Status: result.Passed, Scenario: s.loaded.Name, Workload: plan.Workload.Public(), PlannedFaults: plan.PlannedFaults()}
	for name, c := range plan.Components {
		r.Components = append(r.Components, result.Component{Name: name, Client: result.ClientOf(name, c), Profiling: c.Profiling})
	}
	r.MaskText(s.loaded.Mask)
	return compare.NewSide(s.role, []runs.Run{{Dir: s.role, Result: r}})
}

// connect settles on one engine for all runs.
func (e *Experiment) connect(ctx context.Context) (err error) {
	base, candidate := e.sides[0], e.sides[1]
	e.engine, err = build.Connect(ctx, e.Launcher, []build.Revision{base.revision(), candidate.revision()}, &base.launch, &candidate.launch)
	return err
}

func (e *Experiment) checkOnEngine(s *side) error {
	info := e.engine.Info()
	if len(s.imaged) > 0 && !info.Isolated {
		return s.withFlag(fmt.Errorf("the %s engine runs no images; start Docker and use --engine docker", info.Name))
	}
	return s.revision().Check(info, e.Launch.Pull)
}

// advise warns of options that are valid but probably a mistake.
func (e *Experiment) advise(ctx context.Context) {
	if least := e.Compare.MinRuns(e.state.Mode == Paired); e.Repeat < least {
		e.say("warning: --repeat %d can find only an overwhelming regression; a test takes %d runs a side", e.Repeat, least)
	}
	e.repo.WarnOfUncommitted(ctx, e.say, e.sides[0].revision(), e.sides[1].revision())
}
