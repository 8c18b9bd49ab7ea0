package network

import (
	"slices"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/agent/impair"
)

// BenchmarkDelay times 20,000 datagrams a second through a delay of 20 ms, with no broker to compete for the CPU.
// Each is a packet of its own, which is the most that so many messages can be.
func BenchmarkDelay(b *testing.B) {
	const count, interval, want, target = 60_000, 50 * time.Microsecond, 20 * time.Millisecond, time.Millisecond
	var off []time.Duration
	for b.Loop() {
		l := newLab(b, impair.Queue, "10.0.0.%d/24")
		l.start(throughout(aToB(delay(want))))
		f := l.flow(l.a, l.b)
		f.send(1, 0).await(1) // finds the neighbour
		for start, sent := time.Now(), 0; sent < count; time.Sleep(interval) {
			due := min(int(time.Since(start)/interval), count)
			f.send(due-sent, 0)
			sent = due
		}
		time.Sleep(time.Second)
		f.mu.Lock()
		if len(f.delays) != count+1 {
			b.Errorf("%d of %d arrived", len(f.delays), count+1)
		}
		for _, each := range f.delays {
			off = append(off, (each - want).Abs())
		}
		f.mu.Unlock()
		l.finish()
	}
	slices.Sort(off)
	within, _ := slices.BinarySearch(off, target)
	b.ReportMetric(100*float64(within)/float64(len(off)), "%-within-1ms")
	b.ReportMetric(1000*off[len(off)/2].Seconds(), "median-ms-off")
	b.ReportMetric(1000*off[len(off)*99/100].Seconds(), "p99-ms-off")
	if off[len(off)/2] > target {
		b.Errorf("the median datagram is more than %v off", target)
	}
}
