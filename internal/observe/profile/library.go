package profile

import (
	"archive/zip"
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/observe/imagejob"
	"github.com/perfrun/perfrun/internal/observe/maven"
)

const (
	libraryName = "libasyncProfiler.so"
	maxLibrary  = 128 << 20
)

var pinned = maven.Artifact{Group: "tools.profiler", Name: "async-profiler", Version: "4.6", SHA256: "a5d3d9f4582c2033fa9db518046e73ef97219801f3e7542b82e3e09261ebe493"}

// library is async-profiler: a path in the image, or content to copy in.
// One build of it serves glibc and musl alike.
type library struct {
	path    string
	content []byte
}

// libraries finds async-profiler for each image, and fetches it at most once.
type libraries struct {
	given   string
	content []byte // of given

	fetch   sync.Once
	jar     []byte
	failure error
}

// check reads --async-profiler before anything starts.
func (l *libraries) check() error {
	if l.given == "" {
		return nil
	}
	path := l.given
	for _, inRelease := range []string{"lib/" + libraryName, "lib/libasyncProfiler.dylib", libraryName} {
		if _, err := os.Stat(filepath.Join(l.given, inRelease)); err == nil {
			path = filepath.Join(l.given, inRelease)
		}
	}
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() && info.Size() <= maxLibrary {
		l.content, err = os.ReadFile(path)
	}
	if err == nil && !isJar(l.content) && !bytes.Contains(l.content, []byte("ASPROF_COMMAND")) {
		err = fmt.Errorf("%s is not async-profiler 3.0 or later", path)
	}
	if err != nil {
		return exit.Inputf("--async-profiler: %w; give its %s, its jar or an unpacked release", err, libraryName)
	}
	return nil
}

func isJar(content []byte) bool { return bytes.HasPrefix(content, []byte("PK")) }

func (l *libraries) find(ctx context.Context, run *observe.Context, facts imagejob.Facts) (*library, error) {
	switch {
	case l.given != "":
		found, err := libraryFor(l.content, facts)
		if err != nil {
			return nil, exit.Inputf("--async-profiler %s: %w", l.given, err)
		}
		return found, nil
	case facts.AsyncProfiler != "":
		return &library{path: facts.AsyncProfiler}, nil
	}
	l.fetch.Do(func() { l.jar, l.failure = pinned.Get(ctx, run) })
	if l.failure != nil {
		return nil, fmt.Errorf("%w; install Maven, or pass --async-profiler PATH", l.failure)
	}
	return libraryFor(l.jar, facts)
}

var jarFolders = map[string]string{
	"linux/amd64": "linux-x64", "linux/arm64": "linux-arm64", "darwin/amd64": "macos", "darwin/arm64": "macos",
}

// libraryFor takes the library out of a jar, and checks that it fits: a JVM does not start with one that does not.
func libraryFor(content []byte, facts imagejob.Facts) (*library, error) {
	platform := facts.OS + "/" + facts.Arch
	if isJar(content) {
		archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
		if err != nil {
			return nil, err
		}
		file, err := archive.Open(jarFolders[platform] + "/" + libraryName)
		if err != nil {
			return nil, fmt.Errorf("the jar has no library for %s", platform)
		}
		defer func() { _ = file.Close() }()
		if content, err = io.ReadAll(io.LimitReader(file, maxLibrary)); err != nil {
			return nil, err
		}
	}
	builtFor := "another system"
	if file, err := elf.NewFile(bytes.NewReader(content)); err == nil {
		builtFor = "linux/" + imagejob.Arch(file.Machine)
	} else if facts.OS == "darwin" {
		builtFor = platform
	}
	if builtFor != platform {
		return nil, fmt.Errorf("the library is for %s, and the component runs on %s; async-profiler's jar holds every build", builtFor, platform)
	}
	return &library{content: content}, nil
}
