package main

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/perfrun/perfrun/scripts/internal/contest"
)

const samplerTarget = 0.005 // of a core

// The ways to watch a JVM. The first is the peer of the others, and the last shows what chance alone does.
var ways = []struct{ name, setting string }{
	{"bare", "components.broker.memory.kernelOnly=true"},
	{"memory sampler", "components.broker.memory.kernelOnly=false"},
	{"profiled", "components.broker.profiling={}"},
	{"bare again", "components.broker.memory.kernelOnly=true"},
}

// jvm measures the sampler on an idle JVM, since under load its cost is lost in the noise, and then all ways on Kafka.
func (b *bench) jvm(ctx context.Context) error {
	idle, _, err := b.timeRun(ctx, b.perfrun, "run", "scripts/bench-overhead.d/idle.yaml", "--engine", "docker")
	if err != nil {
		return err
	}
	bare, sampled := idle.Metrics["cpu.cores.bare"], idle.Metrics["cpu.cores.sampled"]
	if bare <= 0 || sampled <= 0 {
		return errors.New("the engine gave no CPU time for the idle JVMs")
	}
	b.verdicts.Judge(sampled-bare < samplerTarget, "jvm: the memory sampler takes %.2f%% of a core (target under %.1f%%)", 100*(sampled-bare), 100*samplerTarget)

	rounds := make([][]float64, b.rounds)
	for i := range rounds {
		if rounds[i], err = b.kafkaCores(ctx); err != nil {
			return err
		}
	}
	fmt.Printf("\nKafka at 500 messages a second; medians of %d rounds (least to greatest)\n", b.rounds)
	for i, way := range ways {
		least, median, greatest := contest.Spread(rounds, func(cores []float64) float64 { return 100 * (cores[i]/cores[0] - 1) })
		fmt.Printf("%-16s %.3f cores, %+.1f%% (%+.1f to %+.1f)\n", way.name, contest.Median(rounds, func(cores []float64) float64 { return cores[i] }), median, least, greatest)
	}
	return nil
}

// kafkaCores runs one broker in each way at once, so that the machine's noise falls on all alike.
func (b *bench) kafkaCores(ctx context.Context) ([]float64, error) {
	cores := make([]float64, len(ways))
	all, ctx := errgroup.WithContext(ctx)
	for i, way := range ways {
		all.Go(func() error {
			r, _, err := b.timeRun(ctx, b.perfrun, "run", "scripts/bench-overhead.d/kafka.yaml", "--engine", "docker", "--set", way.setting)
			if err != nil {
				return err
			}
			if cores[i] = r.Metrics["cpu.cores.broker"]; cores[i] <= 0 {
				return errors.New("the engine gave no CPU time for the broker")
			}
			return nil
		})
	}
	return cores, all.Wait()
}
