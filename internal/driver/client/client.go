// Package client runs an outside program in place of a driver's producers and
// consumers. The agent still paces, times and checks every message.
package client

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
)

const (
	replyTimeout = 2 * time.Minute  // a JVM under a profiler, on a busy machine
	exitTimeout  = 60 * time.Second // writing out a recording
	termTimeout  = 10 * time.Second
)

// ErrFailed is a client that has exited, hung or broken the protocol.
var ErrFailed = errors.New("the client failed")

// Driver is a running client. Topics, keys and the promise of order are those of the driver that it wraps.
type Driver struct {
	driver.Driver
	config driver.Config
	limits driver.Limits
	child  *exec.Cmd
	exited chan struct{}
	// laneCount is 0 unless each partition is a topic of its own to the broker, and so to the client.
	laneCount int

	writing sync.Mutex
	input   *os.File

	// life ends when the client is of no more use, with the reason as its cause.
	life context.Context
	end  context.CancelCauseFunc

	mu          sync.Mutex
	connections map[uint32]*connection
	nextID      uint32
}

// Options say what to run.
type Options struct {
	Command []string
	Config  driver.Config
	Limits  driver.Limits
	Log     io.Writer // gets the client's standard error
}

// Start runs the client with the agent's environment, and returns once it has accepted the workload.
func Start(ctx context.Context, inner driver.Driver, o Options) (*Driver, error) {
	d := &Driver{Driver: inner, config: o.Config, limits: o.Limits, exited: make(chan struct{}), connections: map[uint32]*connection{}}
	d.laneCount = laneCount(inner)
	d.life, d.end = context.WithCancelCause(context.Background())
	output, err := d.spawn(o)
	if err != nil {
		return nil, fmt.Errorf("cannot start the client, which must be in the component's image: %w", err)
	}
	// Registered first, since the reply can be there as soon as reading starts.
	session := d.register(&connection{})
	go d.read(output, o.Log)
	if err := session.request(ctx, frameHello, newHello(o.Config, o.Limits)); err != nil {
		_ = d.stop(0)
		return nil, err
	}
	return d, nil
}

// spawn makes the pipes itself, because it needs deadlines on them.
func (d *Driver) spawn(o Options) (output *os.File, err error) {
	childIn, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	output, childOut, err := os.Pipe()
	if err == nil {
		d.child = exec.Command(o.Command[0], o.Command[1:]...)
		d.child.Stdin, d.child.Stdout, d.child.Stderr, d.child.WaitDelay = childIn, childOut, o.Log, time.Second
		err = d.child.Start()
	}
	_, _ = childIn.Close(), childOut.Close()
	if err != nil {
		_, _ = input.Close(), output.Close()
		return nil, err
	}
	d.input = input
	go func() {
		_ = d.child.Wait()
		close(d.exited)
		// A process that the client started may keep the pipe open, so reading the last frames needs a deadline.
		_ = output.SetReadDeadline(time.Now().Add(time.Second))
	}()
	return output, nil
}

func (d *Driver) fail(err error) {
	d.end(fmt.Errorf("%w: %s; see the component's log", ErrFailed, d.config.Mask(err.Error())))
}

// read hands each frame to its connection until the client's output ends.
func (d *Driver) read(output *os.File, log io.Writer) {
	in := bufio.NewReaderSize(output, 256<<10)
	err := awaitGreeting(in, log)
	var payload []byte
	for err == nil {
		var kind byte
		var id uint32
		if kind, id, payload, err = readFrame(in, payload); err == nil {
			err = d.dispatch(kind, id, payload)
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, os.ErrDeadlineExceeded) {
		err = d.gone()
	}
	d.fail(err)
	d.mu.Lock()
	var orphans []*driver.Pending
	for _, c := range d.connections {
		if c.pending != nil {
			orphans = append(orphans, c.pending)
		}
	}
	d.mu.Unlock()
	for _, pending := range orphans {
		pending.Abandon(context.Cause(d.life))
	}
	_, _ = io.Copy(io.Discard, in) // a full pipe would keep it from exiting
	_ = output.Close()
}

// gone says why the client's streams have closed.
func (d *Driver) gone() error {
	select {
	case <-d.exited:
		return fmt.Errorf("it ended early (%s)", d.child.ProcessState)
	case <-time.After(2 * time.Second):
		return errors.New("it closed its standard streams")
	}
}

func (d *Driver) dispatch(kind byte, id uint32, payload []byte) error {
	d.mu.Lock()
	c, opened := d.connections[id], id < d.nextID
	d.mu.Unlock()
	switch {
	case !opened:
		return fmt.Errorf("it wrote a frame for connection %d, which was never opened", id)
	case c == nil: // the request for it has timed out
		return nil
	}
	return c.receive(kind, payload)
}

// write sends a frame. A client that will not read it has failed, since half a frame cannot be taken back.
func (d *Driver) write(frame []byte, timeout time.Duration) error {
	d.writing.Lock()
	defer d.writing.Unlock()
	if d.life.Err() == nil {
		_ = d.input.SetWriteDeadline(time.Now().Add(timeout))
		if _, err := d.input.Write(sealFrame(frame)); errors.Is(err, os.ErrDeadlineExceeded) {
			d.fail(fmt.Errorf("it did not read its standard input for %s, and must never block on the broker", timeout))
		} else if err != nil {
			d.fail(d.gone())
		}
	}
	return context.Cause(d.life)
}

// Close ends the client's input and waits for it to exit by itself, so that its recording is whole.
func (d *Driver) Close() error {
	timeout := exitTimeout
	if d.life.Err() != nil {
		timeout = 0
	}
	return d.stop(timeout)
}

func (d *Driver) stop(timeout time.Duration) error {
	healthy := d.life.Err() == nil
	d.end(driver.ErrClosed)
	_ = d.input.Close()
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		select {
		case <-d.exited:
		case <-time.After(timeout):
			_ = d.child.Process.Signal(signal)
		}
		timeout = termTimeout
	}
	select {
	case <-d.exited:
	case <-time.After(termTimeout):
		return errors.New("the client could not be killed")
	}
	if healthy && !d.child.ProcessState.Success() {
		return fmt.Errorf("the client should exit with 0 when its standard input ends, and did not (%s)", d.child.ProcessState)
	}
	return nil
}
