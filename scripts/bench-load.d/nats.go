package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/perfrun/perfrun/internal/wait"
	"github.com/perfrun/perfrun/scripts/internal/contest"
)

const (
	natsVersion = "v0.5.0"
	natsStream  = "benchstream" // the tool's default
)

// natsPeer is perfrun's built-in server on loopback, and nats bench.
type natsPeer struct {
	bench
	*contest.NATS
	tool    string
	startUp float64 // the tool's CPU seconds for a single message
}

func startNATS(ctx context.Context, b bench) (peer, error) {
	p := &natsPeer{bench: b, tool: b.path("natscli-" + natsVersion + "/nats")}
	if _, err := os.Stat(p.tool); err != nil {
		if err := contest.Run("env", "GOBIN="+filepath.Dir(p.tool), "go", "install", "github.com/nats-io/natscli/nats@"+natsVersion); err != nil {
			return nil, err
		}
	}
	var err error
	if p.NATS, err = contest.StartNATS(ctx, b.path("perfrun"), b.scratch); err != nil {
		return nil, err
	}
	if p.startUp, err = p.create(ctx); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *natsPeer) close() { p.Stop() }

func (p *natsPeer) enter() []string { return nil }

func (p *natsPeer) workload() []string {
	return []string{"driver=nats", "url=" + p.URL, "nats.storage=memory", "nats.prefetch=" + strconv.Itoa(p.window)}
}

func (p *natsPeer) args(messages int, action ...string) []string {
	return slices.Concat([]string{p.tool, "--no-context", "--server", p.URL, "--timeout", "1m", "bench", "js"}, action,
		[]string{"--no-progress", "--msgs", strconv.Itoa(messages), "--size", strconv.Itoa(p.size), "--batch", strconv.Itoa(p.window)})
}

// create has the tool make its stream its own way, which takes a message.
func (p *natsPeer) create(ctx context.Context) (cpu float64, err error) {
	room := strconv.Itoa(p.messages*(p.size+64) + 1<<20)
	return spend(ctx, p.args(1, "pub", "async", "bench", "--create", "--storage", "memory", "--maxbytes", room)...)
}

// side runs the tool. The time is the tool's own, and the CPU time is less its start-up.
func (p *natsPeer) side(ctx context.Context, action ...string) (cost, error) {
	report := filepath.Join(p.scratch, action[0]+".csv")
	_ = os.Remove(report)
	cpu, err := spend(ctx, append(p.args(p.messages, action...), "--csv", report)...)
	if err != nil {
		return cost{}, err
	}
	file, err := os.Open(report)
	if err != nil {
		return cost{}, err
	}
	defer func() { _ = file.Close() }()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil || len(rows) != 2 || slices.Index(rows[0], "DurationSecs") < 0 {
		return cost{}, fmt.Errorf("nats bench reported no single duration: %v %v", rows, err)
	}
	wall, err := strconv.ParseFloat(rows[1][slices.Index(rows[0], "DurationSecs")], 64)
	return cost{wall: wall, cpu: cpu - p.startUp}, err
}

func (p *natsPeer) deliver(ctx context.Context, atOnce bool) (cost, error) {
	stream, err := p.emptyStream(ctx)
	if err != nil {
		return cost{}, err
	}
	// What the stream holds would weigh on the server during the next run.
	defer func() { _ = p.JetStream.DeleteStream(ctx, natsStream) }()

	var published, consumed cost
	tools := sides{
		publish: func(ctx context.Context) (err error) {
			published, err = p.side(ctx, "pub", "async", "bench")
			return err
		},
		consume: func(ctx context.Context) (err error) {
			consumed, err = p.side(ctx, "consume", "--acks", "all")
			return err
		},
		awaitConsumer: func(ctx context.Context) error {
			for !isPulled(ctx, stream) && wait.Sleep(ctx, 20*time.Millisecond) == nil {
			}
			return ctx.Err()
		},
	}
	if err := tools.run(ctx, atOnce); err != nil {
		return cost{}, err
	}
	total := cost{wall: published.wall + consumed.wall, cpu: published.cpu + consumed.cpu}
	if atOnce { // the consumer was waiting, and times from its first message to its last
		total.wall = max(published.wall, consumed.wall)
	}
	return total, nil
}

func (p *natsPeer) emptyStream(ctx context.Context) (jetstream.Stream, error) {
	if _, err := p.create(ctx); err != nil {
		return nil, err
	}
	stream, err := p.JetStream.Stream(ctx, natsStream)
	if err != nil {
		return nil, err
	}
	return stream, stream.Purge(ctx)
}

func isPulled(ctx context.Context, stream jetstream.Stream) (waiting bool) {
	for consumer := range stream.ListConsumers(ctx).Info() {
		waiting = waiting || consumer.NumWaiting > 0
	}
	return waiting
}
