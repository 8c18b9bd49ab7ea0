package network

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"github.com/perfrun/perfrun/internal/agent/wire"
	"github.com/perfrun/perfrun/internal/engine"
)

// keptOutput is how much of a helper's error output explains its end.
const keptOutput = 500

// helper is the process in one replica's network namespace.
type helper struct {
	name    string
	client  *wire.Client
	input   io.Closer
	closing atomic.Bool
	ended   chan struct{}
}

func startHelper(life context.Context, name string, holder engine.NetworkHolder, config Config) *helper {
	helperIn, launcherOut := io.Pipe()
	launcherIn, helperOut := io.Pipe()
	h := &helper{name: name, client: wire.NewClient(launcherIn, launcherOut), input: launcherOut, ended: make(chan struct{})}
	go func() {
		defer close(h.ended)
		var said firstBytes
		code, err := holder.ExecInHelper(life, engine.ExecSpec{Command: []string{config.AgentPath, "agent", "network"}, Stdin: helperIn, Stdout: helperOut, Stderr: &said})
		if err == nil {
			err = errors.New(strings.TrimSpace(fmt.Sprintf("exit code %d %s", code, said)))
		}
		// The end is reported before the pipes close, so that it is the first cause, and not a failed call.
		if !h.closing.Load() {
			config.OnFailure(fmt.Errorf("the network helper of %s ended, so the faults on its links no longer hold: %w", name, err))
		}
		_ = helperOut.Close()
		_ = helperIn.Close()
	}()
	return h
}

func call[Request, Answer any](ctx context.Context, h *helper, method wire.Method[Request, Answer], request Request) (Answer, error) {
	answer, err := method.Call(ctx, h.client, callTimeout, request)
	if err != nil {
		err = fmt.Errorf("the network helper of %s: %w", h.name, err)
	}
	return answer, err
}

type firstBytes []byte

func (f *firstBytes) Write(p []byte) (int, error) {
	*f = append(*f, p[:min(len(p), keptOutput-len(*f))]...)
	return len(p), nil
}
