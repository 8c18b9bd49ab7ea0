package bulk

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	pingInterval = 10 * time.Second
	// silence is how long a broker may say nothing before it counts as lost, as in Pulsar's library.
	silence        = 2 * pingInterval
	requestTimeout = 30 * time.Second
	// The read buffer starts small, because a run can have thousands of connections, and grows while reads fill it.
	leastBuffer, usualBuffer = 8 << 10, 256 << 10
	// writeSize is how much may gather for a write. What waits beyond it stays with its producer, which can time it out.
	writeSize = 64 << 10
	// framePadding is what a broker allows beyond its largest message.
	framePadding      = 10 << 10
	defaultMaxMessage = 5 << 20
)

// receiver takes one connection's messages or receipts, on the goroutine that reads it.
type receiver interface {
	take(command *command) error
	// drain comes before the bytes of the commands taken are overwritten.
	drain()
}

// conn is one connection to a broker. Writing to it never blocks.
type conn struct {
	socket     net.Conn
	maxMessage int
	wake       chan struct{}
	gone       chan struct{} // closed once the receiver has been called for the last time

	mu       sync.Mutex
	out      []byte
	waiting  []func() // for room in out, in turn
	err      error
	requests uint64
	answers  map[uint64]chan *command
	attached map[uint64]chan struct{} // by producer or consumer; closed when the broker drops it
}

// handshake starts the connection's goroutines and signs in. CONNECTED counts as the answer to request 0.
func handshake(ctx context.Context, socket net.Conn, connect proto, r receiver, writeTimeout time.Duration) (*conn, error) {
	answer := make(chan *command, 1)
	c := &conn{
		socket: socket, maxMessage: defaultMaxMessage, wake: make(chan struct{}, 1), gone: make(chan struct{}),
		answers: map[uint64]chan *command{0: answer}, attached: map[uint64]chan struct{}{},
	}
	go func() {
		defer close(c.gone)
		c.close(c.read(r))
	}()
	go c.write(max(writeTimeout, silence))
	c.send(kindConnect, connect)
	if _, err := c.await(ctx, answer); err != nil {
		c.close(err)
		return nil, err
	}
	return c, nil
}

// close keeps the first cause.
func (c *conn) close(cause error) {
	c.mu.Lock()
	first := c.err == nil
	if first {
		c.err, c.out = cause, nil
	}
	c.mu.Unlock()
	if first {
		go func() { _ = c.socket.Close() }() // TLS waits to say goodbye
	}
}

func (c *conn) failure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

func (c *conn) send(k kind, inner proto) {
	c.mu.Lock()
	c.out = appendCommand(c.out, k, inner, 0)
	c.mu.Unlock()
	c.flush()
}

func (c *conn) flush() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *conn) write(timeout time.Duration) {
	pings := time.NewTicker(pingInterval)
	defer pings.Stop()
	var writing []byte
	for {
		select {
		case <-c.gone:
			return
		case <-pings.C:
			writing = nil // lets go of what a burst stretched
			c.send(kindPing, nil)
		case <-c.wake:
			c.mu.Lock()
			writing, c.out = c.out, writing[:0]
			c.mu.Unlock()
			c.refill()
			_ = c.socket.SetWriteDeadline(time.Now().Add(timeout)) // fails only if the write does too
			if _, err := c.socket.Write(writing); err != nil {
				c.close(err)
			}
		}
	}
}

// refill calls those that wait for room, for as long as there is some.
func (c *conn) refill() {
	for {
		c.mu.Lock()
		if len(c.waiting) == 0 || len(c.out) >= writeSize {
			c.mu.Unlock()
			return
		}
		resume := c.waiting[0]
		c.waiting = c.waiting[1:]
		c.mu.Unlock()
		resume()
	}
}

func (c *conn) read(r receiver) error {
	var next command
	buffer := make([]byte, 0, leastBuffer)
	for {
		_ = c.socket.SetReadDeadline(time.Now().Add(silence)) // fails only if the read does too
		n, err := c.socket.Read(buffer[len(buffer):cap(buffer)])
		if err != nil {
			return err
		}
		unread := buffer[:len(buffer)+n]
		size := cap(buffer)
		if len(unread) == size && size < usualBuffer {
			size *= 2
		}
		for frame, rest, ok := cutSized(unread); ok && err == nil; frame, rest, ok = cutSized(unread) {
			if unread, err = rest, next.parse(frame); err == nil {
				err = c.dispatch(r, &next)
			}
		}
		if r.drain(); err != nil {
			return err
		}
		if len(unread) >= 4 {
			needed := int64(binary.BigEndian.Uint32(unread))
			if needed > int64(c.maxMessage)+framePadding {
				return fmt.Errorf("%w: a frame of %d B", errMalformed, needed)
			}
			size = max(size, 4+int(needed))
		}
		if size > cap(buffer) {
			buffer = make([]byte, 0, size)
		}
		buffer = append(buffer[:0], unread...)
	}
}

func (c *conn) dispatch(r receiver, next *command) error {
	switch next.kind {
	case kindMessage, kindReceipt, kindSendError:
		return r.take(next)
	case kindPing:
		c.send(kindPong, nil)
	case kindConnected:
		if size := int32(next.number[3]); size > 0 {
			c.maxMessage = int(size)
		}
		c.answer(0, next)
	case kindError:
		c.answer(0, next) // a refused CONNECT has no request to name
		c.answer(next.number[1], next)
	case kindSuccess, kindProducerSuccess:
		c.answer(next.number[1], next)
	case kindLookupResponse:
		c.answer(next.number[4], next)
	case kindCloseProducer, kindCloseConsumer:
		r.drain()
		c.mu.Lock()
		if dropped := c.attached[next.number[1]]; dropped != nil {
			close(dropped)
			delete(c.attached, next.number[1])
		}
		c.mu.Unlock()
	}
	return nil
}

func (c *conn) answer(request uint64, next *command) {
	c.mu.Lock()
	waiting := c.answers[request]
	delete(c.answers, request)
	c.mu.Unlock()
	if waiting != nil {
		kept := &command{kind: next.kind, fields: next.fields}
		for i := range kept.bytes {
			kept.bytes[i] = bytes.Clone(kept.bytes[i])
		}
		waiting <- kept
	}
}

// requestField is where each request has its id.
var requestField = map[kind]protowire.Number{kindLookup: 2, kindProducer: 3, kindSubscribe: 5, kindCloseProducer: 2, kindCloseConsumer: 2}

func (c *conn) request(ctx context.Context, k kind, inner proto) (*command, error) {
	answer := make(chan *command, 1)
	c.mu.Lock()
	c.requests++
	id := c.requests
	c.answers[id] = answer
	c.mu.Unlock()
	c.send(k, slices.Clip(inner).number(requestField[k], id))
	return c.await(ctx, answer)
}

func (c *conn) await(ctx context.Context, answer chan *command) (*command, error) {
	var got *command
	select {
	case got = <-answer:
	case <-c.gone:
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(requestTimeout): // the broker may yet do what was asked, which only a new connection undoes
		c.close(fmt.Errorf("the broker did not answer within %s", requestTimeout))
	}
	if got == nil && len(answer) > 0 { // a broker that refuses also hangs up, and its answer says why
		got = <-answer
	}
	if got == nil {
		return nil, c.failure()
	}
	if got.kind == kindError {
		return nil, &refusal{got.number[2], string(got.bytes[3])}
	}
	return got, nil
}

// watch returns a channel that is closed when the broker drops that producer or consumer.
func (c *conn) watch(id uint64) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.attached[id] = make(chan struct{})
	return c.attached[id]
}
