package agentbinary

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"
)

const (
	modulePath   = "github.com/perfrun/perfrun"
	buildTimeout = 20 * time.Minute
	keptBuilds   = 3
)

// findCheckout looks where this executable was compiled, then above the working directory.
func findCheckout() string {
	_, source, _, _ := runtime.Caller(0)
	working, _ := os.Getwd()
	for _, dir := range []string{filepath.Dir(source), working} {
		for ; filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			text, _ := os.ReadFile(filepath.Join(dir, "go.mod"))
			if words := bytes.Fields(text); len(words) > 1 && string(words[1]) == modulePath {
				return dir
			}
		}
	}
	return ""
}

// build compiles an agent once for each launcher executable. The copy outlives the checkout.
func build(ctx context.Context, request Request, self, checkout string) (Binary, error) {
	const origin = "built from the checkout"
	launcher, err := identify(self)
	if err != nil {
		return Binary{}, err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return Binary{}, fmt.Errorf("there is no cache folder to build one in (%w)", err)
	}
	cache = filepath.Join(cache, "perfrun", "agents")
	target := filepath.Join(cache, fmt.Sprintf("perfrun-linux-%s-%s", request.Arch, launcher))
	if cached, err := static(target, request.Arch, origin); err == nil {
		_ = os.Chtimes(target, time.Time{}, time.Now())
		return cached, nil
	}

	compiler, err := exec.LookPath("go")
	switch {
	case checkout == "":
		return Binary{}, errors.New("there is no checkout to build one from")
	case err != nil:
		return Binary{}, errors.New("there is no go on PATH to build one with")
	case request.NoBuild:
		return Binary{}, ErrWouldBuild
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return Binary{}, err
	}
	request.Notify(fmt.Sprintf("building the agent for linux/%s from %s; this happens once and can take minutes", request.Arch, checkout))
	if err := compile(ctx, compiler, checkout, request.Arch, target); err != nil {
		return Binary{}, err
	}
	prune(cache)
	return static(target, request.Arch, origin)
}

func compile(ctx context.Context, compiler, checkout, arch, target string) error {
	ctx, cancel := context.WithTimeout(ctx, buildTimeout)
	defer cancel()
	partial := fmt.Sprintf("%s.%d", target, os.Getpid())
	defer func() { _ = os.Remove(partial) }()
	cmd := exec.CommandContext(ctx, compiler, "build", "-buildvcs=false", "-buildmode=exe", "-race=false", "-o", partial, "./cmd/perfrun")
	cmd.Dir = checkout
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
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
