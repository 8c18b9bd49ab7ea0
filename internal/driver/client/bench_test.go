package client

import (
	"os"
	"syscall"
	"testing"

	"github.com/perfrun/perfrun/internal/agent/latency"
	"github.com/perfrun/perfrun/internal/agent/load"
	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/null"
)

func cpuTime() (total int64) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		total += usage.Utime.Nano() + usage.Stime.Nano()
	}
	return total
}

// BenchmarkProtocol gives the CPU time and latency of a message through a client that
// only hands it back, agent and client together, beside those through the null driver.
func BenchmarkProtocol(b *testing.B) {
	for _, pace := range []struct {
		name  string
		stage load.Stage
	}{{"max", load.Stage{Messages: 3_000_000}}, {"1000 a second", load.Stage{Rate: 1000, Messages: 5000}}} {
		for _, through := range []string{"null", "client"} {
			b.Run(pace.name+"/"+through, func(b *testing.B) {
				times, start := latency.New(), cpuTime()
				for b.Loop() {
					var o outcome
					if through == "client" {
						o = runStage(b, workload(), pace.stage, times, os.Args[0], "child", "works")
					} else {
						o.counts, o.err = exchange(b, null.New(driver.Config{Workload: workload()}), workload(), pace.stage, times)
					}
					if o.err != nil || o.counts.Received != pace.stage.Messages {
						b.Fatalf("%+v", o)
					}
				}
				b.ReportMetric(float64(cpuTime()-start)/float64(times.Count()), "cpu-ns/msg")
				b.ReportMetric(times.Percentile(50)*1e6, "p50-µs")
				b.ReportMetric(times.Percentile(99)*1e6, "p99-µs")
			})
		}
	}
}
