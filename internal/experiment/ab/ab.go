// Package ab carries out a whole experiment: it builds two sides, runs them in turn and compares them.
package ab

import (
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
	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
	"github.com/perfrun/perfrun/launcher"
)

// DefaultRepeat is twice what significance takes, so that the sides may overlap.
const DefaultRepeat = 10

// hopeless is how many runs of a side may fail from the start before the rest are given up.
const hopeless = 3

// Options are the arguments and flags of perfrun ab.
type Options struct {
	Launch          launcher.Options // Output is the experiment's directory, and Checkout the repository
	Base, Candidate []string
	Repeat, Retries int
	Compare         compare.Options
	Format          compare.Format
}

type experiment struct {
	Options
	repo    repository
	sides   [2]*side
	engine  engine.Engine
	dir, id string
}

// turn is one run of one side.
type turn struct {
	side   *side
	number int
}

// Run makes the runs that the directory still lacks, and publishes the comparison. Its error carries the exit code.
func Run(ctx context.Context, o Options, stdout, stderr io.Writer) error {
	o.Launch.Progress = stderr
	e := &experiment{Options: o, repo: repository(o.Launch.Checkout)}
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

	if err := e.measure(ctx); ctx.Err() != nil {
		return &exit.Error{Code: exit.Interrupted, Err: errors.New("interrupted; " + e.howToResume())}
	} else if err != nil {
		return err
	}
	comparison, err := e.comparison()
	if err != nil {
		return err
	}
	if summary, err := comparison.Render(compare.Markdown, false); err == nil {
		batch.AddStepSummary(summary, stderr)
	}
	return comparison.Publish(stdout, stderr, e.Format, e.dir)
}

func (e *experiment) say(format string, args ...any) {
	_, _ = fmt.Fprintln(e.Launch.Progress, termtext.Line(fmt.Sprintf(format, args...)))
}

func (e *experiment) howToResume() string {
	return "to resume, repeat the command with --output " + e.dir
}

// schedule is ABBA, again and again: a steady drift falls on both sides alike, and each goes first as often.
func schedule(sides [2]*side, repeat int) (turns []turn) {
	for pair := range repeat {
		turns = append(turns, turn{sides[pair%2], pair + 1}, turn{sides[1-pair%2], pair + 1})
	}
	return turns
}

func (e *experiment) dirOf(t turn) string {
	return filepath.Join(e.dir, t.side.role, strconv.Itoa(t.number))
}

// finished reads a turn's run. One that failed is finished too, since trying again would hide it.
func (e *experiment) finished(t turn) (runs.Run, bool) {
	r, err := result.Read(e.dirOf(t))
	return runs.Run{Dir: e.dirOf(t), Result: r}, err == nil && (r.Status == result.Passed || r.Status == result.Failed)
}

func (e *experiment) runsOf(s *side) (all []runs.Run) {
	for number := 1; number <= e.Repeat; number++ {
		if run, ok := e.finished(turn{s, number}); ok {
			all = append(all, run)
		}
	}
	return all
}

func (e *experiment) measure(ctx context.Context) error {
	turns := schedule(e.sides, e.Repeat)
	total := len(turns)
	turns = slices.DeleteFunc(turns, func(t turn) bool { _, ok := e.finished(t); return ok })
	done := total - len(turns)
	if done > 0 {
		e.say("resuming %s: %d of %d runs are done", e.dir, done, total)
	}
	e.removeBuilds(ctx)
	defer e.removeBuilds(ctx)
	if len(turns) == 0 || e.givenUp() {
		return nil
	}
	if err := e.buildSides(ctx); err != nil {
		return err
	}
	for i, t := range turns {
		if ctx.Err() != nil || e.givenUp() {
			break
		}
		e.say("[%d/%d] %s run %d: %s", done+i+1, total, t.side.role, t.number, t.side.name())
		if err := e.take(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

func (e *experiment) buildSides(ctx context.Context) error {
	if err := os.Mkdir(e.scratch(), 0o700); err != nil {
		return fmt.Errorf("cannot make a temporary folder: %w; set TMPDIR to another place", err)
	}
	for _, s := range e.sides {
		if s.commit != "" {
			if err := e.build(ctx, s); err != nil {
				return err
			}
		}
	}
	return nil
}

// givenUp reports whether a side's first runs all failed, which settles the verdict.
func (e *experiment) givenUp() bool {
	for _, s := range e.sides {
		if all := e.runsOf(s); len(all) >= hopeless && !slices.ContainsFunc(all, runs.Run.Passed) {
			e.say("no run of the %s has passed, so no more are made", s.role)
			return true
		}
	}
	return false
}

func (e *experiment) take(ctx context.Context, t turn) error {
	if t.side.edited() {
		return fmt.Errorf("the scenario was edited during the experiment; undo that and, %s", e.howToResume())
	}
	options := t.side.launch
	options.Output, options.Set = e.dirOf(t), slices.Concat(options.Set, t.side.products)
	if err := setAside(options.Output); err != nil {
		return err
	}
	run := batch.Carry(ctx, options, e.Retries)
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

func (e *experiment) comparison() (*compare.Comparison, error) {
	base, candidate := e.sides[0], e.sides[1]
	return compare.Compare(compare.NewSide(base.name(), e.runsOf(base)), compare.NewSide(candidate.name(), e.runsOf(candidate)), e.Compare)
}
