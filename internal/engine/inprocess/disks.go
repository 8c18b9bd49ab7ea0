package inprocess

import (
	"context"

	"github.com/perfrun/perfrun/internal/engine"
)

// UnusedVolume is the path of a volume that its component never writes to.
const UnusedVolume = "/unused"

// Freeze is Pause.
func (i *Instance) Freeze(ctx context.Context) (final bool, err error) { return true, i.Pause(ctx) }

// ChangeDisks has a broker with a full disk stand still. Its disks are always empty, so a cut is no more than a kill.
func (i *Instance) ChangeDisks(_ context.Context, change engine.DiskChange) (states []engine.DiskState, err error) {
	if len(i.spec.Disks) == 0 {
		return nil, engine.ErrNoDisks
	}
	for _, disk := range i.spec.Disks {
		states = append(states, engine.DiskState{Path: disk.Path, Size: int64(disk.Size), Untouched: disk.Path == UnusedVolume})
	}
	return states, i.scope.change(func() error {
		if change == engine.DiskFill || change == engine.DiskFree {
			i.diskFull = change == engine.DiskFill
		}
		return nil
	})
}
