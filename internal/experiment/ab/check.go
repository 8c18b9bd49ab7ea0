package ab

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/engine/choose"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/experiment/batch"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
	"github.com/perfrun/perfrun/internal/run/provenance"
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
	return compare.NewSide(s.role, []runs.Run{{Dir: s.role, Result: r}})
}

// connect settles on one engine for all runs.
func (e *Experiment) connect(ctx context.Context) (err error) {
	name := strings.ToLower(e.Launch.Engine)
	if name == "" || name == "auto" {
		name = e.engineForBuilds()
	}
	for _, s := range e.sides {
		s.launch.Engine = name
		chosen, err := e.Launcher.Check(ctx, s.launch)
		if err != nil {
			return err
		}
		if chosen != "" {
			name, s.launch.Engine = chosen, chosen
		}
	}
	if e.engine = e.Launcher.Engine; e.engine != nil {
		return nil
	}
	e.engine, _, err = choose.Engine(ctx, choose.Request{Name: name, KubeContext: e.Launch.KubeContext, KubeNamespace: e.Launch.KubeNamespace})
	return err
}

// engineForBuilds is what auto means: a Dockerfile needs Docker, and a command for a component with no image makes a local program.
func (e *Experiment) engineForBuilds() string {
	name := "auto"
	for _, s := range e.sides {
		for _, built := range s.toBuild {
			if c := s.component(built); c.Build.Dockerfile != "" {
				return "docker"
			} else if c.Image == "" {
				name = "local"
			}
		}
	}
	return name
}

func (e *Experiment) checkOnEngine(s *side) error {
	info := e.engine.Info()
	if len(s.imaged) > 0 && !info.Isolated {
		return s.withFlag(fmt.Errorf("the %s engine runs no images; start Docker and use --engine docker", info.Name))
	}
	for _, name := range s.toBuild {
		switch needsImage := info.Isolated || s.component(name).Build.Dockerfile != ""; {
		case needsImage && !info.CanBuild:
			return fmt.Errorf("the %s engine cannot build the image of %s; use --engine docker, or build it yourself and give image:%[2]s=IMAGE", info.Name, name)
		case needsImage && strings.EqualFold(e.Launch.Pull, engine.PullAlways):
			return fmt.Errorf("--pull always would look for the built image of %s in a registry; use --pull missing", name)
		}
	}
	return nil
}

// advise warns of options that are valid but probably a mistake.
func (e *Experiment) advise(ctx context.Context) {
	if least := e.Compare.MinRuns(e.state.Mode == Paired); e.Repeat < least {
		e.say("warning: --repeat %d can find only an overwhelming regression; a test takes %d runs a side", e.Repeat, least)
	}
	head := provenance.Revision(ctx, string(e.repo))
	for _, s := range e.sides {
		if head != nil && head.Dirty && s.commit == head.Commit {
			e.say("warning: the %s is built from its commit, without the changes in your checkout", s.role)
		}
	}
}
