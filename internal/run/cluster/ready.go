package cluster

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/perfrun/perfrun/internal/agent"
	"github.com/perfrun/perfrun/internal/agent/wire"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/wait"
)

const (
	jobTimeout    = 10 * time.Minute
	probeTimeout  = 5 * time.Second
	maxRetryPause = 250 * time.Millisecond
	// A command may start a JVM, and would starve the component if tried as often.
	commandRetry = time.Second
)

var errEndedEarly = errors.New("was ended before it was ready")

// expectLogLine returns a channel that is closed when the readiness line is logged, or nil.
func (m *Member) expectLogLine() (<-chan struct{}, error) {
	if m.Component.Ready == nil || m.Component.Ready.Log == "" {
		return nil, nil
	}
	pattern, err := regexp.Compile(m.Component.Ready.Log)
	if err != nil {
		return nil, fmt.Errorf("components.%s.ready.log: %w", m.Spec.Component, err)
	}
	return m.log.Expect(pattern), nil
}

// awaitProbes returns when every probe has passed, or a job has succeeded.
func (m *Member) awaitProbes(parent context.Context, current *start, logged <-chan struct{}) error {
	ready := m.Component.Ready
	if ready == nil {
		ready = &scenario.Ready{Timeout: scenario.Duration(jobTimeout)}
	}
	ctx, cancel := context.WithTimeout(parent, ready.Timeout.Std())
	defer cancel()
	probed := make(chan error, 1)
	go func() {
		if m.Component.Job {
			<-ctx.Done()
			probed <- errors.New("the job is still running")
			return
		}
		probed <- m.probe(ctx, ready, logged)
	}()
	select {
	case <-current.ended:
		if current.failure != nil {
			return current.failure
		}
		if !m.Component.Job {
			return fmt.Errorf("%s %w", m.Name, errEndedEarly)
		}
		return nil
	case err := <-probed:
		if err == nil || parent.Err() != nil {
			return context.Cause(parent)
		}
		return &Failure{Kind: result.KindNotReady, Member: m, Message: fmt.Sprintf(
			"%s was not ready within %s: %v; see its log, or raise components.%s.ready.timeout", m.Name, ready.Timeout, err, m.Spec.Component)}
	}
}

func (m *Member) probe(ctx context.Context, ready *scenario.Ready, logged <-chan struct{}) error {
	if logged != nil {
		select {
		case <-logged:
		case <-ctx.Done():
			return fmt.Errorf("no log line matched %q", ready.Log)
		}
	}
	helper := m.cluster.Helper
	if ready.TCP != 0 || ready.HTTP != "" {
		if awaitReady(ctx, helper) != nil {
			return errors.New("the helper agent that probes it did not start")
		}
	}
	if ready.TCP != 0 {
		if err := wait.Retry(ctx, maxRetryPause, func(ctx context.Context) error { return m.dial(ctx, ready.TCP) }); err != nil {
			return err
		}
	}
	if ready.HTTP != "" {
		url := m.Fill(ready.HTTP)
		err := wait.Retry(ctx, maxRetryPause, func(ctx context.Context) error {
			_, err := agent.Get.Call(ctx, helper.Client, probeTimeout, url)
			if errors.Is(err, wire.ErrNoAnswer) || errors.Is(err, context.DeadlineExceeded) {
				err = fmt.Errorf("%s: %w", url, err) // the helper's own errors name it already
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if len(ready.Command) > 0 {
		return wait.Retry(ctx, commandRetry, func(ctx context.Context) error {
			_, err := m.Run(ctx, ready.Command)
			return err
		})
	}
	return nil
}

// Fill fills in this replica's placeholders.
func (m *Member) Fill(text string) string { return m.cluster.names.fill(text, m.Name, m.replica) }

func (m *Member) dial(ctx context.Context, port int) error {
	target, declared := m.cluster.names.addresses[address(m.Name, port)]
	if !declared {
		// Only declared ports are remapped, so the program listens on this one.
		host, _, err := m.cluster.Scope.Endpoint(m.Name, port)
		if err != nil {
			return err
		}
		target = address(host, port)
	}
	_, err := agent.Dial.Call(ctx, m.cluster.Helper.Client, probeTimeout, target)
	return err
}
