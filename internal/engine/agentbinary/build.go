package agentbinary

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	modulePath   = "github.com/perfrun/perfrun"
	command      = "./cmd/perfrun"
	listTimeout  = 2 * time.Minute
	buildTimeout = 20 * time.Minute
	keptBuilds   = 3
)

// building keeps the parallel runs of one process from compiling into the same file.
var building sync.Mutex

// findSource looks for perfrun's module where this executable was compiled, then above the working directory,
// and then among the modules that the working directory's own requires. It gives "" if there is none.
func findSource(ctx context.Context) string {
	_, source, _, _ := runtime.Caller(0)
	working, _ := os.Getwd()
	for _, dir := range []string{filepath.Dir(source), working} {
		for ; filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			text, _ := os.ReadFile(filepath.Join(dir, "go.mod"))
			// A copy in a vendor folder lacks the command.
			_, err := os.Stat(filepath.Join(dir, command))
			if words := bytes.Fields(text); len(words) > 1 && string(words[1]) == modulePath && err == nil {
				return dir
			}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	dir, _ := exec.CommandContext(ctx, "go", "list", "-mod=readonly", "-find", "-f", "{{.Module.Dir}}", mainPackage).Output()
	return string(bytes.TrimSpace(dir))
}

type platform struct{ os, arch string }

// build compiles an agent once for each released version, and otherwise once for each launcher executable. The copy outlives the source.
func build(ctx context.Context, request Request, on platform, self, checkout string) (string, error) {
	version, err := identify(self)
	if err != nil {
		return "", err
	}
	if name := filepath.Base(checkout); strings.HasPrefix(name, "perfrun@v") { // in the module cache
		version = strings.TrimPrefix(name, "perfrun@") + "-" + runtime.Version()
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no cache folder to build one in (%w)", err)
	}
	cache = filepath.Join(cache, "perfrun", "agents")
	target := filepath.Join(cache, fmt.Sprintf("perfrun-%s-%s-%s", on.os, on.arch, version))
	building.Lock()
	defer building.Unlock()
	if _, err := buildinfo.ReadFile(target); err == nil {
		_ = os.Chtimes(target, time.Time{}, time.Now())
		return target, nil
	}

	compiler, err := exec.LookPath("go")
	switch {
	case checkout == "":
		return "", errors.New("there is no checkout to build one from")
	case err != nil:
		return "", errors.New("there is no go on PATH to build one with")
	case request.NoBuild:
		return "", ErrWouldBuild
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	if request.Notify != nil {
		request.Notify(fmt.Sprintf("building the agent for %s/%s from %s; this happens once and can take minutes", on.os, on.arch, checkout))
	}
	if err := compile(ctx, compiler, checkout, on, target); err != nil {
		return "", err
	}
	prune(cache)
	return target, nil
}

func compile(ctx context.Context, compiler, checkout string, on platform, target string) error {
	ctx, cancel := context.WithTimeout(ctx, buildTimeout)
	defer cancel()
	partial := fmt.Sprintf("%s.%d", target, os.Getpid())
	defer func() { _ = os.Remove(partial) }()
	cmd := exec.CommandContext(ctx, compiler, "build", "-buildvcs=false", "-buildmode=exe", "-race=false", "-mod=readonly", "-o", partial, command)
	cmd.Dir = checkout
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOOS="+on.os, "GOARCH="+on.arch)
	cmd.WaitDelay = time.Second
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build in %s failed (%w): %s", checkout, err, bytes.TrimSpace(output[max(0, len(output)-2000):]))
	}
	return os.Rename(partial, target)
}

// prune keeps the builds used last, and any that a run may be using.
func prune(cache string) {
	entries, _ := os.ReadDir(cache)
	var builds []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			builds = append(builds, info)
		}
	}
	slices.SortFunc(builds, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for n, each := range builds {
		if n >= keptBuilds && time.Since(each.ModTime()) > time.Hour {
			_ = os.Remove(filepath.Join(cache, each.Name()))
		}
	}
}
