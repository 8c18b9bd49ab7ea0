// Command bench-overhead is the program behind scripts/bench-overhead.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/scripts/internal/contest"
)

const timeout = 10 * time.Minute // for one command

type bench struct {
	perfrun, scratch string
	rounds           int
	verdicts         contest.Verdicts
}

func main() {
	var b bench
	flag.IntVar(&b.rounds, "rounds", 5, "runs of each kind; medians are shown")
	flag.Parse()
	parts := flag.Args()
	if len(parts) == 0 {
		parts = []string{"local", "docker", "jvm", "build"}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx, parts)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench-overhead:", err)
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context, parts []string) (err error) {
	measure := map[string]func(context.Context) error{
		"local":  func(ctx context.Context) error { return b.quickstart(ctx, "local", 0.5) },
		"docker": func(ctx context.Context) error { return b.quickstart(ctx, "docker", 2) },
		"jvm":    b.jvm,
		"build":  b.build,
	}
	for _, part := range parts {
		if measure[part] == nil || b.rounds < 1 {
			return fmt.Errorf("each part (here %q) is local, docker, jvm or build, and -rounds is at least 1", part)
		}
	}
	if b.scratch, err = os.MkdirTemp("", "bench-overhead"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.scratch) }()
	b.perfrun = filepath.Join(b.scratch, "perfrun")
	if err := contest.Run("env", "CGO_ENABLED=0", "go", "build", "-o", b.perfrun, "./cmd/perfrun"); err != nil {
		return err
	}
	for _, part := range parts {
		if err := measure[part](ctx); err != nil {
			return fmt.Errorf("%s: %w", part, err)
		}
	}
	return b.verdicts.Print()
}

// timeRun runs a command that takes perfrun run's flags, and returns its result and its wall time in seconds.
func (b *bench) timeRun(ctx context.Context, command ...string) (*result.Result, float64, error) {
	dir, err := os.MkdirTemp(b.scratch, "run")
	if err != nil {
		return nil, 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	start := time.Now()
	out, err := contest.Command(ctx, append(command, "--output", dir)...).CombinedOutput()
	wall := time.Since(start).Seconds()
	if err != nil {
		return nil, 0, fmt.Errorf("%v: %w\n%s", command, err, out)
	}
	r, err := result.Read(dir)
	return r, wall, err
}

// quickstart's peer is its own load: the overhead is what the command takes beyond that.
func (b *bench) quickstart(ctx context.Context, engine string, target float64) error {
	// The first run makes the agent's image.
	runs, err := contest.Alternate(1, b.rounds, []string{engine}, func(engine string) (float64, error) {
		r, wall, err := b.timeRun(ctx, b.perfrun, "run", "quickstart", "--engine", engine)
		if err != nil {
			return 0, err
		}
		return wall - (r.Workload.Warmup + r.Workload.Duration).Std().Seconds(), nil
	})
	if err != nil {
		return err
	}
	least, median, greatest := contest.Spread(runs[0], func(seconds float64) float64 { return seconds })
	b.verdicts.Judge(median <= target, "%s: a run takes %.2f s (%.2f to %.2f) beyond its load (target %v s)", engine, median, least, greatest, target)
	return nil
}
