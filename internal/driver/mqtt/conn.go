package mqtt

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/wait"
)

const (
	keepAliveSeconds = 60
	pingInterval     = 5 * time.Second
	silentPings      = 4 // after so many in a row, the connection is dead
	// leaveTimeout lets a busy broker work through the acknowledgements that precede the disconnect packet.
	leaveTimeout = 20 * time.Second
	bufferSize   = 16 << 10
)

// reasonError is a reason code, other than success, from the broker.
type reasonError byte

var reasons = map[reasonError]string{
	0x10: "no matching subscribers", 0x92: "packet identifier not found",
	badVersion: "unsupported protocol version", 0x85: "client identifier not valid", badCredentials: "bad user name or password",
	notAuthorized: "not authorized", 0x88: "server unavailable", 0x89: "server busy", 0x8b: "server shutting down",
	0x8e: "session taken over", 0x93: "receive maximum exceeded", packetTooLarge: "packet too large", 0x97: "quota exceeded",
	qosNotSupported: "QoS not supported", 0x9e: "shared subscriptions not supported",
}

func (e reasonError) Error() string {
	if text, known := reasons[e]; known {
		return text
	}
	return fmt.Sprintf("reason code 0x%02x", byte(e))
}

func unexpected(p packet) error {
	return fmt.Errorf("the broker sent an unexpected packet of type %d", p.kind)
}

// conn is one network connection to the broker. One goroutine reads; any may write.
type conn struct {
	socket net.Conn
	codec  codec
	terms  welcome
	in     *bufio.Reader
	silent atomic.Int32
	// handling is set while the reader is in a Handler, where it cannot hear the broker.
	handling atomic.Bool
	gone     chan struct{}
	close    func()

	mu  sync.Mutex
	out *bufio.Writer
}

// timedWriter gives every write a deadline.
type timedWriter struct {
	net.Conn
	timeout time.Duration
}

func (w timedWriter) Write(data []byte) (int, error) {
	if err := w.SetWriteDeadline(time.Now().Add(w.timeout)); err != nil {
		return 0, err
	}
	return w.Conn.Write(data)
}

// dial makes one attempt, on the next of the broker's addresses.
func (d *mqttDriver) dial(ctx context.Context, version codec, h hello) (*conn, error) {
	socket, err := driver.DialTLS(ctx, d.addresses[int(d.dials.Add(1))%len(d.addresses)], d.tls)
	if err != nil {
		return nil, err
	}
	c := &conn{
		socket: socket, codec: version, gone: make(chan struct{}),
		in:  bufio.NewReaderSize(socket, bufferSize),
		out: bufio.NewWriterSize(timedWriter{socket, d.config.SendTimeout()}, bufferSize),
	}
	c.close = sync.OnceFunc(func() {
		_ = socket.Close()
		close(c.gone)
	})
	go c.keepAlive()
	if auth := d.config.Workload.Auth; auth != nil {
		h.user, h.password = auth.User, string(auth.Password+auth.Token)
	}
	answer, err := c.ask(ctx, packet{kind: connect, hello: &h}, connack)
	if err != nil {
		c.close()
		return nil, err
	}
	c.terms = *answer.terms
	return c, nil
}

// ask sends a packet, and reads up to the answer of the given kind.
func (c *conn) ask(ctx context.Context, question packet, kind byte) (packet, error) {
	defer context.AfterFunc(ctx, c.close)()
	c.write(question)
	if err := c.flush(); err != nil {
		return packet{}, err
	}
	for {
		answer, err := c.read()
		switch {
		case ctx.Err() != nil:
			return answer, errors.New("no answer in time")
		case err != nil:
			return answer, err
		case answer.kind == kind && answer.reason >= firstFailure:
			return answer, reasonError(answer.reason)
		case answer.kind == kind:
			return answer, nil
		case answer.kind != publish && answer.kind != pubrel && answer.kind != pingresp: // a session may be sent these at any time
			return answer, unexpected(answer)
		}
	}
}

func (c *conn) read() (packet, error) {
	p, err := c.codec.read(c.in)
	c.silent.Store(0)
	if err == nil && p.kind == disconnect {
		err = fmt.Errorf("the broker hung up: %w", reasonError(p.reason))
	}
	return p, err
}

// write buffers a packet. A failure closes the connection, and shows in flush and read.
func (c *conn) write(p packet) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.codec.write(c.out, p) != nil {
		c.close()
	}
}

func (c *conn) flush() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.out.Flush()
	if err != nil {
		c.close()
	}
	return err
}

func (c *conn) isGone() bool {
	select {
	case <-c.gone:
		return true
	default:
		return false
	}
}

func (c *conn) keepAlive() {
	ticker := time.NewTicker(pingInterval)
	defer ticker.Stop()
	for {
		select {
		case <-c.gone:
			return
		case <-ticker.C:
			if !c.handling.Load() && c.silent.Add(1) > silentPings {
				c.close()
			}
			c.write(packet{kind: pingreq})
			_ = c.flush()
		}
	}
}

// leave sends a disconnect packet and waits for the broker to hang up. Hanging up first, with
// deliveries unread, would reset the connection and could undo the last acknowledgements.
// No other goroutine may be reading.
func (c *conn) leave() {
	defer c.close()
	defer time.AfterFunc(leaveTimeout, c.close).Stop()
	c.write(packet{kind: disconnect})
	if c.flush() == nil && c.socket.SetReadDeadline(time.Time{}) == nil {
		_, _ = io.Copy(io.Discard, c.socket)
	}
}

// interrupt ends a read that is waiting.
func (c *conn) interrupt() { _ = c.socket.SetReadDeadline(time.Unix(1, 0)) }

// serve calls use with c, and then with each new connection, until ctx ends.
func (d *mqttDriver) serve(ctx context.Context, c *conn, h hello, use func(*conn) error) {
	for {
		interrupted, current := make(chan struct{}), c
		cancel := context.AfterFunc(ctx, func() {
			current.interrupt()
			close(interrupted)
		})
		err := use(c)
		if !cancel() {
			<-interrupted
			c.leave()
			return
		}
		c.close()
		d.log.Warnf("%s lost its connection: %v", h.client, err)
		for err != nil {
			if wait.Sleep(ctx, driver.ReconnectDelay) != nil {
				return
			}
			if c, err = d.dial(ctx, d.codec, h); err != nil && ctx.Err() == nil {
				d.log.Warnf("%s cannot reconnect: %v", h.client, err)
			}
		}
	}
}
