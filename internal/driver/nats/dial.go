package nats

import (
	"context"
	"net"

	"github.com/perfrun/perfrun/internal/driver"
)

// maxRead bounds what the library parses between two calls of caughtUp.
const maxRead = 32 << 10

// dialer makes the library's connections. If caughtUp is set, the library's reader calls it whenever it has parsed
// all that it has read. That spares the waking of another thread for each message, which costs more than the message.
type dialer struct{ caughtUp func() }

func (d dialer) Dial(_, address string) (net.Conn, error) {
	conn, err := driver.Dial(context.Background(), address)
	if err != nil || d.caughtUp == nil {
		return conn, err
	}
	return &watchedConn{conn, d.caughtUp}, nil
}

type watchedConn struct {
	net.Conn
	caughtUp func()
}

func (c *watchedConn) Read(p []byte) (int, error) {
	c.caughtUp()
	return c.Conn.Read(p[:min(len(p), maxRead)])
}
