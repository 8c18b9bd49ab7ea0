package fleet

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perfrun/perfrun/internal/agent"
	"github.com/perfrun/perfrun/internal/agent/clock"
	"github.com/perfrun/perfrun/internal/agent/host"
	"github.com/perfrun/perfrun/internal/agent/latency"
	"github.com/perfrun/perfrun/internal/agent/load"
	"github.com/perfrun/perfrun/internal/agent/wire"
	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/null"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/scenario"
)

// link is one direction of an agent's stream, which counts and may delay what passes.
type link struct {
	io.Writer
	bytes *atomic.Int64
	delay time.Duration
}

func (l link) Write(data []byte) (int, error) {
	time.Sleep(l.delay)
	l.bytes.Add(int64(len(data)))
	return l.Writer.Write(data)
}

// simulation is real agents in this process, around a broker in memory.
type simulation struct {
	t        *testing.T
	broker   driver.Driver
	traffic  atomic.Int64
	out, in  time.Duration // delays to and from an agent
	lastPipe io.Closer
}

func (s *simulation) agent(name string, skew time.Duration) Agent {
	agentIn, launcherOut := io.Pipe()
	launcherIn, agentOut := io.Pipe()
	skewed := clock.New()
	skewed.Shift(skew)
	answers := link{agentOut, &s.traffic, s.in}
	go func() {
		_ = agentOut.CloseWithError(agent.Serve(context.Background(), agentIn, answers,
			agent.Options{Open: func(driver.Config) (driver.Driver, error) { return s.broker, nil }, Clock: skewed, Host: host.Process{}}))
	}()
	s.t.Cleanup(func() { _ = launcherOut.Close() })
	s.lastPipe = launcherOut
	return Agent{Name: name, Client: wire.NewClient(launcherIn, link{launcherOut, &s.traffic, s.out})}
}

func simulate(t *testing.T, gateways, applications int) (*simulation, *Fleet) {
	workload := scenario.Workload{
		Payload: scenario.Payload{{Size: 64, Weight: 1}}, Devices: 1900, Topics: 3, SendTimeout: scenario.Duration(time.Minute),
		Gateways: scenario.Count(gateways), Applications: scenario.Count(applications), Consumers: 2, InFlight: 10_000, InFlightBytes: 1 << 24,
	}
	s, f := &simulation{t: t, broker: null.New(driver.Config{Run: "sim", Workload: workload})}, &Fleet{}
	shards := func(role string, count int) (agents []Agent) {
		for shard := range count {
			a := s.agent(fmt.Sprint(role, "-", shard+1), 0)
			a.Config = load.Config{Run: "sim", Workload: workload, Shard: shard, Shards: count}
			agents = append(agents, a)
		}
		return agents
	}
	f.Gateways, f.Applications = shards("gateways", gateways), shards("applications", applications)
	must(t, f.Open(t.Context()))
	return s, f
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTwoHundredAgentsCountExactlyWithTrafficThatIgnoresMessages(t *testing.T) {
	const gateways, applications = 190, 10
	traffic := map[int64]int64{}
	for _, messages := range []int64{4_001, 400_001} {
		s, f := simulate(t, gateways, applications)
		sent, err := f.Send(t.Context(), load.Stage{Start: time.Now().UnixNano(), Messages: messages})
		must(t, err)
		must(t, f.HandOver(t.Context()))
		_, err = f.Drain(t.Context(), load.Drain{Timeout: time.Minute})
		must(t, err)
		progress, err := f.Progress(t.Context())
		must(t, err)
		finals, err := f.Final(t.Context())
		must(t, err)

		merged := latency.New()
		for _, p := range progress {
			for _, timing := range p.Timings {
				histogram, err := latency.Decode(timing.Histogram)
				must(t, err)
				if timing.Kind == measure.EndToEnd {
					merged.Merge(histogram)
				}
			}
		}
		if sent.Acknowledged != messages || merged.Count() != messages*applications || len(finals) != applications {
			t.Fatalf("of %d messages, %d acknowledged and %d timed in %d applications", messages, sent.Acknowledged, merged.Count(), len(finals))
		}
		for i, app := range finals {
			if app.Application != i || app.Counts != (result.Counts{Received: messages}) {
				t.Errorf("application %d: %+v", i, app)
			}
		}
		traffic[messages] = s.traffic.Load()
	}
	t.Logf("bytes between launcher and agents, by messages: %v", traffic)
	// Histograms fill more of their fixed buckets; nothing else may grow.
	if traffic[400_001] > 4*traffic[4_001] {
		t.Errorf("a hundred times the messages took %v bytes", traffic)
	}
}

func TestDeadAgentIsNamed(t *testing.T) {
	s, f := simulate(t, 2, 3)
	_ = s.lastPipe.Close()
	if _, err := f.Progress(t.Context()); err == nil || !strings.HasPrefix(err.Error(), "applications-3: the agent is gone") {
		t.Errorf("err = %v", err)
	}
}

func TestSkewIsFoundWithinItsUncertaintyOverALopsidedLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &simulation{t: t}
		reference := s.agent("helper", time.Hour)
		s.out, s.in = 9*time.Millisecond, time.Millisecond
		f := &Fleet{Gateways: []Agent{s.agent("ahead", time.Hour+time.Second)}, Applications: []Agent{s.agent("same", time.Hour)}}

		offsets, err := f.Offsets(t.Context(), reference, clock.New())
		must(t, err)
		if ahead := offsets[0]; ahead.Uncertainty != 5*time.Millisecond || (ahead.Value-time.Second).Abs() > ahead.Uncertainty {
			t.Errorf("ahead: %+v", ahead)
		}
		if offsets[1] != (Offset{}) {
			t.Errorf("an agent on the reference's own clock has %+v", offsets[1])
		}
		must(t, f.Correct(t.Context(), offsets))
		if offsets, err = f.Offsets(t.Context(), reference, clock.New()); err != nil || offsets[0].Value != 0 {
			t.Errorf("after correcting: %+v, %v", offsets, err)
		}
	})
}
