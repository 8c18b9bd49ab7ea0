package local

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/perfrun/perfrun/internal/engine"
)

func (i *instance) prepare(ctx context.Context) error {
	if err := os.Mkdir(i.root, 0o755); err != nil {
		return err
	}
	if err := i.makeDisks(); err != nil {
		return err
	}
	if err := i.makeVolumes(); err != nil {
		return err
	}
	if err := i.CopyIn(ctx, i.spec.Files); err != nil || len(i.spec.Disks) == 0 {
		return err
	}
	_, err := i.changeDisks(ctx, engine.DiskSync)
	return err
}

func (i *instance) makeVolumes() error {
	for volume := range i.spec.Volumes {
		if err := os.MkdirAll(i.pathOf(volume), 0o755); err != nil {
			return err
		}
	}
	return nil
}

// Existed finds nothing, since an instance's folder starts empty.
func (i *instance) Existed() map[string]bool {
	existed := map[string]bool{}
	for _, name := range i.spec.Survey {
		existed[name] = false
	}
	return existed
}

func (i *instance) CopyIn(_ context.Context, files []engine.File) error {
	root, err := os.OpenRoot(i.root)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, file := range files {
		name := engine.Relative(file.Path)
		_ = root.Remove(name) // the old one may be read-only, or mapped by a process
		if err := engine.WriteFile(root, name, bytes.NewReader(file.Content), file.Permissions()); err != nil {
			return fmt.Errorf("copying %s into %s: %w", file.Path, i.spec.Name, err)
		}
	}
	return nil
}

func (i *instance) CopyOut(ctx context.Context, from, dir string) error {
	if err := i.copyOut(ctx, engine.Relative(from), dir); err != nil {
		return fmt.Errorf("copying %s out of %s: %w", from, i.spec.Name, err)
	}
	return nil
}

func (i *instance) copyOut(ctx context.Context, top, dir string) error {
	source, err := os.OpenRoot(i.root)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	info, err := source.Lstat(top)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	target, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = target.Close() }()

	if info.Mode().IsRegular() {
		return copyFile(source, top, target, path.Base(top))
	}
	if !info.IsDir() {
		return nil
	}
	return fs.WalkDir(source.FS(), top, func(name string, entry fs.DirEntry, err error) error {
		if err == nil {
			err = ctx.Err()
		}
		inside, _ := filepath.Rel(top, name)
		switch {
		case err != nil:
		case entry.IsDir():
			err = target.MkdirAll(inside, 0o755)
		case entry.Type().IsRegular():
			err = copyFile(source, name, target, inside)
		}
		if os.IsNotExist(err) {
			return nil // a running component deleted it meanwhile
		}
		return err
	})
}

func copyFile(source *os.Root, from string, target *os.Root, to string) error {
	file, err := source.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return engine.WriteFile(target, to, file, 0o644|info.Mode()&0o111)
}
