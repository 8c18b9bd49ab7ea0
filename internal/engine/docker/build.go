package docker

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"
	"github.com/docker/docker/pkg/jsonmessage"
	"github.com/testcontainers/testcontainers-go"

	"github.com/perfrun/perfrun/internal/engine"
)

const (
	dockerfileName = ".perfrun.Dockerfile"
	buildTimeout   = 2 * time.Hour
	buildTail      = 2000 // bytes of output in an error
)

var fromLine = regexp.MustCompile(`(?im)^\s*FROM\s+(?:--\S+\s+)*(\S+)`)

// Build uses the daemon's classic builder, which needs no session with the client.
func (e *Engine) Build(ctx context.Context, spec engine.BuildSpec) (engine.Image, error) {
	ctx, cancel := context.WithTimeout(ctx, buildTimeout)
	defer cancel()
	options := build.ImageBuildOptions{
		Tags: []string{spec.Tag}, Dockerfile: dockerfileName, Remove: true, ForceRemove: true,
		BuildArgs: map[string]*string{}, AuthConfigs: map[string]registry.AuthConfig{},
	}
	for name, value := range spec.Args {
		options.BuildArgs[name] = &value
	}
	for _, from := range fromLine.FindAllSubmatch(spec.Dockerfile, -1) {
		if login, ok := credentials(os.Expand(string(from[1]), func(name string) string { return spec.Args[name] })); ok {
			options.AuthConfigs[login.ServerAddress] = login
		}
	}
	source := streamTar(func(archive *tar.Writer) error { return writeContext(archive, spec) })
	defer func() { _ = source.Close() }()
	options.Context = io.NopCloser(source) // or the library would close it while the daemon may still be reading

	var tail []byte
	log := &bestEffortWriter{to: spec.Log}
	output := writerFunc(func(text []byte) (int, error) {
		tail = append(tail, text...)
		tail = tail[max(0, len(tail)-buildTail):]
		return log.Write(text)
	})
	request := &testcontainers.ContainerRequest{FromDockerfile: testcontainers.FromDockerfile{BuildLogWriter: output}}
	if _, err := newProvider(e.api, nil).BuildImage(ctx, buildRequest{request, options}); err != nil {
		if fromBuilder, ok := errors.AsType[*jsonmessage.JSONError](err); ok {
			err = fromBuilder
		}
		return engine.Image{}, &engine.BuildError{Tag: spec.Tag, Cause: err, Output: string(tail)}
	}
	e.built.Store(spec.Tag, true)
	return e.Describe(ctx, spec.Tag)
}

// buildRequest has perfrun's own options. To make its own, the library would look for a daemon, as for a pull.
type buildRequest struct {
	*testcontainers.ContainerRequest
	options build.ImageBuildOptions
}

func (b buildRequest) BuildOptions() (build.ImageBuildOptions, error) { return b.options, nil }

// wasBuilt reports whether Build made the image, which then must not be pulled.
func (e *Engine) wasBuilt(tag string) bool {
	_, built := e.built.Load(tag)
	return built
}

// writeContext archives the Dockerfile, and the folder less what its .dockerignore names.
func writeContext(archive *tar.Writer, spec engine.BuildSpec) error {
	if err := writeEntries(archive, userID{}, nil, []engine.File{{Path: dockerfileName, Content: spec.Dockerfile}}); err != nil || spec.Dir == "" {
		return err
	}
	if _, err := os.ReadDir(spec.Dir); err != nil {
		return err
	}
	request := testcontainers.ContainerRequest{FromDockerfile: testcontainers.FromDockerfile{Context: spec.Dir, Dockerfile: "."}}
	folder, err := request.GetContext()
	if err != nil {
		return err
	}
	if closer, ok := folder.(io.Closer); ok {
		defer func() { _ = closer.Close() }()
	}
	for entries := tar.NewReader(folder); ; {
		header, err := entries.Next()
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		header.Uid, header.Gid = 0, 0
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := io.Copy(archive, entries); err != nil {
			return err
		}
	}
}

// RemoveImage removes a tag, and the image if it has no other.
func (e *Engine) RemoveImage(ctx context.Context, tag string) error {
	ctx, cancel := bounded(ctx)
	defer cancel()
	if _, err := e.api.ImageRemove(ctx, tag, image.RemoveOptions{PruneChildren: true}); err != nil && !errdefs.IsNotFound(err) {
		return fmt.Errorf("removing the image %s: %w", tag, err)
	}
	return nil
}
