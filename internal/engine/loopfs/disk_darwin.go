package loopfs

import (
	"context"
	"errors"
	"os"
)

// Lacks says what this process needs to make disks.
func Lacks() string {
	return "disk faults need Linux, which macOS has only in Docker; use --engine docker"
}

// Sweep has nothing to find.
func Sweep(string, string) (int, error) { return 0, nil }

type disk struct {
	Volume
	device *os.File
	direct bool
	used   int64

	untouched bool
}

func newDisk(string, string, Volume) (*disk, error) { return nil, errors.New(Lacks()) }

func (*disk) mount() error                  { return errors.ErrUnsupported }
func (*disk) unmount() error                { return errors.ErrUnsupported }
func (*disk) remount(context.Context) error { return errors.ErrUnsupported }
func (*disk) sync() error                   { return errors.ErrUnsupported }
func (*disk) cut() error                    { return errors.ErrUnsupported }
func (*disk) fill() error                   { return errors.ErrUnsupported }
func (*disk) free() error                   { return errors.ErrUnsupported }
