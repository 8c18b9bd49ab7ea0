package local

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/engine/loopfs"
)

type instance struct {
	scope *scope
	spec  engine.Spec
	root  string
	disks atomic.Pointer[loopfs.Set] // nil without Spec.Disks

	mu      sync.Mutex
	latest  *start
	removed bool
}

// start is the time from one start of an instance to its exit. Exec's processes join the main one's group.
type start struct {
	main *child
	done chan struct{} // closed when the log is complete

	// Guarded by the instance's mutex.
	children    map[*child]bool // the main one and Exec's, until their reapers exit
	finishedCPU time.Duration
	reportedCPU time.Duration
}

func (i *instance) Start(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if previous := i.current(); previous != nil && !previous.main.running() {
		if _, err := i.Wait(ctx); err != nil {
			return err
		}
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.removed {
		return fmt.Errorf("%s has been removed", i.spec.Name)
	}
	if i.latest != nil && i.latest.main.running() {
		return fmt.Errorf("%s is already running", i.spec.Name)
	}
	cmd, err := i.command(slices.Concat(i.spec.Entrypoint, i.spec.Command))
	if err != nil {
		return err
	}
	main, err := spawn(i.scope.agent, cmd, nil, orDiscard(i.spec.Log), nil)
	if err != nil {
		return fmt.Errorf("starting %s: %w", i.spec.Name, err)
	}
	started := &start{main: main, done: make(chan struct{}), children: map[*child]bool{main: true}}
	i.latest = started
	go func() {
		<-main.exited
		// As in a container, nothing outlives the main process. The lock lets an Exec finish joining.
		i.mu.Lock()
		_ = syscall.Kill(-main.pid, syscall.SIGKILL)
		children := slices.Collect(maps.Keys(started.children))
		i.mu.Unlock()
		for _, each := range children {
			each.release()
		}
		for _, each := range children {
			<-each.gone
		}
		main.drain()
		close(started.done)
	}()
	return nil
}

// processes lists all that runs in the instance, parents first. The instance's mutex must be held.
func (s *start) processes(all []relations) []int {
	var roots []int
	reapers := map[int]bool{}
	for each := range s.children {
		if reapers[each.reaper] = true; each.running() {
			roots = append(roots, each.pid) // it may be newer than the listing
		}
	}
	for _, each := range all {
		if reapers[each.parent] {
			roots = append(roots, each.pid)
		}
	}
	return processTree(all, s.main.pid, roots...)
}

func (i *instance) current() *start {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.latest
}

func (i *instance) notRunning() error {
	return fmt.Errorf("%s is %w", i.spec.Name, engine.ErrNotRunning)
}

func (i *instance) Wait(ctx context.Context) (engine.Exit, error) {
	latest := i.current()
	if latest == nil {
		return engine.Exit{}, i.notRunning()
	}
	select {
	case <-latest.done:
		return engine.Exit{Code: latest.main.Code}, nil
	case <-ctx.Done():
		return engine.Exit{}, ctx.Err()
	}
}

func (i *instance) Signal(_ context.Context, signal syscall.Signal) error {
	if signal == syscall.SIGKILL {
		return i.signalAll(signal)
	}
	latest := i.current()
	if latest == nil || !latest.main.running() || syscall.Kill(latest.main.pid, signal) != nil {
		return i.notRunning()
	}
	return nil
}

func (i *instance) Pause(context.Context) error  { return i.signalAll(syscall.SIGSTOP) }
func (i *instance) Resume(context.Context) error { return i.signalAll(syscall.SIGCONT) }

// signalAll reaches the process group, and descendants that have left it.
func (i *instance) signalAll(signal syscall.Signal) error {
	latest := i.current()
	if latest == nil || !latest.main.running() {
		return i.notRunning()
	}
	all := listProcesses()
	i.mu.Lock()
	members := latest.processes(all)
	i.mu.Unlock()
	if err := syscall.Kill(-latest.main.pid, signal); err != nil {
		return i.notRunning()
	}
	for _, pid := range members {
		_ = syscall.Kill(pid, signal)
	}
	return nil
}

// execGrace is how long a cancelled command has to notice the end of its input.
const execGrace = time.Second

func (i *instance) Exec(ctx context.Context, spec engine.ExecSpec) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	read, write, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer func() { _ = write.Close() }()
	latest, process, err := i.join(spec, read)
	_ = read.Close()
	if err != nil {
		return 0, err
	}
	go func() {
		if spec.Stdin != nil {
			_, _ = io.Copy(write, spec.Stdin)
		}
		_ = write.Close()
	}()
	drained := make(chan struct{})
	go func() {
		<-process.exited
		i.mu.Lock()
		latest.finishedCPU += process.CPU
		i.mu.Unlock()
		process.drain()
		close(drained)
		<-process.gone
		i.mu.Lock()
		delete(latest.children, process)
		i.mu.Unlock()
	}()

	select {
	case <-drained:
		return process.Code, nil
	case <-ctx.Done():
	}
	_ = write.Close()
	select {
	case <-drained:
	case <-time.After(execGrace):
		if process.running() {
			process.release()
		}
	}
	return 0, ctx.Err()
}

func (i *instance) join(spec engine.ExecSpec, stdin *os.File) (*start, *child, error) {
	cmd, err := i.command(spec.Command)
	if err != nil {
		return nil, nil, err
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.latest == nil || !i.latest.main.running() {
		return nil, nil, i.notRunning()
	}
	cmd.Group = i.latest.main.pid
	process, err := spawn(i.scope.agent, cmd, stdin, orDiscard(spec.Stdout), orDiscard(spec.Stderr))
	if err != nil {
		return nil, nil, fmt.Errorf("running %s in %s: %w", spec.Command[0], i.spec.Name, err)
	}
	i.latest.children[process] = true
	return i.latest, process, nil
}

func (i *instance) Remove(ctx context.Context) error {
	i.mu.Lock()
	wasRemoved, latest := i.removed, i.latest
	i.removed = true
	i.mu.Unlock()
	if wasRemoved {
		return nil
	}
	if latest != nil {
		_ = i.signalAll(syscall.SIGKILL) // it may have exited
		if _, err := i.Wait(ctx); err != nil {
			return fmt.Errorf("removing %s: %w", i.spec.Name, err)
		}
	}
	if disks := i.disks.Load(); disks != nil {
		if err := disks.Close(); err != nil {
			return fmt.Errorf("removing %s: %w", i.spec.Name, err)
		}
	}
	err := engine.RemoveTree(i.root)
	i.scope.mu.Lock()
	defer i.scope.mu.Unlock()
	delete(i.scope.instances, i.spec.Name)
	return err
}
