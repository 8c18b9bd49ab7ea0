package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/scripts/internal/contest"
)

// spend runs a command, and returns the CPU seconds of it and its children.
func spend(ctx context.Context, args ...string) (float64, error) {
	cmd := contest.Command(ctx, args...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%v: %w\n%s", args, err, out)
	}
	return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), nil
}

// perfrun runs one gateway and one consumer, with every check on, and leaves the run in the cache.
func (b bench) perfrun(ctx context.Context, name string, p peer, v variant) (cost, error) {
	dir, scenario := b.path(strings.TrimSuffix("run-"+name+"-"+v.name, "-")), filepath.Join(b.scratch, "bench-load.yaml")
	text := fmt.Appendf(nil, "workload: {rate: max, messages: %d, payload: %dB, inFlight: %d, inFlightBytes: %dB, devices: 10000, drainTimeout: 3m}\n",
		b.messages, b.size, b.window, b.window*b.size)
	if err := os.WriteFile(scenario, text, 0o644); err != nil {
		return cost{}, err
	}
	if err := os.RemoveAll(dir); err != nil {
		return cost{}, err
	}
	args := slices.Concat(p.enter(), []string{b.path("perfrun"), "run", scenario, "--engine", "local", "--output", dir})
	for _, setting := range slices.Concat(p.workload(), v.settings) {
		args = append(args, "--set", "workload."+setting)
	}
	whole, err := spend(ctx, append(args, b.flags...)...)
	if err != nil {
		return cost{}, err
	}

	r, err := result.Read(dir)
	if err != nil {
		return cost{}, err
	}
	rate, sending, receiving := r.Metrics["throughput.delivered"], r.Metrics["cpu.perMessage.gateways"], r.Metrics["cpu.perMessage.applications"]
	if r.Delivery.Received != int64(b.messages) || rate <= 0 || sending <= 0 || receiving <= 0 {
		return cost{}, fmt.Errorf("%d of %d messages arrived, or a figure is missing; see %s", r.Delivery.Received, b.messages, dir)
	}
	return cost{wall: float64(b.messages) / rate, cpu: (sending + receiving) * float64(b.messages), wholeCPU: whole}, nil
}
