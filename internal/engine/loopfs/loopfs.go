// Package loopfs puts volumes on ext4 file systems of their own, which can lose power or run full.
//
// Each is a sparse file without a name, behind a loop device that detaches itself when its last user
// has gone. So once the process that made it has ended and it is unmounted, the kernel frees all of it.
//
// go-diskfs formats it, so no mkfs is needed. The few loop calls are made here, because the
// libraries for them attach a file by its name and do not keep the device open, which the guard needs.
package loopfs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/scenario"
)

// Plan says which disks to make, and where.
type Plan struct {
	// Store is the folder whose file system holds their blocks.
	Store string
	// Label marks their loop devices for Sweep. It has at most 63 bytes.
	Label string
	// Volumes lists each before those that lie inside it.
	Volumes []Volume
}

// Volume is a disk, and the folder to mount it on.
type Volume struct {
	scenario.OwnDisk
	MountPoint string
}

// Set is the disks of one instance. Its methods are safe for concurrent use.
type Set struct {
	mu    sync.Mutex
	disks []*disk
}

// New makes and mounts empty disks.
func New(plan Plan) (*Set, error) {
	set := &Set{}
	for _, volume := range plan.Volumes {
		made, err := newDisk(plan.Store, plan.Label, volume)
		if err == nil {
			set.disks = append(set.disks, made)
			err = made.mount()
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("making the disk for %s: %w", volume.Path, err), set.Close())
		}
	}
	return set, nil
}

// Device is the block device of one disk.
type Device struct {
	// Descriptor is where the process that made the disk holds the device open.
	Descriptor int
	// Direct is false if the store has no direct I/O, so that the disk's blocks are cached twice.
	Direct bool
}

// Devices are in the order of the plan's volumes.
func (s *Set) Devices() (devices []Device) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.disks {
		devices = append(devices, Device{Descriptor: int(d.device.Fd()), Direct: d.direct})
	}
	return devices
}

// CachedTwice is what to tell the user of a device that is not Direct.
const CachedTwice = "the file system beneath the run's disks has no direct I/O, so their blocks are cached twice and their speed is not that of a disk"

// Change does the same to every disk.
func (s *Set) Change(ctx context.Context, change engine.DiskChange) ([]engine.DiskState, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	step, known := map[engine.DiskChange]func(*disk) error{
		engine.DiskSync: (*disk).sync, engine.DiskCut: (*disk).cut, engine.DiskFill: (*disk).fill, engine.DiskFree: (*disk).free,
		engine.DiskRemount: func(d *disk) error { return d.remount(ctx) },
	}[change]
	if !known {
		return nil, fmt.Errorf("no such change to a disk: %q", change)
	}
	if change == engine.DiskRemount {
		if err := s.unmount(); err != nil {
			return nil, err
		}
	}
	var states []engine.DiskState
	var errs []error
	for _, d := range s.disks {
		if err := step(d); err != nil {
			errs = append(errs, fmt.Errorf("the disk at %s: %w", d.Path, err))
		}
		states = append(states, engine.DiskState{Path: d.Path, Size: int64(d.Size), Used: d.used, Untouched: d.untouched})
	}
	return states, errors.Join(errs...)
}

func (s *Set) unmount() error {
	for _, d := range slices.Backward(s.disks) {
		if err := d.unmount(); err != nil {
			return fmt.Errorf("unmounting the disk at %s: %w", d.Path, err)
		}
	}
	return nil
}

// Close unmounts the disks, and lets go of their devices.
func (s *Set) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.unmount()
	for _, d := range s.disks {
		err = errors.Join(err, d.device.Close())
	}
	s.disks = nil
	return err
}
