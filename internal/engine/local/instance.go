package local

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/perfrun/perfrun/internal/engine"
)

type instance struct {
	scope *scope
	spec  engine.Spec
	root  string

	mu      sync.Mutex
	latest  *start
	removed bool
}

// start is the time from one start of an instance to its exit. Exec's processes join the main one's group.
type start struct {
	main *child
	done chan struct{} // closed when the log is complete

	// Guarded by the instance's mutex.
	execs       map[*child]bool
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
	main, err := spawn(cmd, 0, orDiscard(i.spec.Log), nil)
	if err != nil {
		return fmt.Errorf("starting %s: %w", i.spec.Name, err)
	}
	started := &start{main: main, done: make(chan struct{}), execs: map[*child]bool{}}
	i.latest = started
	go func() {
		<-main.exited
		// As in a container, nothing outlives the main process. The lock lets an Exec finish joining.
		i.mu.Lock()
		_ = syscall.Kill(-main.pid, syscall.SIGKILL)
		i.mu.Unlock()
		main.drain()
		close(started.done)
	}()
	return nil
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
		return engine.Exit{Code: latest.main.code}, nil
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
	members := processTree(listProcesses(), latest.main.pid, latest.main.pid)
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
		delete(latest.execs, process)
		latest.finishedCPU += process.cpu
		i.mu.Unlock()
		process.drain()
		close(drained)
	}()

	select {
	case <-drained:
		return process.code, nil
	case <-ctx.Done():
	}
	_ = write.Close()
	select {
	case <-drained:
	case <-time.After(execGrace):
		if process.running() {
			for _, pid := range processTree(listProcesses(), noGroup, process.pid) {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
	return 0, ctx.Err()
}

func (i *instance) join(spec engine.ExecSpec, stdin *os.File) (*start, *child, error) {
	cmd, err := i.command(spec.Command)
	if err != nil {
		return nil, nil, err
	}
	cmd.Stdin = stdin
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.latest == nil || !i.latest.main.running() {
		return nil, nil, i.notRunning()
	}
	process, err := spawn(cmd, i.latest.main.pid, orDiscard(spec.Stdout), orDiscard(spec.Stderr))
	if err != nil {
		return nil, nil, fmt.Errorf("running %s in %s: %w", spec.Command[0], i.spec.Name, err)
	}
	i.latest.execs[process] = true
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
	err := engine.RemoveTree(i.root)
	i.scope.mu.Lock()
	defer i.scope.mu.Unlock()
	delete(i.scope.instances, i.spec.Name)
	return err
}
