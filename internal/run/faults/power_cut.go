package faults

import (
	"context"
	"fmt"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/scenario"
)

type powerCut struct {
	Targets []string `json:"powerCut" doc:"Kill these components or replicas at one instant, and drop what they had not synced to their volumes"`
	restarting
}

func (p *powerCut) Occupies() scenario.Occupation {
	return onDisks(p.Targets, scenario.Occupation{Part: scenario.Process, Together: true, Down: true, For: p.downtime(), Forever: p.RestartAfter == nil})
}

func (p *powerCut) Validate(c Check) { checkDisks(c, p.Targets) }

func (p *powerCut) Apply(ctx context.Context, t Target) error {
	var cuts []*engine.PowerCut
	for _, replica := range t.Replicas {
		kill := func(ctx context.Context) error { return replica.End(ctx, syscall.SIGKILL) }
		cuts = append(cuts, &engine.PowerCut{Instance: replica.Instance.(engine.DiskOwner), Kill: kill})
	}
	err := regardless(ctx, func(ctx context.Context) error { return engine.CutPower(ctx, cuts) })
	var all []engine.DiskState
	for n, cut := range cuts {
		all = append(all, cut.Before...)
		for disk, after := range cut.After {
			t.Note(fmt.Sprintf("%s had %s in %s at the cut, and %s afterwards.", t.Replicas[n].Name, bytesText(cut.Before[disk].Used), after.Path, bytesText(after.Used)))
		}
	}
	noteUntouched(t, t.Replicas[0].Name, all)
	return err
}

// Undo starts them all at once, since one may not be ready without another.
func (p *powerCut) Undo(ctx context.Context, t Target) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var all errgroup.Group
	for _, replica := range t.Replicas {
		all.Go(func() error { return replica.Start(ctx) })
	}
	return all.Wait()
}
