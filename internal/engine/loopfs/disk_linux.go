package loopfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/perfrun/perfrun/internal/wait"
)

const (
	// EXT4_IOC_SHUTDOWN, and its flag to write neither data nor the journal first.
	ioctlShutdown = 0x8004587d
	noLogFlush    = 2

	releaseTimeout = 30 * time.Second
)

// disk is one file system on one loop device.
type disk struct {
	Volume
	name    string   // such as loop3
	device  *os.File // while it is open, the device cannot be given to another
	backing fileID
	direct  bool

	mounted bool
	used    int64  // at the last change
	reserve string // while it is full, ext4's own reserve

	synced    int64 // the last change to a file at the sync
	untouched bool  // since then
}

// devicePath leads to the device that is held open, whatever has become of its name.
func (d *disk) devicePath() string { return descriptorPath(int(d.device.Fd())) }

func descriptorPath(descriptor int) string { return "/proc/self/fd/" + strconv.Itoa(descriptor) }

func (d *disk) mount() error {
	if err := os.MkdirAll(d.MountPoint, 0o755); err != nil {
		return err
	}
	if err := unix.Mount("/dev/"+d.name, d.MountPoint, "ext4", 0, ""); err != nil {
		return fmt.Errorf("mounting /dev/%s: %w", d.name, err)
	}
	d.mounted = true
	return d.atRoot(unix.O_PATH, d.measure)
}

// unmount is lazy, so that a process that would not die cannot leave the mount behind.
func (d *disk) unmount() error {
	if !d.mounted {
		return nil
	}
	err := d.atRoot(unix.O_PATH, func(root int) error { return unix.Unmount(descriptorPath(root), unix.MNT_DETACH) })
	d.mounted = err != nil
	return err
}

func (d *disk) measure(root int) error {
	var stat unix.Statfs_t
	err := unix.Fstatfs(root, &stat)
	d.used = int64(stat.Blocks-stat.Bfree) * blockSize
	d.untouched = d.untouched && lastChange(root, d.synced) <= d.synced
	return err
}

func (d *disk) sync() error {
	return d.atRoot(unix.O_RDONLY, func(root int) error {
		d.synced = lastChange(root, math.MaxInt64)
		d.untouched = d.synced != math.MaxInt64
		return errors.Join(unix.Syncfs(root), d.measure(root))
	})
}

// lastChange is the latest ctime under a folder, or the first that is found after enough. What cannot be read counts as just changed.
func lastChange(root int, enough int64) (latest int64) {
	folder := descriptorPath(root) + "/"
	err := filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		var stat unix.Stat_t
		if err = cmp.Or(err, unix.Lstat(path, &stat)); err != nil {
			return err
		}
		if latest = max(latest, stat.Ctim.Nano()); latest > enough {
			return fs.SkipAll
		}
		return nil
	})
	if err != nil {
		return math.MaxInt64
	}
	return latest
}

// shutDown stops whichever file system the descriptor is on. Tests replace it.
var shutDown = func(root int) error { return unix.IoctlSetPointerInt(root, ioctlShutdown, noLogFlush) }

func (d *disk) cut() error {
	return d.atRoot(unix.O_RDONLY, func(root int) error { return errors.Join(d.measure(root), shutDown(root)) })
}

// remount replays the journal. While any mount of the stopped file system is left, a new one would only join that.
func (d *disk) remount(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	for {
		alone, err := os.OpenFile(d.devicePath(), os.O_RDONLY|unix.O_EXCL, 0)
		if err == nil {
			_ = alone.Close()
			break
		}
		if !errors.Is(err, unix.EBUSY) || wait.Sleep(ctx, 5*time.Millisecond) != nil {
			return fmt.Errorf("a process or a mount namespace outside the component still uses it: %w", err)
		}
	}
	if err := d.mount(); err != nil || d.reserve == "" {
		return err
	}
	return d.fill()
}

// fill makes every block part of the reserve that ext4 keeps for its own metadata. So nothing
// is written, root gets no block either, and one that is freed meanwhile is reserved at once.
func (d *disk) fill() error {
	return d.atRoot(unix.O_RDONLY, func(root int) error {
		var stat unix.Statfs_t
		if err := unix.Fstatfs(root, &stat); err != nil {
			return err
		}
		before, err := d.setReserve(strconv.FormatUint(stat.Blocks, 10))
		if err != nil {
			return err
		}
		if d.reserve == "" {
			d.reserve = before
		}
		if err := tryBlock(root); !errors.Is(err, unix.ENOSPC) {
			return errors.Join(errors.New("this kernel still gives out blocks that are reserved"), err, d.free())
		}
		return d.measure(root)
	})
}

func (d *disk) free() error {
	reserve := d.reserve
	if d.reserve = ""; reserve == "" || !d.mounted {
		return nil
	}
	return d.atRoot(unix.O_PATH, func(root int) error {
		_, err := d.setReserve(reserve)
		return errors.Join(err, d.measure(root))
	})
}

// tryBlock writes to a file that has no name, and so is gone afterwards.
func tryBlock(root int) error {
	file, err := unix.Openat(root, ".", unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	_, err = unix.Write(file, make([]byte, blockSize))
	return errors.Join(err, unix.Close(file))
}

func (d *disk) setReserve(blocks string) (before string, err error) {
	sysfs, err := privateSysfs()
	if err != nil {
		return "", fmt.Errorf("mounting sysfs: %w", err)
	}
	defer func() { _ = unix.Close(sysfs) }()
	setting, err := os.OpenFile(descriptorPath(sysfs)+"/fs/ext4/"+d.name+"/reserved_clusters", os.O_RDWR, 0)
	if err != nil {
		return "", err
	}
	old, err := io.ReadAll(setting)
	if err == nil {
		_, err = setting.WriteAt([]byte(blocks), 0)
	}
	return string(old), errors.Join(err, setting.Close())
}

// privateSysfs is a mount that is attached nowhere. A container's own sysfs is read-only, and there
// is one for each network namespace, so this one is made in a namespace that lasts only as long as it does.
func privateSysfs() (mount int, err error) {
	runtime.LockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	if err == nil {
		defer func() { _ = home.Close() }()
		err = unix.Unshare(unix.CLONE_NEWNET)
	}
	if err != nil {
		runtime.UnlockOSThread()
		return 0, err
	}
	context, err := unix.Fsopen("sysfs", unix.FSOPEN_CLOEXEC)
	if err == nil {
		defer func() { _ = unix.Close(context) }()
	}
	if err := unix.Setns(int(home.Fd()), unix.CLONE_NEWNET); err != nil {
		return 0, err // still locked, the thread ends with its goroutine
	}
	runtime.UnlockOSThread()
	if err == nil {
		err = unix.FsconfigCreate(context)
	}
	if err != nil {
		return 0, err
	}
	return unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, 0)
}
