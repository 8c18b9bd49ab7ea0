package delivery

import (
	"runtime"
	"testing"

	"github.com/perfrun/perfrun/internal/agent/budget"
	"github.com/perfrun/perfrun/internal/agent/message"
	"github.com/perfrun/perfrun/internal/result"
)

// BenchmarkHundredMillion checks 100 million deliveries over a million devices,
// of 120 million messages. A sixth are lost, and a sixth come ten rounds late.
// It fails unless every budget gives the counts that no budget gives.
func BenchmarkHundredMillion(b *testing.B) {
	const devices, gateways, rounds, lateBy = 1_000_000, 10, 120, 10
	const lost, late = 0, 1
	fate := func(device uint32, sequence uint64) uint64 {
		return (uint64(device)*rounds + sequence) * 0x9e3779b97f4a7c15 >> 32 * 6 >> 32
	}
	var want result.Counts
	for _, limit := range []struct {
		name  string
		bytes int64
	}{{"none", 0}, {"128MiB", 128 << 20}, {"5MiB", 5 << 20}} {
		b.Run(limit.name, func(b *testing.B) {
			for b.Loop() {
				shared := budget.New(limit.bytes)
				c := newChecker(b, devices, gateways, shared)
				c.Lock()
				for sequence := uint64(1); sequence <= rounds+lateBy; sequence++ {
					for device := range uint32(devices) {
						if sequence <= rounds && fate(device, sequence) > late {
							c.Deliver(&message.Header{Device: device, Sequence: sequence}, Receipt{})
						}
						if sequence > lateBy && fate(device, sequence-lateBy) == late {
							c.Deliver(&message.Header{Device: device, Sequence: sequence - lateBy}, Receipt{})
						}
					}
				}
				for gateway := range uint32(gateways) {
					const sent = rounds * devices / gateways
					_ = c.Expect([]Entry{{Gateway: gateway, Sent: sent, Acknowledged: Ranges{{0, sent}}}})
				}
				final, err := c.Final()
				if want.Received == 0 {
					want = final.Counts
				}
				if err != nil || final.Counts != want || final.Received+final.Lost != rounds*devices {
					b.Fatalf("%+v (%v), want %+v", final.Counts, err, want)
				}
				var peak int64
				for _, use := range shared.Uses() {
					peak += use.Peak
				}
				var memory runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&memory)
				b.Logf("%+v", final.Counts)
				b.ReportMetric(float64(peak)/(1<<20), "MiB-budgeted")
				b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "MiB-heap")
				b.ReportMetric(float64(c.spilledBytes())/(1<<20), "MiB-spilled")
			}
		})
	}
}
