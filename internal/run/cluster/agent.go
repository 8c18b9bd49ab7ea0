package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/perfrun/perfrun/internal/agent"
	"github.com/perfrun/perfrun/internal/agent/wire"
	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/format/promtext"
)

const (
	greetingTimeout = time.Minute
	// fetchTimeout is the backstop for observers' calls, which last as long as a measurement.
	fetchTimeout = 30 * 24 * time.Hour
)

// agentProcess is an agent inside a member.
type agentProcess struct {
	input io.Closer
	ended chan struct{}
}

func (m *Member) startAgent(ctx context.Context, current *start) error {
	agentIn, launcherOut := io.Pipe()
	launcherIn, agentOut := io.Pipe()
	s := &agentProcess{input: launcherOut, ended: make(chan struct{})}
	go func() {
		defer close(s.ended)
		code, err := m.Instance.Exec(m.cluster.background, engine.ExecSpec{
			Command: []string{m.cluster.Scope.AgentPath(), "agent", "serve"},
			Stdin:   agentIn, Stdout: agentOut, Stderr: m.log,
		})
		// The exit is reported before the pipes close, so that it is the first cause, and not a failed call.
		_ = m.noteExit(current, engine.Exit{Code: code, OOMKilled: code == 128+9 && m.sawOOMKill()}, err)
		_ = agentOut.Close()
		_ = agentIn.Close()
	}()
	client := wire.NewClient(launcherIn, launcherOut)
	if _, err := agent.Describe.Call(ctx, client, greetingTimeout, agent.None{}); err != nil {
		return fmt.Errorf("cannot reach the agent in %s: %w", m.Name, err)
	}
	m.agent, m.Client = s, client
	m.Agent = func(ctx context.Context, path string) ([]byte, error) {
		return agent.Debug.Call(ctx, client, fetchTimeout, path)
	}
	return nil
}

// sawOOMKill asks the member's cgroup, since an engine tells only of the main process.
func (m *Member) sawOOMKill() bool {
	ctx, cancel := context.WithTimeout(m.cluster.background, probeTimeout)
	defer cancel()
	usage, err := m.Instance.Usage(ctx)
	return err == nil && usage.OOMKills > 0
}

func (s *agentProcess) close(ctx context.Context, client *wire.Client) {
	_, _ = agent.Close.Call(ctx, client, fetchTimeout, agent.None{}) // the agent may be gone already
	_ = s.input.Close()
	select {
	case <-s.ended:
	case <-ctx.Done():
	}
}

// Get fetches a URL from inside the run's network.
func (c *Cluster) Get(ctx context.Context, url string) ([]byte, error) {
	select {
	case <-c.Helper.ready:
		c.requests.add(c.Resolve(url))
		return agent.Get.Call(ctx, c.Helper.Client, fetchTimeout, c.Resolve(url))
	default:
		return nil, fmt.Errorf("cannot fetch %s: the helper agent has not started", url)
	}
}

// Scrape fetches part of a page of Prometheus text from inside the run's network.
func (c *Cluster) Scrape(ctx context.Context, request promtext.Request) (promtext.Excerpt, error) {
	select {
	case <-c.Helper.ready:
		c.requests.add(request.URL)
		return agent.Scrape.Call(ctx, c.Helper.Client, fetchTimeout, request)
	default:
		return promtext.Excerpt{}, errors.New("the helper agent has not started")
	}
}
