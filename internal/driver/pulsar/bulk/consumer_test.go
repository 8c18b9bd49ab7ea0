package bulk

import (
	"testing"
	"time"
)

// A broker stops at 50,000 unacknowledged messages, so waiting for the timer would cap the rate.
func TestLargeBatchesAreAcknowledgedWithoutWaiting(t *testing.T) {
	c := &conn{}
	r := &consumer{timer: time.NewTimer(time.Hour)}
	batch := arrival{inlet: &inlet{consumer: r, conn: c}, permits: 600}
	a := arrivals{consumer: r, entries: []arrival{batch}}
	if a.note(); len(c.out) > 0 {
		t.Fatal("600 messages were acknowledged by themselves")
	}
	a.note()
	var sent command
	if frame, _, _ := cutSized(c.out); sent.parse(frame) != nil || sent.kind != kindAck {
		t.Errorf("after 1,200 messages it sent %q", c.out)
	}
}
