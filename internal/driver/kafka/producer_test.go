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
