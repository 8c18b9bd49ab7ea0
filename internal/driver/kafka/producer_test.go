package kafka

import (
	"context"
	"net"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
)

func TestABrokerThatIsDownIsNotDialledForEveryBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &redialer{next: func(context.Context, string, string) (net.Conn, error) { return nil, syscall.ECONNREFUSED }}
		start := time.Now()
		for _, address := range []string{"a", "a", "a", "b"} {
			_, _ = r.dial(t.Context(), "tcp", address)
		}
		if took := time.Since(start); took != 2*driver.ReconnectDelay {
			t.Errorf("three tries of one broker and one of another took %v", took)
		}
	})
}

func TestAWriteWaitsForTheSendTimeoutUnlessItIsCancelled(t *testing.T) {
	for deadline, want := range map[time.Duration]time.Duration{0: 0, 10 * time.Second: 30 * time.Second, time.Minute: time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			unread, _ := net.Pipe()
			conn, start := patientConn{unread, 30 * time.Second}, time.Now()
			_ = conn.SetWriteDeadline(start.Add(deadline))
			if _, err := conn.Write([]byte("request")); err == nil || time.Since(start) != want {
				t.Errorf("with a deadline in %v: %v after %v", deadline, err, time.Since(start))
			}
		})
	}
}
