package ab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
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
)

// The variables that a build's command gets. A local component gets checkoutEnv too.
const (
	imageEnv    = "PERFRUN_IMAGE"
	checkoutEnv = "PERFRUN_CHECKOUT"
)

const (
	buildDeadline = 2 * time.Hour
	buildLogs     = "builds"
	shownLines    = 20
)

// Worktrees and images are named after the experiment, so that resuming it removes what a killed process left.
func (e *experiment) scratch() string { return filepath.Join(os.TempDir(), "perfrun-ab-"+e.id) }

func (e *experiment) imageOf(s *side, component string) string {
	return fmt.Sprintf("perfrun-ab-%s:%s-%s", e.id, s.role, component)
}

// build checks out a side's revision, builds its components, and points its runs at them.
func (e *experiment) build(ctx context.Context, s *side) error {
	// Paths of one length, since the size of a program's environment can shift its speed.
	checkout := filepath.Join(e.scratch(), s.role[:4])
	if err := e.repo.checkOut(ctx, s.commit, checkout); err != nil {
		return fmt.Errorf("cannot check out the %s: %w", s.role, err)
	}
	s.launch.Checkout = checkout
	for _, name := range s.toBuild {
		e.say("building %s of the %s at %.12s", name, s.role, s.commit)
		log := filepath.Join(e.dir, buildLogs, s.role+"-"+name+".log")
		if err := e.buildInto(ctx, s, name, log); err != nil {
			return fmt.Errorf("cannot build %s of the %s: %s%s", name, s.role, s.loaded.Mask(err.Error()), lastLines(log))
		}
		if e.engine.Info().Isolated {
			s.use("components."+name+".image", e.imageOf(s, name))
		} else if err := s.runFromCheckout(name); err != nil {
			return exit.Input(err)
		}
	}
	return nil
}

func (e *experiment) buildInto(ctx context.Context, s *side, name, logPath string) (err error) {
	if err := os.MkdirAll(filepath.Dir(logPath), 0o755); err != nil {
		return err
	}
	file, err := os.Create(logPath)
	if err != nil {
		return err
	}
	log := s.loaded.MaskWriter(file)
	defer func() { err = errors.Join(err, log.Close(), file.Close()) }()
	ctx, cancel := context.WithTimeout(ctx, buildDeadline)
	defer cancel()

	build, image := s.component(name).Build, e.imageOf(s, name)
	dir := filepath.Join(s.launch.Checkout, build.Context)
	if _, err := os.Stat(dir); err != nil {
		return fmt.Errorf("its revision has no folder %s; build.context is relative to the repository's root", build.Context)
	}
	builder, makesImage := e.engine.(engine.Builder)
	if build.Dockerfile != "" {
		dockerfile, err := os.ReadFile(filepath.Join(s.launch.Checkout, build.Dockerfile))
		if err != nil {
			return fmt.Errorf("its revision has no file %s; build.dockerfile is relative to the repository's root", build.Dockerfile)
		}
		_, err = builder.Build(ctx, engine.BuildSpec{Tag: image, Dir: dir, Dockerfile: dockerfile, Log: log})
		return err
	}

	env := []string{checkoutEnv + "=" + s.launch.Checkout, "PWD=" + dir}
	if makesImage {
		env = append(env, imageEnv+"="+image)
	}
	if err := runCommand(ctx, build.Command, dir, env, log); err != nil {
		return err
	}
	if images, ok := e.engine.(describer); ok {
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
		return fmt.Errorf("it did not finish in %s", buildDeadline)
	case errors.Is(err, exec.ErrWaitDelay):
		return nil
	}
	return err
}

// runFromCheckout points a local component's relative paths into the side's checkout.
func (s *side) runFromCheckout(name string) error {
	c, at, used := s.component(name), "components."+name, false
	program := slices.Concat(c.Entrypoint, c.Command, c.Client, []string{""})[0]
	for key, words := range map[string][]string{"entrypoint": c.Entrypoint, "command": c.Command, "client": c.Client} {
		for i, word := range words {
			used = used || strings.Contains(word, checkoutEnv)
			if !strings.Contains(word, "/") || !filepath.IsLocal(word) {
				continue
			}
			path := filepath.Join(s.launch.Checkout, word)
			if _, err := os.Stat(path); err == nil {
				used = true
				s.use(fmt.Sprintf("%s.%s.%d", at, key, i), path)
			} else if word == program && !strings.Contains(word, "{{") {
				// The engine would fall back on a file of that name in the user's own checkout.
				return fmt.Errorf("the build of the %s made no %s, which %s runs; paths are relative to the repository's root", s.role, word, name)
			}
		}
	}
	if !used {
		return fmt.Errorf("%s runs nothing that its build made, so every revision would be the same; "+
			"name the product in %s.command by a path from the repository's root, such as ./bin/server", name, at)
	}
	s.use(at+".env."+checkoutEnv, s.launch.Checkout)
	return nil
}

// use records a product, escaped so that no part of it reads as a variable.
func (s *side) use(path, value string) {
	s.products = append(s.products, path+"="+strings.ReplaceAll(value, "${", "$${"))
}

func lastLines(log string) string {
	data, _ := os.ReadFile(log) // without it, the cause stands alone
	lines := termtext.Lines(strings.TrimSpace(string(data[max(0, len(data)-4000):])))
	if len(data) == 0 {
		return ""
	}
	return "\nlast lines of " + log + "\n  | " + strings.Join(lines[max(0, len(lines)-shownLines):], "\n  | ")
}

// removeBuilds removes the experiment's worktrees and images, if there are any.
func (e *experiment) removeBuilds(ctx context.Context) {
	// Some build tools leave folders that cannot be written to.
	_ = filepath.WalkDir(e.scratch(), func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	err := os.RemoveAll(e.scratch())
	if builder, ok := e.engine.(engine.Builder); ok {
		for _, s := range e.sides {
			for _, name := range s.toBuild {
				err = errors.Join(err, builder.RemoveImage(context.WithoutCancel(ctx), e.imageOf(s, name)))
			}
		}
	}
	if err != nil {
		e.say("warning: not all that was built could be removed: %v", err)
	}
}
