package local

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// launchTimeout is how long a reaper may take to start its command.
const launchTimeout = time.Minute

// child is a command that was started under a reaper, and the copying of its output.
type child struct {
	pid    int
	exited chan struct{} // closed once outcome is set
	outcome

	reaper int           // its process id
	hold   *os.File      // closing it has the reaper kill all that is left of the command
	gone   chan struct{} // closed when the reaper has exited

	outputs []*os.File
	copying sync.WaitGroup
	ending  atomic.Bool
}

// spawn has the executable perfrun start a command. A nil stderr joins stdout.
func spawn(perfrun string, command request, stdin io.Reader, stdout, stderr io.Writer) (*child, error) {
	c := &child{exited: make(chan struct{}), gone: make(chan struct{})}
	reaper := exec.Command(perfrun, ReaperArgument)
	// In a group of its own, it outlives a SIGKILL to the launcher's.
	reaper.Stdin, reaper.SysProcAttr = stdin, &syscall.SysProcAttr{Setpgid: true}
	for n, to := range []io.Writer{stdout, stderr} {
		if to == nil {
			continue
		}
		read, write, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer func() { _ = write.Close() }()
		if reaper.Stderr = write; n == 0 {
			reaper.Stdout = write
		}
		c.outputs = append(c.outputs, read)
		c.copying.Go(func() { c.copy(to, read) })
	}
	reports, err := c.startReaper(reaper)
	if err != nil {
		return nil, err
	}
	deadline, decoder := time.Now().Add(launchTimeout), gob.NewDecoder(reports)
	_, _ = c.hold.SetWriteDeadline(deadline), reports.SetReadDeadline(deadline)
	var launched launch
	if err = cmp.Or(gob.NewEncoder(c.hold).Encode(command), decoder.Decode(&launched)); err != nil {
		_ = reaper.Process.Kill()
		err = fmt.Errorf("the agent %s did not answer (%w); it must be a perfrun of this version, so name one with --agent", perfrun, err)
	} else if launched.Error != "" {
		err = errors.New(launched.Error)
	}
	_ = reports.SetReadDeadline(time.Time{})
	c.pid = launched.PID
	go func() {
		if decoder.Decode(&c.outcome) != nil {
			c.Code = 128 + int(syscall.SIGKILL) // the reaper was killed, which ends the command
		}
		close(c.exited)
		_ = reaper.Wait() // all that matters was reported
		_, _ = reports.Close(), c.hold.Close()
		close(c.gone)
	}()
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (c *child) startReaper(reaper *exec.Cmd) (reports *os.File, err error) {
	requests, hold, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	reports, reporter, err := os.Pipe()
	if err == nil {
		reaper.ExtraFiles = []*os.File{requests, reporter}
		err = reaper.Start()
	}
	_, _ = requests.Close(), reporter.Close()
	if err != nil {
		_, _ = hold.Close(), reports.Close()
		return nil, err
	}
	c.reaper, c.hold = reaper.Process.Pid, hold
	return reports, nil
}

// release kills the command, if it still runs, and all that it started.
func (c *child) release() { _ = c.hold.Close() }

func (c *child) running() bool {
	select {
	case <-c.exited:
		return false
	default:
		return true
	}
}

// A daemon that inherited a pipe may hold it open for ever. So after the exit, copying
// stops when the pipe falls silent, or has given more than it can have held.
const (
	drainSilence = 200 * time.Millisecond
	drainBytes   = 2 << 20
)

func (c *child) copy(to io.Writer, from *os.File) {
	defer func() { _ = from.Close() }()
	buffer := make([]byte, 64<<10)
	for drained := 0; drained < drainBytes; {
		ending := c.ending.Load()
		if ending {
			_ = from.SetReadDeadline(time.Now().Add(drainSilence))
		}
		n, err := from.Read(buffer)
		if ending {
			drained += n
		}
		if n > 0 {
			if _, err := to.Write(buffer[:n]); err != nil {
				to = io.Discard // a full disk must not block the process
			}
		}
		if err != nil && (ending || !errors.Is(err, os.ErrDeadlineExceeded)) {
			return
		}
	}
}

// drain returns when the output of the exited process has been written.
func (c *child) drain() {
	c.ending.Store(true)
	for _, output := range c.outputs {
		_ = output.SetReadDeadline(time.Now().Add(drainSilence))
	}
	c.copying.Wait()
}

func orDiscard(w io.Writer) io.Writer {
	if w == nil {
		return io.Discard
	}
	return w
}
