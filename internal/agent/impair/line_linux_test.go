package impair

import (
	"testing"
	"time"
)

func TestPacketsLeaveTogetherAndNearTheirTimes(t *testing.T) {
	const packets, interval, delay = 20_000, 50 * time.Microsecond, 20 * time.Millisecond
	start := time.Unix(1000, 0)
	l := &line{shape: Shape{Delay: delay}}
	for id := range uint32(packets) {
		// Each is read late, which must not add to its delay.
		arrived := start.Add(time.Duration(id) * interval)
		l.hold(arrival{id: id, at: arrived}, arrived.Add(3*time.Millisecond))
	}
	var next uint32
	var wakeUps int
	var sum time.Duration
	for ; len(l.waiting) > 0; wakeUps++ {
		now := l.nextRelease()
		last, some := l.takeDue(now)
		if !some {
			t.Fatalf("nothing left at the time for packet %d", next)
		}
		for ; next <= last; next++ {
			off := now.Sub(start) - time.Duration(next)*interval - delay
			if sum += off; off.Abs() > mostSlack {
				t.Fatalf("packet %d is off by %v", next, off)
			}
		}
	}
	if mean := sum / packets; next != packets || wakeUps > packets/10 || mean.Abs() > time.Microsecond || l.counts.Late > 0 {
		t.Errorf("%d packets left in %d wake-ups, off by %v on average: %+v", next, wakeUps, mean, l.counts)
	}

	l.hold(arrival{}, start.Add(time.Minute))
	if l.takeDue(start.Add(time.Minute + delay + 2*LateAfter)); l.counts.Late != 1 || l.counts.MostLate != 2*LateAfter {
		t.Errorf("a late packet is counted as %+v", l.counts)
	}
}
