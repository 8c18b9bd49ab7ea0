package loopfs

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const loopMajor = 7

var errNotOurs = errors.New("not on the loop device that this run made, so perfrun leaves it alone")

// fileID tells a file from all others for as long as it exists.
type fileID struct{ device, inode uint64 }

// guard passes a descriptor only if it is on this disk's loop device, and that device still has
// this disk's file behind it. A call that harms a file system must use the very descriptor that passed.
func (d *disk) guard(file *os.File) error {
	var on, device unix.Stat_t
	if err := errors.Join(unix.Fstat(int(file.Fd()), &on), unix.Fstat(int(d.device.Fd()), &device)); err != nil {
		return err
	}
	if device.Mode&unix.S_IFMT != unix.S_IFBLK || unix.Major(device.Rdev) != loopMajor || on.Dev != device.Rdev {
		return fmt.Errorf("%s is %w", file.Name(), errNotOurs)
	}
	status, err := unix.IoctlLoopGetStatus64(int(d.device.Fd()))
	if err != nil || (fileID{status.Device, status.Inode}) != d.backing {
		return fmt.Errorf("%s no longer has this run's file behind it, so %s is %w", d.name, file.Name(), errNotOurs)
	}
	return nil
}

// atRoot calls use with the disk's root folder, if that passes the guard.
func (d *disk) atRoot(flags int, use func(root int) error) error {
	root, err := os.OpenFile(d.MountPoint, flags|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if err := d.guard(root); err != nil {
		return err
	}
	return use(int(root.Fd()))
}
