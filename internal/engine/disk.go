package engine

import (
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// FreeDisk is the room left on the file system of a folder of this machine, or zero if that is unknown.
func FreeDisk(dir string) int64 {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil {
		return 0
	}
	return max(int64(disk.Bavail*uint64(disk.Bsize)), 1)
}

// RemoveTree is os.RemoveAll, also for folders that a component or a build tool made read-only.
func RemoveTree(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}
