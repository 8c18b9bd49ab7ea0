// Package build makes the images or programs of a git revision, away from the user's checkout.
package build

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/scenario/loader"
)

// The variables that a build's command gets. A local component gets checkoutEnv too.
const (
	imageEnv    = "PERFRUN_IMAGE"
	checkoutEnv = scenario.CheckoutEnv
)

const (
	buildTimeout = 2 * time.Hour
	buildLogs    = "builds"
	shownLines   = 20
)

// Workspace is where one experiment builds.
type Workspace struct {
	// ID names its checkouts and images, so that a resumed experiment can remove what a killed process left.
	ID     string
	Repo   Repository
	Engine engine.Engine
	Dir    string // gets a folder of logs
	Say    func(format string, args ...any)
}

// Revision is a commit, and the components to build from it.
type Revision struct {
	Name       string // such as base; it tells it from the workspace's others
	Commit     string
	Loaded     *loader.Loaded
	Components []string
}

// Product is what a run needs to use a build.
type Product struct {
	Checkout string
	Settings []string // as for --set
}

func (w Workspace) scratch() string { return filepath.Join(os.TempDir(), "perfrun-ab-"+w.ID) }

func (w Workspace) imageOf(r Revision, component string) string {
	return fmt.Sprintf("%s%s:%s-%s", scenario.BuiltImagePrefix, w.ID, r.Name, component)
}

// checkoutOf gives paths of one length, since the size of a program's environment can shift its speed.
func (w Workspace) checkoutOf(r Revision) string {
	return filepath.Join(w.scratch(), fmt.Sprintf("%.6x", sha256.Sum256([]byte(r.Name))))
}

// Build checks out a revision and builds its components.
func (w Workspace) Build(ctx context.Context, r Revision) (Product, error) {
	p := Product{Checkout: w.checkoutOf(r)}
	if err := w.Repo.checkOut(ctx, r.Commit, p.Checkout); err != nil {
		return p, fmt.Errorf("cannot check out the %s: %w", r.Name, err)
	}
	for _, name := range r.Components {
		w.Say("building %s of the %s at %.12s", name, r.Name, r.Commit)
		log := filepath.Join(w.Dir, buildLogs, r.Name+"-"+name+".log")
		if err := w.buildComponent(ctx, r, name, p.Checkout, log); err != nil {
			return p, fmt.Errorf("cannot build %s of the %s: %s%s", name, r.Name, r.Loaded.Mask(err.Error()), lastLines(log))
		}
	}
	return w.Use(r)
}

// Use points a scenario at what Build made for a revision of this name.
func (w Workspace) Use(r Revision) (Product, error) {
	p := Product{Checkout: w.checkoutOf(r)}
	for _, name := range r.Components {
		if w.Engine.Info().Isolated {
			p.set("components."+name+".image", w.imageOf(r, name))
		} else if err := p.runFromCheckout(r, name); err != nil {
			return p, exit.Input(err)
		}
	}
	return p, nil
}

// Open makes the temporary folder. It must be new, so that no other user can have put anything in it.
func (w Workspace) Open() error {
	if err := os.Mkdir(w.scratch(), 0o700); err != nil {
		return fmt.Errorf("cannot make a temporary folder: %w; set TMPDIR to another place", err)
	}
	return nil
}

func (w Workspace) buildComponent(ctx context.Context, r Revision, name, checkout, logPath string) (err error) {
	if err := os.MkdirAll(filepath.Dir(logPath), 0o755); err != nil {
		return err
	}
	file, err := os.Create(logPath)
	if err != nil {
		return err
	}
	log := r.Loaded.MaskWriter(file)
	defer func() { err = errors.Join(err, log.Close(), file.Close()) }()
	ctx, cancel := context.WithTimeout(ctx, buildTimeout)
	defer cancel()

	build, image := r.Loaded.Scenario.Components[name].Build, w.imageOf(r, name)
	dir := filepath.Join(checkout, build.Context)
	if _, err := os.Stat(dir); err != nil {
		return fmt.Errorf("its revision has no folder %s; build.context is relative to the repository's root", build.Context)
	}
	builder, makesImage := w.Engine.(engine.Builder)
	if build.Dockerfile != "" {
		dockerfile, err := os.ReadFile(filepath.Join(checkout, build.Dockerfile))
		if err != nil {
			return fmt.Errorf("its revision has no file %s; build.dockerfile is relative to the repository's root", build.Dockerfile)
		}
		_, err = builder.Build(ctx, engine.BuildSpec{Tag: image, Dir: dir, Dockerfile: dockerfile, Log: log})
		return err
	}

	env := []string{checkoutEnv + "=" + checkout, "PWD=" + dir}
	if makesImage {
		env = append(env, imageEnv+"="+image)
	}
	if err := runCommand(ctx, build.Command, dir, env, log); err != nil {
		return err
	}
	if images, ok := w.Engine.(describer); ok {
		if _, err := images.Describe(ctx, image); err != nil {
			return fmt.Errorf("its command made no image; tag it as $%s, or use --engine local if it makes a program", imageEnv)
		}
	}
	return nil
}

// describer is an engine that can look for an image without asking a registry.
type describer interface {
	Describe(ctx context.Context, ref string) (engine.Image, error)
}

func runCommand(ctx context.Context, argv []string, dir string, env []string, log io.Writer) error {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append(environWithoutGit(), env...), log, log
	// A group of its own, so that its compilers stop with it.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 3*time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	err := cmd.Run()
	if cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // what it left running would disturb the measurements
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("it did not finish in %s", buildTimeout)
	case errors.Is(err, exec.ErrWaitDelay):
		return nil
	}
	return err
}

// runFromCheckout points a local component's relative paths into the checkout.
func (p *Product) runFromCheckout(r Revision, name string) error {
	c, at, used := r.Loaded.Scenario.Components[name], "components."+name, false
	program := slices.Concat(c.Entrypoint, c.Command, c.Client, []string{""})[0]
	for key, words := range map[string][]string{"entrypoint": c.Entrypoint, "command": c.Command, "client": c.Client} {
		for i, word := range words {
			used = used || strings.Contains(word, checkoutEnv)
			if !strings.Contains(word, "/") || !filepath.IsLocal(word) {
				continue
			}
			path := filepath.Join(p.Checkout, word)
			if _, err := os.Stat(path); err == nil {
				used = true
				p.set(fmt.Sprintf("%s.%s.%d", at, key, i), path)
			} else if word == program && !strings.Contains(word, "{{") {
				// The engine would fall back on a file of that name in the user's own checkout.
				return fmt.Errorf("the build of the %s made no %s, which %s runs; paths are relative to the repository's root", r.Name, word, name)
			}
		}
	}
	if !used {
		return fmt.Errorf("%s runs nothing that its build made, so every revision would be the same; "+
			"name the product in %s.command by a path from the repository's root, such as ./bin/server", name, at)
	}
	p.set(at+".env."+checkoutEnv, p.Checkout)
	return nil
}

// set adds a setting, escaped so that no part of it reads as a variable.
func (p *Product) set(path, value string) {
	p.Settings = append(p.Settings, path+"="+strings.ReplaceAll(value, "${", "$${"))
}

func lastLines(log string) string {
	data, _ := os.ReadFile(log) // if it cannot be read, the error is shown without it
	lines := termtext.Lines(strings.TrimSpace(string(data[max(0, len(data)-4000):])))
	if len(data) == 0 {
		return ""
	}
	return "\nlast lines of " + log + "\n  | " + strings.Join(lines[max(0, len(lines)-shownLines):], "\n  | ")
}

// Remove deletes the checkouts, and the images of the revisions, if there are any.
func (w Workspace) Remove(ctx context.Context, revisions ...Revision) {
	err := engine.RemoveTree(w.scratch())
	if builder, ok := w.Engine.(engine.Builder); ok {
		for _, r := range revisions {
			for _, name := range r.Components {
				err = errors.Join(err, builder.RemoveImage(context.WithoutCancel(ctx), w.imageOf(r, name)))
			}
		}
	}
	if err != nil {
		w.Say("warning: not all that was built could be removed: %v", err)
	}
}
