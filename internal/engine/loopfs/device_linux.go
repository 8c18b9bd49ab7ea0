package loopfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/diskfs/go-diskfs/backend/file"
	"github.com/diskfs/go-diskfs/filesystem/ext4"
	"golang.org/x/sys/unix"

	"github.com/perfrun/perfrun/internal/engine"
)

const (
	blockSize = 4096
	// blockGroup is what sizes are rounded up to, since go-diskfs can lay a short last group out wrongly.
	blockGroup = 128 << 20
	// mostFiles bounds the inode tables, which go-diskfs writes out in full.
	mostFiles = 1 << 18
)

// Lacks says what this process needs to make disks, and is empty if that is nothing.
var Lacks = sync.OnceValue(func() string {
	if os.Geteuid() != 0 {
		return "disk faults on the local engine need root; use sudo or --engine docker"
	}
	var system unix.Utsname
	_ = unix.Uname(&system)
	if lacks := KernelLacks(unix.ByteSliceToString(system.Release[:])); lacks != "" {
		return lacks
	}
	if unix.Access(Control, unix.W_OK) != nil {
		return NoLoopDevices
	}
	context, err := unix.Fsopen("ext4", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return fmt.Sprintf("disk faults need to mount ext4 (%v); in a container, add CAP_SYS_ADMIN", err)
	}
	_ = unix.Close(context)
	return ""
})

func newDisk(store, label string, volume Volume) (*disk, error) {
	image, err := os.CreateTemp(store, "."+label+"-") // losetup shows this name
	if err != nil {
		return nil, err
	}
	defer func() { _ = image.Close() }() // the loop device keeps it
	volume.Size = (volume.Size + blockGroup - 1) / blockGroup * blockGroup
	var id unix.Stat_t
	if err := errors.Join(os.Remove(image.Name()), unix.Fstat(int(image.Fd()), &id)); err != nil {
		return nil, err
	}
	if err := format(image, int64(volume.Size)); err != nil {
		return nil, fmt.Errorf("formatting it, with %d MiB free beneath it: %w", engine.FreeDisk(store)>>20, err)
	}
	d := &disk{Volume: volume, backing: fileID{id.Dev, id.Ino}}
	return d, d.attach(image, label)
}

func format(image *os.File, size int64) error {
	if err := image.Truncate(size); err != nil {
		return err
	}
	_, err := ext4.Create(file.New(image, false), size, 0, 0, &ext4.Params{
		VolumeName: "perfrun", SectorsPerBlock: blockSize / 512, InodeRatio: max(size/mostFiles, 16<<10),
		Features: []ext4.FeatureOpt{
			ext4.WithFeatureHasJournal(true), ext4.WithFeatureDirectoryIndices(true), ext4.WithFeatureReservedGDTBlocksForExpansion(false),
		},
	})
	if err != nil {
		return err
	}
	if err := image.Sync(); err != nil {
		return err
	}
	return unix.Fadvise(int(image.Fd()), 0, 0, unix.FADV_DONTNEED)
}

// attach asks for direct I/O, so that blocks are cached once. The device passes each flush on as a sync of the image.
func (d *disk) attach(image *os.File, label string) error {
	control, err := os.OpenFile(Control, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { _ = control.Close() }()
	config := unix.LoopConfig{Fd: uint32(image.Fd()), Size: blockSize, Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR | unix.LO_FLAGS_DIRECT_IO}}
	copy(config.Info.File_name[:unix.LO_NAME_SIZE-1], label)
	// Another process may take the free device first.
	for range 1000 {
		var number int
		if number, err = unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE); err != nil {
			break
		}
		d.name = fmt.Sprintf("loop%d", number)
		if d.device, err = openDevice(d.name, number); err != nil {
			break
		}
		if err = unix.IoctlLoopConfigure(int(d.device.Fd()), &config); err == nil {
			status, err := unix.IoctlLoopGetStatus64(int(d.device.Fd()))
			d.direct = err == nil && status.Flags&unix.LO_FLAGS_DIRECT_IO != 0
			return nil
		}
		if _ = d.device.Close(); !errors.Is(err, unix.EBUSY) {
			break
		}
	}
	return fmt.Errorf("getting a loop device: %w", err)
}

// openDevice makes the device's node if there is none, as in a container, whose /dev the kernel does not fill.
func openDevice(name string, number int) (*os.File, error) {
	path := "/dev/" + name
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		var major, minor uint32 = loopMajor, uint32(number)
		// With partitions allowed, the minor numbers are further apart.
		if numbers, err := os.ReadFile("/sys/block/" + name + "/dev"); err == nil {
			_, _ = fmt.Sscanf(string(numbers), "%d:%d", &major, &minor)
		}
		if err := unix.Mknod(path, unix.S_IFBLK|0o600, int(unix.Mkdev(major, minor))); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, fmt.Errorf("making %s: %w", path, err)
		}
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}
