package faults

import (
	"context"
	"errors"
	"fmt"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/scenario"
)

type fillDisk struct {
	Targets []string `json:"fillDisk" doc:"Leave no room on the disk volumes of these components or replicas"`
	lasting
}

func (f *fillDisk) Occupies() scenario.Occupation {
	return onDisks(f.Targets, scenario.Occupation{Part: scenario.Disk, For: f.For})
}

func (f *fillDisk) Validate(c Check) {
	f.lasting.Validate(c)
	checkDisks(c, f.Targets)
}

func (f *fillDisk) Apply(ctx context.Context, t Target) error {
	return regardless(ctx, func(ctx context.Context) error {
		disks, err := t.Instance.(engine.DiskOwner).ChangeDisks(ctx, engine.DiskFill)
		if err != nil {
			return errors.Join(err, f.Undo(ctx, t)) // another of its disks may be full
		}
		for _, disk := range disks {
			t.Note(fmt.Sprintf("%s had used %s of the %s in %s, and a test write there then gave ENOSPC.", t.Name, bytesText(disk.Used), bytesText(disk.Size), disk.Path))
		}
		return nil
	})
}

func (f *fillDisk) Undo(ctx context.Context, t Target) error {
	return regardless(ctx, func(ctx context.Context) error {
		disks, err := t.Instance.(engine.DiskOwner).ChangeDisks(ctx, engine.DiskFree)
		noteUntouched(t, t.Name, disks)
		return err
	})
}
