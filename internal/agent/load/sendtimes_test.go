package load

import (
	"testing"
	"time"
)

func TestSendTimesStayFewAndCoverEveryMessage(t *testing.T) {
	const messages, interval = 1_000_000, int64(time.Millisecond)
	times := newSendTimes(fewestMarks)
	for ordinal := range uint64(messages) {
		times.add(ordinal, int64(ordinal)*interval)
	}
	var next uint64
	for _, m := range times.marks {
		if m.From != next || m.First != int64(m.From)*interval || m.Last != int64(m.To-1)*interval || m.To-m.From > 4*messages/fewestMarks {
			t.Errorf("after %d messages comes %+v", next, m)
		}
		next = m.To
	}
	if next != messages || cap(times.marks) != fewestMarks {
		t.Errorf("%d marks cover %d messages", cap(times.marks), next)
	}
}
