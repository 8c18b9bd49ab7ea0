package kafka

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/perfrun/perfrun/internal/driver"
)

// dialer tells the witness of failures to connect and, if sends are answered, taps each connection.
func (w *witness) dialer(dial dialFunc, answered bool) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			w.unreachable(err)
		} else if answered {
			conn = &tap{Conn: conn, witness: w}
		}
		return conn, err
	}
}

// tap shows a witness the answers to a connection's produce requests. franz-go has no hook for one that it will try again.
type tap struct {
	net.Conn
	witness  *witness
	produces atomic.Bool // the library has read all earlier answers by the time that this is set

	mu      sync.Mutex
	version int16
	awaited []uint32 // correlation ids, the oldest first
	unread  []byte   // the start of an answer
}

// Write is given one whole request: its size, key, version and correlation id come first.
func (t *tap) Write(request []byte) (int, error) {
	if be := binary.BigEndian; len(request) >= 12 && int16(be.Uint16(request[4:])) == kmsg.Produce.Int16() {
		t.produces.Store(true)
		t.mu.Lock()
		t.version, t.awaited = int16(be.Uint16(request[6:])), append(t.awaited, be.Uint32(request[8:]))
		t.mu.Unlock()
	}
	n, err := t.Conn.Write(request)
	if err != nil {
		t.broke(err)
	}
	return n, err
}

func (t *tap) Read(into []byte) (int, error) {
	n, err := t.Conn.Read(into)
	if t.produces.Load() {
		t.take(into[:n])
	}
	if err != nil {
		t.broke(err)
	}
	return n, err
}

func (t *tap) Close() error {
	t.broke(net.ErrClosed)
	return t.Conn.Close()
}

func (t *tap) broke(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.awaited) > 0 {
		t.awaited = nil
		t.witness.lost(fmt.Errorf("%w (%v)", driver.ErrDisconnected, err))
	}
}

// take cuts what was read into answers: a size, a correlation id and the rest.
func (t *tap) take(data []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unread = append(t.unread, data...)
	rest := t.unread
	for len(rest) >= 8 {
		end := 4 + max(int(binary.BigEndian.Uint32(rest)), 4)
		if len(rest) < end {
			break
		}
		if len(t.awaited) > 0 && t.awaited[0] == binary.BigEndian.Uint32(rest[4:]) {
			t.awaited = slices.Delete(t.awaited, 0, 1)
			t.show(rest[8:end])
		}
		rest = rest[end:]
	}
	t.unread = append(t.unread[:0], rest...)
}

func (t *tap) show(answer []byte) {
	response, reader := kmsg.ProduceResponse{Version: t.version}, kbin.Reader{Src: answer}
	if response.IsFlexible() {
		kmsg.SkipTags(&reader)
	}
	if err := response.ReadFrom(reader.Src); err != nil {
		t.witness.lost(err)
		return
	}
	eachAnswer(&response, t.witness.answered)
}
