package docker

import (
	"archive/tar"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"github.com/perfrun/perfrun/internal/engine"
)

// owner is the user that an instance's programs run as.
type owner struct{ uid, gid int }

func (i *instance) CopyIn(ctx context.Context, files []engine.File) error {
	user, err := i.owner(ctx)
	if err == nil {
		err = i.scope.upload(ctx, i.id, func(archive *tar.Writer) error {
			return writeFiles(archive, files, user, i.volumePaths())
		})
	}
	return i.failure("copying files into", err)
}

func (i *instance) CopyOut(ctx context.Context, from, dir string) error {
	from = path.Clean("/" + from)
	archive, _, err := i.scope.api.CopyFromContainer(ctx, i.id, from)
	if errdefs.IsNotFound(err) {
		err = fs.ErrNotExist
	}
	if err == nil {
		defer func() { _ = archive.Close() }()
		err = engine.Extract(archive, dir, path.Base(from))
	}
	return i.failure("copying "+from+" out of", err)
}

// upload unpacks an archive at a container's root.
func (s *scope) upload(ctx context.Context, id string, write func(*tar.Writer) error) error {
	ctx, cancel := context.WithTimeout(ctx, uploadDeadline)
	defer cancel()
	archive := streamTar(write)
	defer func() { _ = archive.Close() }()
	return s.api.CopyToContainer(ctx, id, "/", archive, container.CopyToContainerOptions{})
}

// writeFiles also makes the folders that lead to a file inside a volume, so they are as writable as the volume.
func writeFiles(archive *tar.Writer, files []engine.File, user owner, volumes []string) error {
	for _, file := range files {
		name := engine.Relative(file.Path)
		var folders []string
		for folder := path.Dir("/" + name); folder != "/"; folder = path.Dir(folder) {
			if slices.ContainsFunc(volumes, func(volume string) bool { return strings.HasPrefix(folder, volume+"/") }) {
				folders = append(folders, folder)
			}
		}
		for _, folder := range slices.Backward(folders) {
			if err := writeFolder(archive, folder, user); err != nil {
				return err
			}
		}
		err := archive.WriteHeader(&tar.Header{
			Name: name, Size: int64(len(file.Content)), Mode: int64(file.Permissions()),
			Uid: user.uid, Gid: user.gid, ModTime: time.Now().Truncate(time.Second),
		})
		if err != nil {
			return err
		}
		if _, err := archive.Write(file.Content); err != nil {
			return err
		}
	}
	return nil
}

func writeFolder(archive *tar.Writer, folder string, user owner) error {
	return archive.WriteHeader(&tar.Header{
		Typeflag: tar.TypeDir, Name: engine.Relative(folder) + "/", Mode: 0o777,
		Uid: user.uid, Gid: user.gid, ModTime: time.Now().Truncate(time.Second),
	})
}

func (i *instance) owner(ctx context.Context) (owner, error) {
	user := cmp.Or(i.spec.User, i.image.User, "0")
	name, group, _ := strings.Cut(user, ":")
	gid, _ := strconv.Atoi(group)
	if uid, err := strconv.Atoi(name); err == nil {
		return owner{uid, gid}, nil
	}
	return i.scope.users.get(ctx, i.image.ID+" "+user, func() (owner, error) {
		passwd, err := i.readSmall(ctx, "/etc/passwd")
		if err != nil {
			return owner{}, fmt.Errorf("looking up its user %q: %w; give the user as a number", name, err)
		}
		for line := range strings.Lines(passwd) {
			if fields := strings.Split(line, ":"); len(fields) > 3 && fields[0] == name {
				uid, err := strconv.Atoi(fields[2])
				gid, _ := strconv.Atoi(fields[3])
				return owner{uid, gid}, err
			}
		}
		return owner{}, fmt.Errorf("the image %s has no user %q; give the user as a number", i.image.Ref, name)
	})
}

func (i *instance) readSmall(ctx context.Context, name string) (string, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	stream, _, err := i.scope.api.CopyFromContainer(ctx, i.id, name)
	if err != nil {
		return "", err
	}
	defer func() { _ = stream.Close() }()
	archive := tar.NewReader(stream)
	if _, err := archive.Next(); err != nil {
		return "", err
	}
	content, err := io.ReadAll(io.LimitReader(archive, 4<<20))
	return string(content), err
}

// Libc goes by the loader that the image has.
func (i *instance) Libc(ctx context.Context) string {
	if i.image.ID == "" {
		return "none"
	}
	libc, _ := i.scope.libcs.get(ctx, i.image.ID, func() (string, error) {
		ctx, cancel := bounded(ctx)
		defer cancel()
		machine, glibc := "x86_64", "/lib64/ld-linux-x86-64.so.2"
		if i.image.Arch == "arm64" {
			machine, glibc = "aarch64", "/lib/ld-linux-aarch64.so.1"
		}
		// Debian may have musl installed too, and Alpine a stand-in for glibc's loader.
		for _, sign := range [][2]string{
			{"/lib/" + machine + "-linux-gnu/libc.so.6", "glibc"},
			{"/lib/ld-musl-" + machine + ".so.1", "musl"},
			{glibc, "glibc"},
		} {
			if _, err := i.scope.api.ContainerStatPath(ctx, i.id, sign[0]); err == nil {
				return sign[1], nil
			} else if !errdefs.IsNotFound(err) {
				return "", err
			}
		}
		// A container that is gone has no files either.
		if _, err := i.scope.api.ContainerInspect(ctx, i.id); err != nil {
			return "", err
		}
		return "none", nil
	})
	return libc
}
