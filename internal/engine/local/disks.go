package local

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/engine/loopfs"
	"github.com/perfrun/perfrun/internal/wait"
)

// diskLabel marks the loop devices of the run that has this folder.
func (f *folder) diskLabel() string {
	return fmt.Sprintf("perfrun-%.16x", sha256.Sum256([]byte(filepath.Base(f.path))))
}

func (i *instance) pathOf(absolute string) string {
	return filepath.Join(i.root, engine.Relative(absolute))
}

func (i *instance) makeDisks() (err error) {
	if len(i.spec.Disks) == 0 {
		return nil
	}
	plan := loopfs.Plan{Store: i.scope.folder.path, Label: i.scope.folder.diskLabel()}
	for _, disk := range i.spec.Disks {
		plan.Volumes = append(plan.Volumes, loopfs.Volume{OwnDisk: disk, MountPoint: i.pathOf(disk.Path)})
	}
	disks, err := loopfs.New(plan)
	if err != nil {
		return err
	}
	i.disks.Store(disks)
	if !disks.Devices()[0].Direct && i.scope.notify != nil {
		i.scope.cachedTwice.Do(func() { i.scope.notify(loopfs.CachedTwice + "; set TMPDIR to a folder on a disk") })
	}
	return nil
}

// Freeze repeats SIGSTOP until every thread has stopped, since one in a system call stops only at its end.
func (i *instance) Freeze(ctx context.Context) (final bool, err error) {
	for settled := []int(nil); ; {
		if err := i.signalAll(syscall.SIGSTOP); err != nil {
			return false, err
		}
		all := listProcesses()
		i.mu.Lock()
		members := i.latest.processes(all)
		i.mu.Unlock()
		// A listing is known to be whole only if all in it had stopped before it was made.
		if slices.Equal(members, settled) {
			return true, nil
		}
		if settled = nil; !slices.ContainsFunc(members, stillRuns) {
			settled = members
		} else if err := wait.Sleep(ctx, time.Millisecond); err != nil {
			return false, fmt.Errorf("freezing %s: %w", i.spec.Name, err)
		}
	}
}

func (i *instance) ChangeDisks(ctx context.Context, change engine.DiskChange) ([]engine.DiskState, error) {
	states, err := i.changeDisks(ctx, change)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", i.spec.Name, err)
	}
	return states, nil
}

func (i *instance) changeDisks(ctx context.Context, change engine.DiskChange) ([]engine.DiskState, error) {
	disks := i.disks.Load()
	if disks == nil {
		return nil, engine.ErrNoDisks
	}
	if change != engine.DiskRemount {
		return disks.Change(ctx, change)
	}
	states, err := disks.Change(ctx, change)
	if err != nil {
		return nil, err
	}
	return states, i.emptyTmpfs(ctx)
}

// emptyTmpfs leaves the folders that stand for tmpfs volumes as they were at the first start.
func (i *instance) emptyTmpfs(ctx context.Context) error {
	root, err := os.OpenRoot(i.root)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for path, volume := range i.spec.Volumes {
		if volume.Type != "tmpfs" {
			continue
		}
		if err := root.RemoveAll(engine.Relative(path)); err != nil {
			return err
		}
	}
	if err := i.makeVolumes(); err != nil {
		return err
	}
	return i.CopyIn(ctx, i.spec.TmpfsFiles())
}
