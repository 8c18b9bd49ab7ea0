package load

import (
	"bytes"
	"context"
	"sync"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/agent/clock"
	"github.com/perfrun/perfrun/internal/agent/latency"
	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/null"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/scenario"
)

func testConfig() Config {
	return Config{Run: "test", Shards: 1, Workload: scenario.Workload{
		Devices: 100, Topics: 4, Gateways: 3, Applications: 2, Consumers: 4,
		Payload: scenario.Payload{{Size: 128, Weight: 1}}, PayloadRandom: 1, Oversize: "refuse",
		InFlight: 3000, InFlightBytes: 16 << 20, SendTimeout: scenario.Duration(5 * time.Second),
	}}
}

func nullDriver(c Config) driver.Driver {
	return null.New(driver.Config{Run: c.Run, Workload: c.Workload})
}

// rig is a whole run in one process, driven as the launcher drives one.
type rig struct {
	t            testing.TB
	clock        *clock.Clock
	gateways     []*Gateways
	applications []*Applications
	stages       int
	times        map[string]*latency.Histogram
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newRig paces with the runtime's timers, which synctest controls.
func newRig(t testing.TB, c Config, d driver.Driver) *rig {
	r := &rig{t: t, clock: clock.New(), times: map[string]*latency.Histogram{measure.Lag: latency.New(), measure.Publish: latency.New(), measure.EndToEnd: latency.New()}}
	for c.Shard = range c.Shards {
		applications, gateways := must(NewApplications(t.Context(), c, d, r.clock)), must(NewGateways(t.Context(), c, d, r.clock))
		gateways.newAlarm, gateways.spins = func() alarm { return runtimeAlarm{} }, false
		r.applications, r.gateways = append(r.applications, applications), append(r.gateways, gateways)
		t.Cleanup(func() { _, _ = gateways.Close(), applications.Close() })
	}
	return r
}

// send runs a stage on every shard, hands over the manifests, and sums the reports.
func (r *rig) send(ctx context.Context, stage Stage) (sum measure.SendReport, failure error) {
	stage.ID, stage.Start = r.stages, r.clock.Now()
	r.stages++
	var mu sync.Mutex
	var shards sync.WaitGroup
	for _, g := range r.gateways {
		shards.Go(func() {
			report, err := g.Send(ctx, stage)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				failure = err
			}
			report.Sent, report.Acknowledged, report.Unsent = report.Sent+sum.Sent, report.Acknowledged+sum.Acknowledged, report.Unsent+sum.Unsent
			sum = report
		})
	}
	shards.Wait()
	for _, g := range r.gateways {
		for _, chunk := range g.Manifest() {
			for _, a := range r.applications {
				if err := a.Expect(chunk); err != nil {
					r.t.Error(err)
				}
			}
		}
	}
	return sum, failure
}

func (r *rig) mustSend(stage Stage) measure.SendReport { return must(r.send(r.t.Context(), stage)) }

// poll gathers the timings into r.times, and returns the first shard's sends.
func (r *rig) poll() measure.Sends {
	var sends measure.Sends
	for i := len(r.gateways) - 1; i >= 0; i-- {
		progress := r.gateways[i].Progress()
		sends = progress.Sends
		for _, timing := range append(progress.Timings, r.applications[i].Progress().Timings...) {
			r.times[timing.Kind].Merge(must(latency.Decode(timing.Histogram)))
		}
	}
	return sends
}

func (r *rig) want(want result.Counts) {
	r.t.Helper()
	var got result.Counts
	for _, a := range r.applications {
		for _, final := range must(a.Final()) {
			got.Add(final.Counts)
		}
	}
	if got != want {
		r.t.Errorf("counts are %+v, want %+v", got, want)
	}
}

// scripted lets a test decide what becomes of each send. Its forward hands a message to the null driver.
type scripted struct {
	driver.Driver
	send func(gateway int, m driver.Message, forward func(), done driver.Completion)
}

type scriptedProducer struct {
	driver.Producer
	send func(driver.Message)
}

func (p scriptedProducer) Send(m driver.Message) { p.send(m) }
func (p scriptedProducer) Flush()                {}

func (s scripted) Producer(ctx context.Context, gateway int, topics []int, done driver.Completion) (driver.Producer, error) {
	inner, err := s.Driver.Producer(ctx, gateway, topics, driver.CompletionFunc(func(uint64, driver.Outcome, error) {}))
	var mu sync.Mutex
	return scriptedProducer{inner, func(m driver.Message) {
		m.Body = bytes.Clone(m.Body)
		s.send(gateway, m, func() {
			mu.Lock()
			defer mu.Unlock()
			inner.Send(m)
			inner.Flush()
		}, done)
	}}, err
}
