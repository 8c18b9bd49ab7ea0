package e2e

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/testenv"
)

// wantImpaired checks a run whose first rule delays each way between the gateways and the broker by 100 ms.
func (r *run) wantImpaired() {
	r.t.Helper()
	// If a single message had met no delay, such as after a restart, it would be the first point of the curve.
	if least := r.Timings["publish"].Curve[0]; least.Percentile != 0 || least.Seconds < 0.198 || r.Delivery.Lost != 0 {
		r.t.Errorf("the quickest send is %+v, with %+v", least, r.Delivery)
	}
	rule := r.Network[0]
	if p, trip := rule.Packets, rule.RoundTrip; !rule.Throughout || p.Delayed == 0 || p.Dropped+p.Overflow != 0 || *trip.Median < 0.198 || *trip.Before > 0.1 {
		r.t.Errorf("%+v with %+v", rule, p)
	}
	for _, f := range r.Faults {
		if f.Recovery == nil {
			r.t.Errorf("fault = %+v", f)
		}
	}
}

func TestADelayOutlastsARestartAndADisconnection(t *testing.T) {
	t.Parallel()
	testenv.NeedDocker(t)
	r := startRun(t, brief("docker", set("workload.rate=200", "workload.duration=15s", "workload.delivery=at-least-once", `faults=[
		{between: [gateways, broker], delay: 100ms},
		{at: 1s, from: broker, to: applications, partition: true, for: 1s},
		{at: 3s, kill: broker, restartAfter: 0s},
		{at: 7s, disconnect: broker, for: 500ms},
		{at: 10s, between: [applications, broker], reset: true}]`)...)...).finish(0)
	r.wantImpaired()
	if cut, reset := r.Network[1], r.Network[2]; cut.Packets.Dropped == 0 || r.Faults[0].LongestGap < 0.9 || *reset.Connections == 0 || r.Metrics["cpu.perMessage.broker"] <= 0 {
		t.Errorf("%+v and %+v with %+v", cut, reset, r.Faults)
	}
	wantText(t, r.read(result.ReadmeFile), "## Network", "delay 100ms between gateways and broker", "whole run")
}

func TestARuleThatMatchesNothingFailsTheRun(t *testing.T) {
	t.Parallel()
	testenv.NeedDocker(t)
	r := startRun(t, brief("docker", set("workload.rate=200", "faults=[{between: [gateways, applications], partition: true}]")...)...).finish(1)
	r.wantCause(result.KindFault, "partition between gateways and applications matched no packet")
	r.wantAllDelivered()
}

func TestTheLocalEngineRefusesFaultsOnLinks(t *testing.T) {
	t.Parallel()
	p := perfrun(t, brief("local", "--extends", "wan-clients")...).wantCode(2)
	wantText(t, p.stderr.String(), "between gateways and broker", "--engine docker")
}

func TestKubernetesDelaysAndDisconnects(t *testing.T) {
	t.Parallel()
	r := onKubernetes(t, append([]string{"quickstart"}, set("workload.rate=200", "workload.warmup=0", "workload.duration=16s", "workload.delivery=at-least-once", `faults=[
		{between: [gateways, broker], delay: 100ms},
		{at: 1s, disconnect: applications, for: 1s},
		{at: 5s, kill: broker, restartAfter: 0s}]`)...)...).finish(0)
	r.wantImpaired()
	if f := r.Faults[0]; f.LongestGap < 0.9 {
		t.Errorf("fault = %+v", f)
	}
}

// BenchmarkNetworkDelay measures how far from 20 ms the delay is that a rule adds, up to 20,000 messages
// a second. Each round is one run without the rule and one with it. A message meets the delay once
// on its way to the applications, and twice before it is acknowledged.
func BenchmarkNetworkDelay(b *testing.B) {
	testenv.NeedDocker(b)
	for _, rate := range []string{"2k", "20k"} {
		b.Run(rate, func(b *testing.B) { measureDelay(b, rate) })
	}
}

func measureDelay(b *testing.B, rate string) {
	const delay, target = 0.020, 0.001
	crossings := map[string]float64{"latency.p50": 1, "latency.mean": 1, "latency.p90": 1, "latency.p99": 1, "publish.p50": 2}
	measure := func(faults string) *run {
		return startRun(b, brief("docker", set("workload.rate="+rate, "workload.warmup=3s", "workload.duration=5s", "workload.applications=1", "faults="+faults)...)...).finish(0)
	}
	off := map[string][]float64{}
	for b.Loop() {
		plain, delayed := measure("null"), measure("[{between: [gateways, broker], delay: 20ms}]")
		for name, times := range crossings {
			off[name] = append(off[name], (delayed.Metrics[name]-plain.Metrics[name])/times-delay)
		}
		rule := delayed.Network[0]
		off["ping"] = append(off["ping"], (*rule.RoundTrip.Median-*rule.RoundTrip.Before)/2-delay)
		b.Logf("%v: %.0f and %.0f messages a second, %+v", rule.Mechanisms, plain.Metrics["throughput.delivered"], delayed.Metrics["throughput.delivered"], *rule.Packets)
	}
	for _, name := range slices.Sorted(maps.Keys(off)) {
		median := slices.Sorted(slices.Values(off[name]))[len(off[name])/2]
		b.Logf("%s is off by %+.3f ms", name, 1000*median)
		if name == "latency.p50" && math.Abs(median) > target {
			b.Errorf("the median message is more than %v s off", target)
		}
	}
}
