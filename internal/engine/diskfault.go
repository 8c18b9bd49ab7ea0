package engine

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
)

// DiskHelperArgument, as perfrun's only argument, makes it serve one container's disks.
const DiskHelperArgument = "--perfrun-disks"

// DiskChange is something that is done to all of an instance's Spec.Disks.
type DiskChange string

// The changes.
const (
	// DiskSync makes what they hold durable.
	DiskSync DiskChange = "sync"
	// DiskCut drops what was not synced. Until DiskRemount, every access fails.
	DiskCut DiskChange = "cut"
	// DiskRemount brings them back as a boot would, and empties the tmpfs volumes. The instance must have exited.
	DiskRemount DiskChange = "remount"
	// DiskFill leaves no room on them until DiskFree, whatever happens meanwhile.
	DiskFill DiskChange = "fill"
	DiskFree DiskChange = "free"
)

// DiskState is one disk after a change. After DiskCut, it is the disk as it was at the cut.
type DiskState struct {
	Path       string // of the volume
	Size, Used int64
	// Untouched says that no file on it has changed since DiskSync.
	Untouched bool
}

// DiskOwner is an instance with Spec.Disks, on an engine that CanFailDisks.
type DiskOwner interface {
	// Freeze returns when none of its processes runs. Final says that SIGKILL will end them before any runs again.
	Freeze(ctx context.Context) (final bool, err error)
	ChangeDisks(ctx context.Context, change DiskChange) ([]DiskState, error)
}

// ErrNoDisks is what ChangeDisks gives without Spec.Disks.
var ErrNoDisks = errors.New("it has no disk of its own")

// DisksLack says what an engine needs for disk faults, and is empty if that is nothing.
func (i Info) DisksLack() string {
	if i.CanFailDisks {
		return ""
	}
	return cmp.Or(i.LacksForDisks, "disk faults need a device for each volume, which it cannot give; use --engine docker")
}

// TmpfsFiles are those of its files that a power cut takes with the tmpfs volumes, and that are then put back.
func (s Spec) TmpfsFiles() (files []File) {
	for _, file := range s.Files {
		for path, volume := range s.Volumes {
			if volume.Type == "tmpfs" && strings.HasPrefix(file.Path, path+"/") {
				files = append(files, file)
				break
			}
		}
	}
	return files
}

// PowerCut is an instance that is to lose power, and afterwards what came of that.
type PowerCut struct {
	Instance DiskOwner
	// Kill sends it SIGKILL and waits for its exit.
	Kill func(context.Context) error

	Before, After []DiskState

	final bool
}

// CutPower ends instances at one instant, and leaves on their disks only what was durable. No process
// runs between the cut of its disk and its death, so none sees an error or answers for a disk that is gone.
// All are killed even if a step fails, since a frozen one would hang the run.
func CutPower(ctx context.Context, cuts []*PowerCut) error {
	each := func(step func(*PowerCut) error) error {
		errs := make([]error, len(cuts))
		var all sync.WaitGroup
		for n, cut := range cuts {
			all.Go(func() { errs[n] = step(cut) })
		}
		all.Wait()
		return errors.Join(errs...)
	}
	frozen := each(func(c *PowerCut) (err error) {
		c.final, err = c.Instance.Freeze(ctx)
		return err
	})
	if frozen != nil {
		return errors.Join(frozen, each(func(c *PowerCut) error { return c.Kill(ctx) }))
	}
	return each(func(c *PowerCut) error { return c.finish(ctx) })
}

func (c *PowerCut) finish(ctx context.Context) (err error) {
	if c.final {
		c.Before, err = c.Instance.ChangeDisks(ctx, DiskCut)
	}
	if killed := c.Kill(ctx); killed != nil {
		return errors.Join(err, killed)
	}
	// One that might wake for a moment has to die first. That syncs nothing, as its disks stay mounted.
	if !c.final {
		c.Before, err = c.Instance.ChangeDisks(ctx, DiskCut)
	}
	if err == nil {
		c.After, err = c.Instance.ChangeDisks(ctx, DiskRemount)
	}
	return err
}
