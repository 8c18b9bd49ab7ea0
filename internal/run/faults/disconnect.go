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

// Apply has a network helper drop every packet, which on some engines is all there is to do.
// On the others, it keeps packets from passing unimpaired when the interface comes back.
func (d *disconnect) Apply(ctx context.Context, t Target) error {
	return regardless(ctx, func(ctx context.Context) (err error) {
		if t.Network.Has(t.Name) {
			err = t.Network.Isolate(ctx, t.Name, true)
		}
		if own, ok := t.Instance.(engine.Disconnecter); ok && err == nil {
			err = own.Disconnect(ctx)
		}
		return err
	})
}

func (d *disconnect) Undo(ctx context.Context, t Target) error {
	return regardless(ctx, func(ctx context.Context) (err error) {
		if own, ok := t.Instance.(engine.Disconnecter); ok {
			err = own.Reconnect(ctx)
		}
		if t.Network.Has(t.Name) && err == nil {
			err = t.Network.Isolate(ctx, t.Name, false)
		}
		return err
	})
}

func lacksDisconnect(e engine.Info) string {
	if e.CanDisconnect {
		return ""
	}
	return lacksLinks(e)
}
