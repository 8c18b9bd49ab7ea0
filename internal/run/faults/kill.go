package faults

import (
	"context"
	"syscall"
	"time"

	"github.com/perfrun/perfrun/internal/scenario"
)

// stopGrace is how long a replica has to exit after SIGTERM.
const stopGrace = 30 * time.Second

type kill struct {
	Target string `json:"kill" doc:"SIGKILL this component, or one replica as NAME-2"`
	ending
}

func (k *kill) Occupies() scenario.Occupation { return k.occupy(k.Target) }

func (k *kill) Apply(ctx context.Context, t Target) error { return t.End(ctx, syscall.SIGKILL) }

type stop struct {
	Target string `json:"stop" doc:"SIGTERM this component or replica"`
	ending
}

func (s *stop) Occupies() scenario.Occupation { return s.occupy(s.Target) }

func (s *stop) Apply(ctx context.Context, t Target) error {
	ctx, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
	return t.End(ctx, syscall.SIGTERM)
}

// ending is what kill and stop share.
type ending struct{ restarting }

func (e ending) occupy(target string) scenario.Occupation {
	return scenario.Occupation{Target: target, Part: scenario.Process, Down: true, For: e.downtime(), Forever: e.RestartAfter == nil}
}

func (ending) Validate(Check) {}

func (ending) Undo(ctx context.Context, t Target) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return t.Start(ctx)
}
