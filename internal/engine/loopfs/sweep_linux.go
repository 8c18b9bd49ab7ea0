package loopfs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// Sweep unmounts the disks with this label that a dead process left under a folder, and counts
// them. Any other mount there stays and is an error, since deleting the folder would reach into it.
func Sweep(folder, label string) (swept int, err error) {
	if folder, err = filepath.EvalSymlinks(folder); err != nil {
		return 0, nil // what is not there has no mounts
	}
	mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(folder))
	if err != nil {
		return 0, nil // without /proc, no disk was made
	}
	slices.SortStableFunc(mounts, func(a, b *mountinfo.Info) int { return strings.Compare(a.Mountpoint, b.Mountpoint) })
	for _, mount := range slices.Backward(mounts) {
		if err := unmountLabelled(mount, label); err != nil {
			return swept, fmt.Errorf("%s is left mounted: %w; unmount it, and run `perfrun clean`", mount.Mountpoint, err)
		}
		swept++
	}
	return swept, nil
}

func unmountLabelled(mount *mountinfo.Info, label string) error {
	if mount.Major != loopMajor || !strings.HasPrefix(mount.Source, "/dev/loop") {
		return errNotOurs
	}
	device, err := os.Open(mount.Source)
	if err != nil {
		return err
	}
	defer func() { _ = device.Close() }()
	status, err := unix.IoctlLoopGetStatus64(int(device.Fd()))
	if err != nil || unix.ByteSliceToString(status.File_name[:]) != label {
		return errors.Join(errNotOurs, err)
	}
	left := &disk{Volume: Volume{MountPoint: mount.Mountpoint}, name: mount.Source, device: device, backing: fileID{status.Device, status.Inode}, mounted: true}
	return left.unmount()
}
