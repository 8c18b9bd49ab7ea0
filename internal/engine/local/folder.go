package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/engine/loopfs"
)

const (
	folderPrefix = "perfrun-run-"
	lockName     = ".perfrun-lock"
	// markEnv is in the environment of all of a run's processes. It finds them
	// after their parents have gone, where a recorded process id may have been reused.
	markEnv = "PERFRUN_LOCAL_RUN"
)

// folder is a run's temporary folder. Its launcher holds a lock in it, which the
// kernel releases however the launcher ends.
type folder struct {
	path string
	lock *os.File
}

func newFolder(temp, id string) (*folder, error) {
	temp, err := filepath.Abs(temp)
	if err != nil {
		return nil, err
	}
	path, err := os.MkdirTemp(temp, folderPrefix+id+"-")
	if err != nil {
		return nil, err
	}
	// The file is locked before it gets its name, so no clean-up can find it unlocked.
	lock, err := os.Create(filepath.Join(path, lockName+".new"))
	if err == nil {
		err = errors.Join(tryLock(lock), os.Rename(lock.Name(), filepath.Join(path, lockName)))
	}
	if err != nil {
		_ = lock.Close()
		return nil, errors.Join(err, os.RemoveAll(path))
	}
	return &folder{path: path, lock: lock}, nil
}

func tryLock(file *os.File) error {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
}

// adopt returns the folder at path if it is this user's and its launcher is dead.
func adopt(path string) *folder {
	info, err := os.Lstat(path)
	if err != nil || !info.IsDir() {
		return nil
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || int(stat.Uid) != os.Geteuid() {
		return nil
	}
	lock, err := os.OpenFile(filepath.Join(path, lockName), os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	if tryLock(lock) != nil {
		_ = lock.Close()
		return nil
	}
	return &folder{path: path, lock: lock}
}

func (f *folder) mark() string { return markEnv + "=" + filepath.Base(f.path) }

// remains counts what was found in a folder, beside its files.
type remains struct{ processes, disks int }

// remove ends the processes that carry the folder's mark, unmounts its disks and deletes it.
func (f *folder) remove() (left remains, err error) {
	defer func() { _ = f.lock.Close() }()
	mark := []byte(f.mark() + "\x00")
	killed := map[int]bool{}
	// A process may fork before its signal arrives, so look until nothing new turns up.
	for found, rounds := true, 0; found && rounds < 10; rounds++ {
		found = false
		for _, each := range listProcesses() {
			if !killed[each.pid] && each.pid != os.Getpid() && bytes.Contains(environment(each.pid), mark) {
				_ = syscall.Kill(each.pid, syscall.SIGKILL)
				killed[each.pid], found = true, true
			}
		}
	}
	left.processes = len(killed)
	if left.disks, err = loopfs.Sweep(f.path, f.diskLabel()); err != nil {
		return left, err
	}
	// The lock goes last, so a removal that is cut short is taken up again.
	entries, _ := os.ReadDir(f.path)
	for _, entry := range entries {
		if entry.Name() != lockName {
			if err := engine.RemoveTree(filepath.Join(f.path, entry.Name())); err != nil {
				return left, err
			}
		}
	}
	return left, os.RemoveAll(f.path)
}

// Clean removes the folders, processes and disks of this user's dead launchers.
func (e *Engine) Clean(context.Context) ([]string, error) {
	entries, err := os.ReadDir(e.temp)
	if err != nil {
		return nil, fmt.Errorf("looking for orphans: %w", err)
	}
	var removed []string
	var errs []error
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), folderPrefix) {
			continue
		}
		orphan := adopt(filepath.Join(e.temp, entry.Name()))
		if orphan == nil {
			continue
		}
		left, err := orphan.remove()
		if err != nil {
			errs = append(errs, err)
			continue
		}
		what := "folder " + orphan.path
		if left.processes > 0 {
			what += fmt.Sprintf(" and %d of its processes", left.processes)
		}
		if left.disks > 0 {
			what += fmt.Sprintf(" and %d of its disks", left.disks)
		}
		removed = append(removed, what)
	}
	return removed, errors.Join(errs...)
}
