package faults

import (
	"context"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/scenario"
)

type disconnect struct {
	Target string `json:"disconnect" doc:"Cut this component or replica off the network"`
	lasting
}

func (d *disconnect) Occupies() scenario.Occupation {
	return scenario.Occupation{Target: d.Target, Part: scenario.Network, For: d.For}
}

func (d *disconnect) Apply(ctx context.Context, t Target) error {
	return regardless(ctx, t.Instance.(engine.Disconnecter).Disconnect)
}

func (d *disconnect) Undo(ctx context.Context, t Target) error {
	return regardless(ctx, t.Instance.(engine.Disconnecter).Reconnect)
}

func lacksDisconnect(e engine.Info) string {
	if e.CanDisconnect {
		return ""
	}
	return "its components have no network of their own; run with --engine docker"
}
