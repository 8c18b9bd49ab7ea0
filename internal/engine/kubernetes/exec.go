package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/remotecommand"
	utilexec "k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/perfrun/perfrun/internal/engine"
)

func (i *instance) Exec(ctx context.Context, spec engine.ExecSpec) (int, error) {
	s, err := i.current()
	if err != nil {
		return 0, err
	}
	code, err := i.exec(ctx, s.container, spec)
	if err != nil && ctx.Err() == nil {
		return 0, i.unlessExited(ctx, s, fmt.Errorf("running %s in %s: %w", spec.Command[0], i.spec.Name, err))
	}
	return code, err
}

// unlessExited returns err, or ErrNotRunning if an exit explains it. The kubelet takes a moment to report one.
func (i *instance) unlessExited(ctx context.Context, s *start, err error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if _, late := i.scope.pods.await(ctx, i.pod, func(p podState) bool { return !p.running(s.container) }); late == nil {
		return i.notRunning()
	}
	return err
}

func (i *instance) exec(ctx context.Context, container string, spec engine.ExecSpec) (int, error) {
	executor, err := i.executor(container, spec)
	if err != nil {
		return 0, err
	}
	var closed atomic.Bool
	defer closed.Store(true)
	options := remotecommand.StreamOptions{Stdout: untilClosed{spec.Stdout, &closed}, Stderr: untilClosed{spec.Stderr, &closed}}

	// Closing the connection ends neither the command nor, on every runtime, its
	// input. So a cancellation ends the input first and the connection a moment later.
	input, feed := io.Pipe()
	defer func() { _ = input.Close() }()
	if spec.Stdin != nil {
		options.Stdin = input
		go func() {
			_, _ = io.Copy(feed, spec.Stdin)
			_ = feed.Close()
		}()
	}
	connection, disconnect := context.WithCancel(context.WithoutCancel(ctx))
	defer disconnect()
	defer context.AfterFunc(ctx, func() {
		_ = feed.Close()
		time.AfterFunc(time.Second, disconnect)
	})()

	err = executor.StreamWithContext(connection, options)
	var exited utilexec.ExitError
	switch {
	case ctx.Err() != nil:
		return 0, ctx.Err()
	case errors.As(err, &exited):
		return exited.ExitStatus(), nil
	}
	return 0, withFix(err)
}

// executor speaks WebSocket, which proxies pass on, and SPDY to a server too old for that.
func (i *instance) executor(container string, spec engine.ExecSpec) (remotecommand.Executor, error) {
	e := i.scope.engine
	request := e.pods(http.MethodPost).Name(i.pod).SubResource("exec").Param("container", container).
		Param("stdin", fmt.Sprint(spec.Stdin != nil)).Param("stdout", "true").Param("stderr", "true")
	for _, word := range spec.Command {
		request.Param("command", word)
	}
	websocket, err := remotecommand.NewWebSocketExecutor(e.config, http.MethodGet, request.URL().String())
	if err != nil {
		return nil, err
	}
	spdy, err := remotecommand.NewSPDYExecutor(e.config, http.MethodPost, request.URL())
	if err != nil {
		return nil, err
	}
	return remotecommand.NewFallbackExecutor(websocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
}

// script runs a shell script in a helper container, and fails with its error output.
func (i *instance) script(ctx context.Context, container, script string, stdin io.Reader, stdout io.Writer) error {
	var errorOutput strings.Builder
	code, err := i.exec(ctx, container, engine.ExecSpec{Command: []string{"sh", "-c", script}, Stdin: stdin, Stdout: stdout, Stderr: &errorOutput})
	if err == nil && code != 0 {
		return fmt.Errorf("exit code %d: %s", code, strings.TrimSpace(errorOutput.String()))
	}
	return err
}

// quote makes text one word of a shell command.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// untilClosed keeps client-go from starting a write to a caller's stream after exec has returned.
type untilClosed struct {
	writer io.Writer
	closed *atomic.Bool
}

func (w untilClosed) Write(p []byte) (int, error) {
	if w.writer != nil && !w.closed.Load() {
		// After a failed write client-go stops reading, and the command would never end.
		_, _ = w.writer.Write(p)
	}
	return len(p), nil
}
