package kubernetes

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/perfrun/perfrun/internal/engine"
)

// shell is a shell kept open in a container. A new exec costs the node a tenth
// of a second, which would delay faults and show in the usage it samples.
type shell struct {
	instance  *instance
	container string

	mu     sync.Mutex
	input  io.Writer
	output *bufio.Reader
	stop   func() // nil while there is no connection
}

const (
	endOfOutput = "perfrun: end of output"
	// shellMark is in the shell's command line, so that Pause can leave it running.
	shellMark      = "perfrun-shell"
	maxShellOutput = 4 << 20
)

var errShellEnded = errors.New("its shell has ended")

// run returns a script's output. A kept connection may have broken meanwhile,
// so the script may run twice.
func (s *shell) run(ctx context.Context, script string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		fresh := s.stop == nil
		if fresh {
			s.connect()
		}
		release := context.AfterFunc(ctx, s.stop)
		output, err := s.exchange(script)
		if release() && err == nil {
			return output, nil
		}
		s.stop()
		s.stop = nil
		if fresh || ctx.Err() != nil {
			return "", cmp.Or(ctx.Err(), err)
		}
	}
}

// runSilent runs a script that prints only when it fails.
func (s *shell) runSilent(ctx context.Context, script string) error {
	output, err := s.run(ctx, script)
	if output != "" {
		return errors.New(output)
	}
	return err
}

func (s *shell) connect() {
	ctx, cancel := context.WithCancel(s.instance.scope.life)
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	end := func(err error) {
		cancel()
		_ = stdin.CloseWithError(err)
		_ = stdout.CloseWithError(err)
	}
	s.input, s.output, s.stop = input, bufio.NewReader(output), func() { end(errShellEnded) }
	go func() {
		_, err := s.instance.exec(ctx, s.container, engine.ExecSpec{Command: []string{busybox, "sh", "-s", shellMark}, Stdin: stdin, Stdout: stdout})
		end(cmp.Or(err, errShellEnded))
	}()
}

func (s *shell) exchange(script string) (string, error) {
	if _, err := io.WriteString(s.input, script+"\necho; echo "+endOfOutput+"\n"); err != nil {
		return "", err
	}
	var output strings.Builder
	for output.Len() < maxShellOutput {
		line, err := s.output.ReadSlice('\n')
		if err != nil {
			return "", err
		}
		if string(line) == endOfOutput+"\n" {
			return strings.TrimSpace(output.String()), nil
		}
		output.Write(line)
	}
	return "", errors.New("its shell does not stop writing")
}

func (s *shell) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stop != nil {
		s.stop()
		s.stop = nil
	}
}
