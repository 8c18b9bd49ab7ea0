//go:build linux

// Command bench-latency is the program behind scripts/bench-latency.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/scripts/internal/contest"
)

const (
	lagTarget, shareTarget   = 25e-6, 0.15
	latencyTarget, cpuTarget = 1.1, 1.0
	targetRate               = 5000 // at which the last two hold
	size                     = 128
	warmUp                   = time.Second
)

type bench struct {
	perfrun, scratch string
	flags            []string
	rounds           int
	duration         time.Duration
	server           *contest.NATS
}

// figures are one run's medians, and its clients' CPU time a message, in seconds.
type figures struct{ latency, lag, cpu float64 }

func main() {
	var b bench
	rates := flag.String("rates", "100,1000,5000,20000", "messages a second")
	flag.IntVar(&b.rounds, "rounds", 5, "runs of each client at each rate; medians are shown")
	flag.DurationVar(&b.duration, "duration", 4*time.Second, "the measured time of a run")
	flag.StringVar(&b.perfrun, "perfrun", "", "an executable to measure, in place of this checkout")
	flag.Parse()
	b.flags = flag.Args()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx, strings.Split(*rates, ","))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench-latency:", err)
		os.Exit(1)
	}
}

func (b bench) run(ctx context.Context, rates []string) (err error) {
	if b.scratch, err = os.MkdirTemp("", "bench-latency"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.scratch) }()
	if b.perfrun == "" {
		b.perfrun = filepath.Join(b.scratch, "perfrun")
		if err := contest.Run("go", "build", "-o", b.perfrun, "./cmd/perfrun"); err != nil {
			return err
		}
	}
	if b.server, err = contest.StartNATS(ctx, b.perfrun, b.scratch); err != nil {
		return err
	}
	defer b.server.Stop()

	var verdicts contest.Verdicts
	fmt.Printf("Medians of %d runs in µs (least to greatest)\n%-7s %-8s %-20s %-20s %s\n", b.rounds, "Rate", "Client", "Latency p50", "Lag p50", "CPU a message")
	for _, text := range rates {
		rate, err := strconv.Atoi(text)
		if err != nil || rate < 1 || b.rounds < 1 || b.duration < time.Second {
			return fmt.Errorf("each rate (here %q) and -rounds are whole numbers from 1, and -duration is at least 1s", text)
		}
		if err := b.compare(ctx, rate, &verdicts); err != nil {
			return err
		}
	}
	return verdicts.Print()
}

func (b bench) compare(ctx context.Context, rate int, verdicts *contest.Verdicts) error {
	type client func(context.Context, int) (figures, error)
	runs, err := contest.Alternate(0, b.rounds, []client{b.runPerfrun, b.runLean}, func(run client) (figures, error) {
		ctx, cancel := context.WithTimeout(ctx, b.duration+time.Minute)
		defer cancel()
		return run(ctx, rate)
	})
	if err != nil {
		return err
	}
	own, lean := summarise(rate, "perfrun", runs[0]), summarise(rate, "lean", runs[1])
	verdicts.Judge(own.lag < lagTarget && own.lag < shareTarget*own.latency, "%d/s: lag %.0f µs, %.0f%% of latency (target under %.0f µs and %.0f%%)",
		rate, own.lag*1e6, 100*own.lag/own.latency, lagTarget*1e6, 100*shareTarget)
	if rate == targetRate {
		verdicts.Judge(own.latency <= latencyTarget*lean.latency, "%d/s: %.2f times the lean client's latency (target at most %.1f)", rate, own.latency/lean.latency, latencyTarget)
		verdicts.Judge(own.cpu <= cpuTarget*lean.cpu, "%d/s: %.2f times its CPU a message (target at most %.1f)", rate, own.cpu/lean.cpu, cpuTarget)
	}
	return nil
}

// summarise prints one client's row, and returns its medians.
func summarise(rate int, client string, runs []figures) (medians figures) {
	column := func(median *float64, of func(figures) float64) string {
		var least, greatest float64
		least, *median, greatest = contest.Spread(runs, of)
		return fmt.Sprintf("%.0f (%.0f to %.0f)", *median*1e6, least*1e6, greatest*1e6)
	}
	fmt.Printf("%-7d %-8s %-20s %-20s %s\n", rate, client, column(&medians.latency, func(f figures) float64 { return f.latency }),
		column(&medians.lag, func(f figures) float64 { return f.lag }), column(&medians.cpu, func(f figures) float64 { return f.cpu }))
	return medians
}

// runPerfrun runs one gateway and one consumer, with every check on.
func (b bench) runPerfrun(ctx context.Context, rate int) (figures, error) {
	dir, scenario := filepath.Join(b.scratch, "run"), filepath.Join(b.scratch, "bench-latency.yaml")
	text := fmt.Appendf(nil, "workload: {driver: nats, url: %q, nats: {storage: memory}, rate: %d, warmup: %v, duration: %v, payload: %dB, devices: 10000}\n",
		b.server.URL, rate, warmUp, b.duration, size)
	if err := os.WriteFile(scenario, text, 0o644); err != nil {
		return figures{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	cmd := contest.Command(ctx, append([]string{b.perfrun, "run", scenario, "--engine", "local", "--output", dir}, b.flags...)...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return figures{}, fmt.Errorf("perfrun: %w\n%s", err, out)
	}
	r, err := result.Read(dir)
	if err != nil {
		return figures{}, err
	}
	m := r.Metrics
	if _, paced := m["lag.p50"]; !paced || m["latency.p50"] <= 0 || m["cpu.perMessage.gateways"] <= 0 {
		return figures{}, fmt.Errorf("perfrun gave no lag, latency or CPU time at %d a second: raise -duration", rate)
	}
	return figures{m["latency.p50"], m["lag.p50"], m["cpu.perMessage.gateways"] + m["cpu.perMessage.applications"]}, nil
}
