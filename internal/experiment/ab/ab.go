// Package ab carries out a whole experiment: it builds two sides, runs them in turn and compares them.
package ab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/experiment/batch"
	"github.com/perfrun/perfrun/internal/experiment/build"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
	"github.com/perfrun/perfrun/internal/run/launch"
)

// DefaultRepeat is twice the runs that a test needs, so that a change is found even if some runs of the two sides overlap.
const DefaultRepeat = 10

// Options are the arguments and flags of perfrun ab.
type Options struct {
	Launcher        launch.Launcher
	Launch          launch.Options // Output is the experiment's directory, and Checkout the repository
	Base, Candidate []string
	Repeat, Retries int
	Compare         compare.Options
	Format          compare.Format
}

type experiment struct {
	Options
	printer
	repo    build.Repository
	sides   [2]*side
	engine  engine.Engine
	dir, id string
}

// Run makes the runs that the directory still lacks, and publishes the comparison. Its error carries the exit code.
func Run(ctx context.Context, o Options, stdout, stderr io.Writer) error {
	o.Launch.Progress = stderr
	e := &experiment{Options: o, printer: printer{stdout, stderr, o.Format}, repo: build.Repository(o.Launch.Checkout)}
	err := e.check(ctx)
	if e.engine != nil {
		defer func() { _ = e.engine.Close() }()
	}
	if ctx.Err() != nil {
		return exit.With(exit.Interrupted)
	} else if err != nil {
		return err
	}
	lock, err := e.open()
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	e.advise(ctx)

	turns := schedule{repeat: e.Repeat, finished: e.finished}
	if err := e.measure(ctx, turns); ctx.Err() != nil {
		return &exit.Error{Code: exit.Interrupted, Err: errors.New("interrupted; " + e.howToResume())}
	} else if err != nil {
		return err
	}
	comparison, err := compare.Compare(compare.NewSide(e.sides[0].name(), turns.runsOf(0)), compare.NewSide(e.sides[1].name(), turns.runsOf(1)), e.Compare)
	if err != nil {
		return err
	}
	return e.publish(comparison, e.dir)
}

func (e *experiment) howToResume() string {
	return "to resume, repeat the command with --output " + e.dir
}

func (e *experiment) dirOf(t turn) string {
	return filepath.Join(e.dir, roles[t.side], strconv.Itoa(t.number))
}

// finished reads a turn's run. One that failed is finished too, since trying again would hide it.
func (e *experiment) finished(t turn) (runs.Run, bool) {
	r, err := result.Read(e.dirOf(t))
	run := runs.Run{Dir: e.dirOf(t), Result: r, Err: err}
	return run, run.Judged()
}

// recordPlan lets compare see, from either side's folder, that an experiment is unfinished.
func (e *experiment) recordPlan() error {
	var dirs []string
	for side := range roles {
		for number := range e.Repeat {
			dirs = append(dirs, e.dirOf(turn{side, number + 1}))
		}
	}
	return runs.Plan(dirs)
}

// measure builds the sides and makes the pending runs.
func (e *experiment) measure(ctx context.Context, turns schedule) error {
	if err := e.recordPlan(); err != nil {
		return fmt.Errorf("cannot write the results: %w; choose another directory with --output", err)
	}
	pending := len(turns.pending())
	if done := 2*e.Repeat - pending; done > 0 {
		e.say("resuming %s: %d of %d runs are done", e.dir, done, 2*e.Repeat)
	}
	workspace := build.Workspace{ID: e.id, Repo: e.repo, Engine: e.engine, Dir: e.dir, Say: e.say}
	revisions := []build.Revision{e.sides[0].revision(), e.sides[1].revision()}
	workspace.Remove(ctx, revisions...)
	defer workspace.Remove(ctx, revisions...)
	if pending > 0 && turns.failingSide() == "" {
		if err := e.buildSides(ctx, workspace); err != nil {
			return err
		}
		if err := turns.run(ctx, e.runOnce); err != nil {
			return err
		}
	}
	if role := turns.failingSide(); role != "" && len(turns.pending()) > 0 {
		e.say("no run of the %s has passed, so no more are made", role)
	}
	return nil
}

func (e *experiment) buildSides(ctx context.Context, workspace build.Workspace) error {
	err := workspace.Open()
	for _, s := range e.sides {
		if err == nil && s.commit != "" {
			s.product, err = workspace.Build(ctx, s.revision())
		}
	}
	return err
}

// runOnce makes a turn's run. A run that fails is no error; one that cannot be carried out is.
func (e *experiment) runOnce(ctx context.Context, t turn, done int) error {
	s := e.sides[t.side]
	e.say("[%d/%d] %s run %d: %s", done+1, 2*e.Repeat, s.role, t.number, s.name())
	if s.edited() {
		return fmt.Errorf("the scenario was edited during the experiment; undo that and, %s", e.howToResume())
	}
	options := s.launch
	options.Output, options.Set = e.dirOf(t), slices.Concat(options.Set, s.product.Settings)
	options.Checkout = cmp.Or(s.product.Checkout, options.Checkout)
	if err := setAside(options.Output); err != nil {
		return err
	}
	run := batch.RunWithRetries(ctx, e.Launcher, options, e.Retries)
	switch run.Status() {
	case result.Passed:
	case result.Failed:
		e.say("%s failed: %s", options.Output, run.Cause())
	default:
		return fmt.Errorf("%s could not be carried out: %s\n%s", options.Output, run.Cause(), e.howToResume())
	}
	return nil
}

// setAside keeps an unfinished run, with its logs, where no comparison looks.
func setAside(dir string) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	attempts := filepath.Join(filepath.Dir(dir), runs.Attempts)
	if err := os.MkdirAll(attempts, 0o755); err != nil {
		return err
	}
	for n := 1; ; n++ {
		if err := os.Rename(dir, filepath.Join(attempts, fmt.Sprintf("%s-%d", filepath.Base(dir), n))); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}
