package load

import (
	"fmt"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/scenario"
)

func benchConfig() Config {
	c := testConfig()
	c.Workload.Devices, c.Workload.Gateways, c.Workload.Applications = 10_000, 10, 1
	return c
}

// cpuTime makes the figures hold on a machine that is doing other things.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func TestNoAllocationForAMessage(t *testing.T) {
	r := newRig(t, benchConfig(), nullDriver(benchConfig()))
	const messages = 500_000
	if allocations := testing.AllocsPerRun(1, func() { r.mustSend(Stage{Messages: messages}) }); allocations > messages/500 {
		t.Errorf("%v allocations for %d messages", allocations, messages)
	}
}

// BenchmarkNullDriver takes each message the whole way: made, sent,
// acknowledged, received, checked and timed.
func BenchmarkNullDriver(b *testing.B) {
	r := newRig(b, benchConfig(), nullDriver(benchConfig()))
	b.ReportAllocs()
	b.ResetTimer()
	start := cpuTime()
	r.mustSend(Stage{Messages: int64(b.N)})
	b.ReportMetric(float64(b.N)/(cpuTime()-start).Seconds()/1e6, "Mmsg/cpu-s")
	r.want(result.Counts{Received: int64(b.N)})
}

// BenchmarkScheduleLag shows the pacer alone, with one wake-up for each message and in batches.
func BenchmarkScheduleLag(b *testing.B) {
	for _, rate := range []float64{100, 1000, 5000, 20_000, 50_000} {
		b.Run(fmt.Sprint(rate), func(b *testing.B) {
			r := newRig(b, benchConfig(), nullDriver(benchConfig()))
			r.gateways[0].newAlarm, r.gateways[0].spins = newAlarm, true
			start := cpuTime()
			for b.Loop() {
				r.mustSend(Stage{Rate: rate, Duration: 3 * time.Second})
			}
			b.ReportMetric(100*float64(cpuTime()-start)/float64(b.Elapsed()), "%core")
			r.poll()
			b.ReportMetric(r.times[measure.Lag].Percentile(50)*1e6, "p50-µs")
			b.ReportMetric(r.times[measure.Lag].Percentile(99)*1e6, "p99-µs")
		})
	}
}

// BenchmarkMemory gives the live heap of both sides after a run, as one thing at a time grows tenfold.
func BenchmarkMemory(b *testing.B) {
	for _, size := range []struct{ messages, devices, gateways, consumers scenario.Count }{
		{2e6, 1e4, 10, 4}, {2e7, 1e4, 10, 4},
		{2e7, 1e6, 10, 4}, {2e7, 1e7, 10, 4},
		{2e6, 1e4, 100, 4}, {2e6, 1e4, 1000, 4},
		{2e6, 1e4, 10, 40}, {2e6, 1e4, 10, 400},
	} {
		b.Run(fmt.Sprintf("%+v", size), func(b *testing.B) {
			c := benchConfig()
			c.Workload.Devices, c.Workload.Gateways, c.Workload.Consumers = size.devices, size.gateways, size.consumers
			r := newRig(b, c, nullDriver(c))
			for b.Loop() {
				r.mustSend(Stage{Messages: int64(size.messages)})
			}
			r.want(result.Counts{Received: int64(size.messages) * int64(r.stages)})
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "MiB-heap")
		})
	}
}
