package imagejob

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/perfrun/perfrun/internal/engine"
)

const (
	oneOffTimeout = 5 * time.Minute
	maxOutput     = 32 << 20
)

var oneOffs atomic.Int64

// OneOff does a job in a new instance with the image, user and environment of
// like. The request is built last, because its paths start with the instance's root.
func OneOff(ctx context.Context, scope engine.Scope, like engine.Spec, files []engine.File, build func(root string) Request) (Reply, error) {
	name := fmt.Sprintf("perfrun-once-%d", oneOffs.Add(1))
	var log Output
	spec := engine.Spec{
		Name: name, Component: name, Image: like.Image, Agent: true, Entrypoint: command(scope, build(scope.Root(name))),
		Env: like.Env, User: like.User, Placement: like.Placement, Files: files, Log: &log,
	}
	exit, err := RunOnce(ctx, scope, spec, nil)
	if err != nil {
		return Reply{}, err
	}
	return log.reply(exit.Code)
}

// RunOnce runs an instance to its end, calls after with it if it succeeded, and removes it.
func RunOnce(ctx context.Context, scope engine.Scope, spec engine.Spec, after func(context.Context, engine.Instance) error) (engine.Exit, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, oneOffTimeout, fmt.Errorf("%s did not end within %s", spec.Name, oneOffTimeout))
	defer cancel()
	instance, err := scope.Create(ctx, spec)
	if err != nil {
		return engine.Exit{}, err
	}
	defer func() { _ = instance.Remove(ctx) }() // closing the run tries again
	if err := instance.Start(ctx); err != nil {
		return engine.Exit{}, err
	}
	exit, err := instance.Wait(ctx)
	if ctx.Err() != nil {
		return exit, context.Cause(ctx)
	}
	if err == nil && exit.Code == 0 && after != nil {
		err = after(ctx, instance)
	}
	return exit, err
}

// Exec does a job in a running instance that was created with Spec.Agent.
func Exec(ctx context.Context, scope engine.Scope, instance engine.Instance, request Request) (Reply, error) {
	var log Output
	code, err := instance.Exec(ctx, engine.ExecSpec{Command: command(scope, request), Stdout: &log, Stderr: &log})
	if err != nil {
		return Reply{}, err
	}
	return log.reply(code)
}

// command encodes the request so that no engine expands anything in it.
func command(scope engine.Scope, request Request) []string {
	raw, _ := json.Marshal(request) // only strings and numbers
	return []string{scope.AgentPath(), "image-job", base64.RawURLEncoding.EncodeToString(raw)}
}

// Output keeps a bounded amount of what an instance prints.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.text.Write(p[:min(len(p), maxOutput-o.text.Len())])
	return len(p), nil
}

// String is the start of the output, on one line.
func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return fmt.Sprintf("%.600s", strings.Join(strings.Fields(o.text.String()), " "))
}

func (o *Output) reply(code int) (Reply, error) {
	o.mu.Lock()
	_, line, found := strings.Cut(o.text.String(), marker)
	o.mu.Unlock()
	var reply Reply
	if !found {
		return reply, fmt.Errorf("perfrun exited with code %d inside it: %s", code, o)
	}
	if err := json.NewDecoder(strings.NewReader(line)).Decode(&reply); err != nil {
		return reply, fmt.Errorf("reading perfrun's answer from inside it: %w", err)
	}
	if reply.Error != "" {
		return reply, errors.New(reply.Error)
	}
	return reply, nil
}
