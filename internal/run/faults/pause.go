package faults

import (
	"context"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/scenario"
)

type pause struct {
	Target string `json:"pause" doc:"Freeze this component or replica"`
	lasting
}

func (p *pause) Occupies() scenario.Occupation {
	return scenario.Occupation{Target: p.Target, Part: scenario.Process, For: p.For}
}

func (p *pause) Apply(ctx context.Context, t Target) error {
	return regardless(ctx, t.Instance.(engine.Pauser).Pause)
}

func (p *pause) Undo(ctx context.Context, t Target) error {
	return regardless(ctx, t.Instance.(engine.Pauser).Resume)
}

func lacksPause(e engine.Info) string {
	if e.CanPause {
		return ""
	}
	return "it cannot freeze a component; run with --engine docker"
}
