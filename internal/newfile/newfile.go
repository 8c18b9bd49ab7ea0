// Package newfile writes files that appear whole or not at all.
package newfile

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrPath matches the error for a path at which no file can be made.
var ErrPath = errors.New("cannot write")

// Write is for a path that the user named: it follows a symbolic link, and writes devices and
// pipes in place. Otherwise it leaves path as it was when anything fails.
func Write(path string, fill func(*os.File) error) error {
	opened := false
	write := func(file *os.File) error { opened = true; return fill(file) }
	var err error
	if info, statErr := os.Stat(path); statErr == nil && !info.Mode().IsRegular() {
		err = open(path, os.O_WRONLY, write)
	} else {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target
		}
		err = replace(path, write)
	}
	if cause := (*fs.PathError)(nil); !opened && errors.As(err, &cause) {
		return fmt.Errorf("%w %s: %w; name a file in a writable folder", ErrPath, path, cause.Err)
	}
	return err
}

// Replace is ReplaceWith for content that is at hand.
func Replace(path string, data []byte) error {
	return ReplaceWith(path, func(file *os.File) error {
		_, err := file.Write(data)
		return err
	})
}

// ReplaceWith is for a path that perfrun chose. It replaces whatever is there, so a link that was planted
// in a run directory is never written through. The file is readable by all, and on the disk before it appears.
func ReplaceWith(path string, fill func(*os.File) error) error {
	return replace(path, func(file *os.File) error { return errors.Join(fill(file), file.Chmod(0o644), file.Sync()) })
}

func replace(path string, fill func(*os.File) error) error {
	temp := filepath.Join(filepath.Dir(path), ".perfrun-"+rand.Text())
	err := open(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fill)
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
	}
	return err
}

func open(path string, flags int, fill func(*os.File) error) error {
	file, err := os.OpenFile(path, flags, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}

// ReplaceJSON is Replace with a value as indented JSON.
func ReplaceJSON[T any](path string, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return Replace(path, append(data, '\n'))
}
