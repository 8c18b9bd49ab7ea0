package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
)

const (
	defaultWindow = 1000
	// assumedWindow is for QoS 2 in version 3.1.1, where a broker cannot tell how
	// many it takes at once. It is Mosquitto's default.
	assumedWindow = 20
	// maxUnflushed bounds how long a QoS 0 send waits to be written.
	maxUnflushed = 128
)

// flight is the unanswered publishes of one connection. They end with it, as
// Unknown: a gateway's session is always clean, so nothing is sent again.
type flight struct {
	*conn
	window *driver.Window

	mu    sync.Mutex
	sends []sending // by packet identifier
	free  []uint16
}

type sending struct {
	ticket driver.Ticket
	size   int32
	open   bool
}

func (f *flight) add(s sending) uint16 {
	f.mu.Lock()
	defer f.mu.Unlock()
	if last := len(f.free) - 1; last >= 0 {
		id := f.free[last]
		f.free, f.sends[id] = f.free[:last], s
		return id
	}
	f.sends = append(f.sends, s)
	return uint16(len(f.sends) - 1)
}

// take frees an identifier, and returns its send or the zero one.
func (f *flight) take(id uint16) sending {
	f.mu.Lock()
	defer f.mu.Unlock()
	if int(id) >= len(f.sends) || !f.sends[id].open {
		return sending{}
	}
	s := f.sends[id]
	f.sends[id], f.free = sending{}, append(f.free, id)
	f.window.Leave()
	return s
}

type producer struct {
	*mqttDriver
	name      string
	done      driver.Completion
	pending   *driver.Pending
	maxBody   int
	link      driver.Link
	flight    atomic.Pointer[flight]
	unflushed []driver.Ticket // of QoS 0
	body      []byte

	stop    context.CancelFunc
	serving sync.WaitGroup
}

func (d *mqttDriver) Producer(ctx context.Context, gateway int, _ []int, done driver.Completion) (driver.Producer, error) {
	h := hello{client: d.config.Gateway(gateway), clean: true}
	c, err := d.connect(ctx, h, driver.ReadyTimeout)
	if err != nil {
		return nil, err
	}
	p := &producer{mqttDriver: d, name: h.client, done: done, maxBody: d.maxBody(ctx), pending: driver.NewPending(d.config.SendTimeout(), done.End)}
	p.link.Down()
	life, stop := context.WithCancel(context.Background())
	p.stop = stop
	p.serving.Go(func() { d.serve(life, c, h, p.listen) })
	return p, nil
}

func (p *producer) windowSize(c *conn) int {
	size := defaultWindow
	if p.settings.Version == "3.1.1" && p.settings.QoS == 2 {
		size = assumedWindow
	}
	size = cmp.Or(int(p.settings.Window), size)
	return min(size, cmp.Or(c.terms.receiveMaximum, size))
}

// listen reads the broker's answers for as long as the connection lasts.
func (p *producer) listen(c *conn) error {
	f := &flight{conn: c, window: driver.NewWindow(p.windowSize(c)), sends: make([]sending, 1)} // 0 is no identifier
	p.flight.Store(f)
	p.link.Up()
	for {
		answer, err := c.read()
		if err != nil {
			if !errors.Is(err, os.ErrDeadlineExceeded) { // a deadline means Close, which disconnects cleanly
				c.close()
			}
			p.link.Down()
			p.pending.Abandon(driver.ErrDisconnected)
			return err
		}
		if answer.kind == puback || answer.kind == pubrec || answer.kind == pubcomp {
			p.answer(f, answer)
		} else if answer.kind != pingresp {
			p.log.Warnf("%s: %v", p.name, unexpected(answer))
		}
		if p.settings.QoS == 2 && c.in.Buffered() == 0 {
			_ = c.flush()
		}
	}
}

// answer ends a send. Under QoS 2 that takes the whole exchange: a broker may
// hold a message back until its release, and drop it if the session ends first.
func (p *producer) answer(f *flight, answer packet) {
	if answer.reason != 0 {
		p.log.Warnf("%s: the broker answered a publish with: %v", p.name, reasonError(answer.reason))
	}
	if answer.kind == pubrec && answer.reason < firstFailure {
		f.write(packet{kind: pubrel, id: answer.id})
		return
	}
	switch s := f.take(answer.id); {
	case !s.open:
		p.log.Warnf("%s: the broker answered a publish that is not in flight", p.name)
	case answer.reason < firstFailure:
		p.pending.End(s.ticket, driver.Acknowledged, nil)
	case answer.reason == packetTooLarge:
		p.pending.End(s.ticket, driver.Failed, &driver.TooLargeError{Size: int64(s.size), Setting: limitSetting})
	case answer.reason == notAuthorized:
		p.pending.End(s.ticket, driver.Failed, fmt.Errorf("the broker refused the message: %w", reasonError(answer.reason)))
	default: // it may have reached some subscriptions and not others
		p.pending.End(s.ticket, driver.Unknown, fmt.Errorf("the broker could not route the message: %w", reasonError(answer.reason)))
	}
}

func (p *producer) Send(message driver.Message) {
	if p.maxBody > 0 && len(message.Body) > p.maxBody {
		p.done.End(message.Token, driver.Failed, &driver.TooLargeError{Size: int64(len(message.Body)), Limit: int64(p.maxBody), Setting: limitSetting})
		return
	}
	f, err := p.awaitRoom()
	if err != nil {
		p.done.End(message.Token, driver.Failed, err)
		return
	}
	// The send may end, and its body be used again, while the write below is blocked.
	p.body = append(p.body[:0], message.Body...)
	ticket := p.pending.Add(message.Token)
	out := packet{kind: publish, qos: byte(p.settings.QoS), topic: p.topics[message.Topic*p.partitions+int(p.Key(message.Device))], body: p.body}
	if out.qos > 0 {
		out.id = f.add(sending{ticket, int32(len(p.body)), true})
	} else {
		p.unflushed = append(p.unflushed, ticket)
	}
	f.write(out)
	if cap(p.body) > bufferSize {
		p.body = nil
	}
	if f.isGone() {
		p.pending.End(ticket, driver.Unknown, driver.ErrDisconnected)
	} else if len(p.unflushed) >= maxUnflushed {
		p.Flush()
	}
}

// awaitRoom waits for a connection that has room for one more publish.
func (p *producer) awaitRoom() (*flight, error) {
	for p.link.Wait(p.config.SendTimeout()) {
		f := p.flight.Load()
		if f.isGone() {
			time.Sleep(time.Millisecond) // listen is about to take the link down
			continue
		}
		if p.settings.QoS == 0 || f.window.TryEnter() {
			return f, nil
		}
		_ = f.flush()
		if f.window.Enter(p.config.SendTimeout(), f.gone) {
			return f, nil
		}
		if !f.isGone() {
			return nil, driver.ErrBackedUp
		}
	}
	return nil, driver.ErrNotConnected
}

func (p *producer) Flush() {
	outcome, err := driver.Acknowledged, error(nil)
	if f := p.flight.Load(); f != nil && f.flush() != nil {
		outcome, err = driver.Unknown, driver.ErrDisconnected
	}
	for _, ticket := range p.unflushed {
		p.pending.End(ticket, outcome, err)
	}
	p.unflushed = p.unflushed[:0]
}

func (p *producer) Close() error {
	p.pending.Close()
	p.stop()
	p.serving.Wait()
	return nil
}
