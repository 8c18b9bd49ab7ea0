package mqtt

import (
	"bufio"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
)

func TestASlowHandlerIsNoSilentBroker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		connection := &conn{codec: version5{}, out: bufio.NewWriter(io.Discard), gone: make(chan struct{})}
		connection.close = sync.OnceFunc(func() { close(connection.gone) })
		go connection.keepAlive()
		c := &consumer{batch: make([]driver.Delivery, 1), handle: func([]driver.Delivery) { time.Sleep(time.Minute) }}
		if c.deliver(connection); connection.isGone() {
			t.Error("the connection was closed during the Handler")
		}
		if time.Sleep(time.Minute); !connection.isGone() {
			t.Error("a silent broker was not noticed afterwards")
		}
	})
}
