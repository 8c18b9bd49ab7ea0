// Package local runs components as processes of this machine.
package local

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/shirou/gopsutil/v4/mem"
	"golang.org/x/sys/unix"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/engine/agentbinary"
	"github.com/perfrun/perfrun/internal/engine/loopfs"
)

const loopback = "127.0.0.1"

// Engine keeps each run in a folder of its own under the temporary directory.
type Engine struct{ temp string }

// New returns the local engine.
func New() *Engine { return &Engine{temp: os.TempDir()} }

// Info describes this machine.
func (e *Engine) Info() engine.Info {
	info := engine.Info{Name: "local", OS: runtime.GOOS, Arch: runtime.GOARCH, CPUs: runtime.NumCPU(), SameKernel: true, CanPause: true, FreeDiskBytes: engine.FreeDisk(e.temp)}
	info.LacksForDisks = loopfs.Lacks()
	info.CanFailDisks = info.LacksForDisks == ""
	var system unix.Utsname
	if unix.Uname(&system) == nil {
		info.Version = unix.ByteSliceToString(system.Release[:])
	}
	if memory, err := mem.VirtualMemory(); err == nil {
		info.MemoryBytes = int64(memory.Total)
	}
	return info
}

// Close has nothing to release.
func (e *Engine) Close() error { return nil }

// Open removes orphans and makes the run's folder.
func (e *Engine) Open(ctx context.Context, spec engine.ScopeSpec) (engine.Scope, error) {
	agent, err := agentbinary.Executable(ctx, agentbinary.Request{Path: spec.Agent, Notify: spec.Notify})
	if err != nil {
		return nil, err
	}
	// An orphan that cannot be removed does not hinder this run, and "perfrun clean" reports it.
	if removed, _ := e.Clean(ctx); len(removed) > 0 && spec.Notify != nil {
		spec.Notify("removed what a killed run left: " + strings.Join(removed, ", "))
	}
	folder, err := newFolder(e.temp, spec.ID)
	if err != nil {
		return nil, fmt.Errorf("making the run's folder: %w; set TMPDIR to a writable folder", err)
	}
	return &scope{folder: folder, agent: agent, notify: spec.Notify, instances: map[string]*instance{}}, nil
}

type scope struct {
	folder    *folder
	agent     string
	ports     ports
	processes processTable

	notify      func(string)
	cachedTwice sync.Once

	mu        sync.Mutex
	instances map[string]*instance
	closed    bool
}

func (s *scope) Bind() string      { return loopback }
func (s *scope) AgentPath() string { return s.agent }

func (s *scope) Root(name string) string {
	return filepath.Join(s.folder.path, engine.Relative(name))
}

func (s *scope) Endpoint(host string, port int) (string, int, error) {
	free, err := s.ports.get(host, port)
	return loopback, free, err
}

// Image has nothing to fetch: the host stands in for every image.
func (s *scope) Image(_ context.Context, ref string) (engine.Image, error) {
	image := engine.Image{Ref: ref, Arch: runtime.GOARCH}
	if ref == "" {
		image.Variant = engine.VariantHost
	}
	return image, nil
}

func (s *scope) Create(ctx context.Context, spec engine.Spec) (engine.Instance, error) {
	if len(spec.Entrypoint)+len(spec.Command) == 0 {
		if spec.Image != "" {
			return nil, fmt.Errorf("%s is only an image (%s), which the local engine cannot run; start Docker and use --engine docker, or give it a command", spec.Name, spec.Image)
		}
		return nil, fmt.Errorf("%s has no command to run", spec.Name)
	}
	created := &instance{scope: s, spec: spec, root: s.Root(spec.Name)}
	if err := s.add(created); err != nil {
		return nil, err
	}
	if err := created.prepare(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("preparing %s: %w", spec.Name, err), created.Remove(ctx))
	}
	return created, nil
}

func (s *scope) add(created *instance) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := created.spec.Name
	switch {
	case s.closed:
		return fmt.Errorf("cannot create %s: the run is closed", name)
	case name == "" || name[0] == '.' || strings.Contains(name, "/"):
		return fmt.Errorf("%q cannot name an instance", name)
	case s.instances[name] != nil:
		return fmt.Errorf("the run already has an instance named %s", name)
	}
	for _, other := range s.instances {
		if sharePort(created.spec, other.spec) {
			return fmt.Errorf("%s and %s would get the same port on the local engine, where NAME means NAME-1; rename one", name, other.spec.Name)
		}
	}
	s.instances[name] = created
	return nil
}

func (s *scope) Close(ctx context.Context) error {
	s.mu.Lock()
	wasClosed := s.closed
	s.closed = true
	all := slices.Collect(maps.Values(s.instances))
	s.mu.Unlock()
	if wasClosed {
		return nil
	}

	errs := make([]error, len(all))
	var removing sync.WaitGroup
	for n, each := range all {
		removing.Go(func() { errs[n] = each.Remove(ctx) })
	}
	removing.Wait()
	s.ports.release()
	_, err := s.folder.remove()
	return errors.Join(append(errs, err)...)
}
