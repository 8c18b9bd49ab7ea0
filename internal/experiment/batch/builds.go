package batch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"

	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/experiment/build"
	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/run/provenance"
)

// builds are what --build makes of HEAD for a whole batch.
type builds struct {
	groups []*group
	logs   string // a temporary folder, since a run's directory must be empty when it starts
	stderr io.Writer
}

// group is the cells that can share one checkout. It builds for its first cell.
type group struct {
	workspace build.Workspace
	revision  build.Revision
	cells     []*cell
}

func (b *builds) say(format string, args ...any) {
	termtext.Say(b.stderr, format, args...)
}

// plan finds what each cell needs built, and builds nothing. A cell keeps its own mistake.
func (b *builds) plan(ctx context.Context, o Options, cells []*cell) error {
	repo := build.Repository(o.Launch.Checkout)
	if provenance.Revision(ctx, string(repo)) == nil {
		return errors.New("--build builds the commit HEAD, and there is none here; run perfrun in a git repository that has a commit")
	}
	commit, err := repo.Commit(ctx, "HEAD")
	if err != nil {
		return fmt.Errorf("--build: %w", err)
	}
	for _, c := range cells {
		if c.mistake == nil {
			c.toBuild, c.mistake = build.Components(c.loaded.Scenario)
		}
	}
	if !slices.ContainsFunc(cells, func(c *cell) bool { return c.mistake != nil || len(c.toBuild) > 0 }) {
		return errors.New("--build: no component would be built; " + build.HowToDeclare)
	}
	// Those that build most come first, so that others can use their builds.
	for _, c := range slices.SortedStableFunc(slices.Values(cells), func(a, b *cell) int { return len(b.toBuild) - len(a.toBuild) }) {
		if len(c.toBuild) == 0 || o.DryRun {
			continue
		}
		revision := build.Revision{Name: "head", Commit: commit, Loaded: c.loaded, Components: c.toBuild}
		engine, err := build.Connect(ctx, o.Launcher, []build.Revision{revision}, &c.launch)
		if c.mistake = err; err != nil && exit.Code(err) != exit.BadInput {
			return &exit.Error{Code: exit.Unable, Err: err}
		} else if err != nil {
			continue
		}
		c.mistake = revision.Check(engine.Info(), c.launch.Pull)
		if i := slices.IndexFunc(b.groups, func(g *group) bool { return g.serves(c) }); i >= 0 {
			b.groups[i].cells = append(b.groups[i].cells, c)
			_ = engine.Close() // nothing was opened on it
			continue
		}
		if len(b.groups) > 0 {
			revision.Name += fmt.Sprint("-", len(b.groups)+1)
		}
		b.groups = append(b.groups, &group{build.Workspace{ID: provenance.NewID(), Repo: repo, Engine: engine, Say: b.say}, revision, []*cell{c}})
	}
	return nil
}

// serves reports whether the group makes every build of the cell, in the same way.
func (g *group) serves(c *cell) bool {
	return g.cells[0].launch.Engine == c.launch.Engine && !slices.ContainsFunc(c.toBuild, func(name string) bool {
		own := g.revision.Loaded.Scenario.Components[name]
		return own == nil || !reflect.DeepEqual(own.Build, c.loaded.Scenario.Components[name].Build)
	})
}

// make builds, and points each cell at the products. The logs of a failed build are not removed.
func (b *builds) make(ctx context.Context) error {
	if len(b.groups) == 0 {
		return nil
	}
	logs, err := os.MkdirTemp("", "perfrun-builds-")
	if err != nil {
		return fmt.Errorf("cannot make a temporary folder: %w; set TMPDIR to another place", err)
	}
	b.groups[0].workspace.Repo.WarnOfUncommitted(ctx, b.say, b.groups[0].revision)
	for _, g := range b.groups {
		g.workspace.Dir = logs
		if err = g.make(ctx); err != nil {
			break
		}
	}
	if err == nil || ctx.Err() != nil || exit.Code(err) == exit.BadInput {
		b.logs = logs
	} else {
		b.say("the builds' logs are kept in %s", logs)
	}
	if ctx.Err() != nil {
		return exit.With(exit.Interrupted)
	}
	return err
}

func (g *group) make(ctx context.Context) error {
	if err := g.workspace.Open(); err != nil {
		return err
	}
	if _, err := g.workspace.Build(ctx, g.revision); err != nil {
		return err
	}
	for _, c := range g.cells {
		revision := g.revision
		revision.Loaded, revision.Components = c.loaded, c.toBuild
		product, err := g.workspace.Use(revision)
		if err != nil {
			return err
		}
		c.launch.Set, c.launch.Checkout = slices.Concat(c.launch.Set, product.Settings), product.Checkout
	}
	return nil
}

// keepLogs copies the builds' logs into dir, if a run has made that.
func (b *builds) keepLogs(dir string) {
	if _, err := os.Stat(dir); err != nil || b.logs == "" {
		return
	}
	if err := os.CopyFS(dir, os.DirFS(b.logs)); err != nil {
		b.say("warning: the builds' logs could not be kept: %v", err)
	}
}

func (b *builds) remove(ctx context.Context) {
	for _, g := range b.groups {
		if g.workspace.Dir != "" {
			g.workspace.Remove(ctx, g.revision)
		}
		_ = g.workspace.Engine.Close() // only its connection is left
	}
	_ = os.RemoveAll(b.logs) // a few temporary logs at worst
}
