package local

import (
	"encoding/gob"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

// A reaper is a perfrun that stands between the launcher and one command. The command's orphans
// become its children, so it finds them however they detach themselves. It kills them when the
// launcher closes their pipe, which the kernel also does when the launcher is killed.

// ReaperArgument, as perfrun's only argument, makes it call Reap.
const ReaperArgument = "--perfrun-reaper"

// The descriptors of a reaper's pipes from and to the launcher.
const (
	requestFD = 3
	reportFD  = 4
)

// sweepTimeout bounds the wait for processes that SIGKILL does not end.
const sweepTimeout = 10 * time.Second

// request is a command to run. It does not come as the reaper's own environment, which a
// profiler's LD_PRELOAD would then reach.
type request struct {
	Path      string
	Args, Env []string
	Dir       string
	Group     int // the process group to join; 0 is a new one
}

// A reaper reports a launch and then, unless that has an error, an outcome.
type (
	launch struct {
		PID   int
		Error string
	}
	outcome struct {
		Code int
		CPU  time.Duration // its own and its reaped children's
	}
)

// Reap runs the command that the launcher sends, and returns when nothing of it is left.
func Reap() error {
	// Linux sends the parent-death signal when the forking thread ends, so keep that thread.
	runtime.LockOSThread()
	// A signal to every perfrun is for the launcher, which still needs the components. Ignoring it would be inherited.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	syscall.CloseOnExec(requestFD)
	syscall.CloseOnExec(reportFD)
	launcher, reports := os.NewFile(requestFD, "the launcher's pipe"), gob.NewEncoder(os.NewFile(reportFD, "reports"))
	var command request
	if err := gob.NewDecoder(launcher).Decode(&command); err != nil {
		return err
	}
	adoptOrphans()
	streams := []*os.File{os.Stdin, os.Stdout, os.Stderr}
	process, err := os.StartProcess(command.Path, command.Args, &os.ProcAttr{Dir: command.Dir, Env: command.Env, Files: streams, Sys: childAttributes(command.Group)})
	if err != nil {
		return reports.Encode(launch{Error: err.Error()})
	}
	for _, stream := range streams {
		_ = stream.Close() // or the launcher would not see the command close them
	}
	_ = reports.Encode(launch{PID: process.Pid}) // a dead launcher is noticed below

	childless, released := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(childless)
		reapChildren(process.Pid, reports)
	}()
	go func() {
		defer close(released)
		_, _ = io.Copy(io.Discard, launcher)
	}()
	select {
	case <-childless:
	case <-released:
		sweep(process.Pid, command.Group == 0, childless)
	}
	return nil
}

// reapChildren returns when there is no child left, and reports the exit of one of them.
func reapChildren(reported int, reports *gob.Encoder) {
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		switch pid, err := syscall.Wait4(-1, &status, 0, &usage); {
		case err == syscall.EINTR:
		case err != nil:
			return
		case pid == reported:
			end := outcome{Code: status.ExitStatus(), CPU: time.Duration(usage.Utime.Nano() + usage.Stime.Nano())}
			if status.Signaled() {
				end.Code = 128 + int(status.Signal())
			}
			_ = reports.Encode(end)
			reported = 0 // the id may be used again
		}
	}
}

// sweep kills the reaper's descendants. One may fork before its signal arrives, so it goes on until none is left.
func sweep(command int, ownGroup bool, childless <-chan struct{}) {
	group := noGroup
	if ownGroup {
		group = command // where orphans cannot be adopted, this still finds most
	}
	for deadline := time.Now().Add(sweepTimeout); time.Now().Before(deadline); group = noGroup {
		for _, pid := range processTree(listProcesses(), group, os.Getpid())[1:] {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		select {
		case <-childless:
			return
		case <-time.After(20 * time.Millisecond):
		}
	}
}
