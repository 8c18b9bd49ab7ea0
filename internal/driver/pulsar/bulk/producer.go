package bulk

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/pulsar"
)

var errUnsent = errors.New("it could not be sent within workload.sendTimeout: the broker was not connected, or not reading")

// outlet is a gateway's producer on one partition.
type outlet struct {
	*producer
	id    uint64
	conn  *conn  // nil while detached
	given string // the name from the broker, under which it knows what is sent again
	epoch uint64
	next  uint64   // sequence id
	queue []*entry // sealed and unanswered, oldest first
	sent  int      // how many of those are on conn
	waits bool     // for room on conn
}

// batchKey says which open batch a message joins.
type batchKey struct {
	outlet *outlet
	device uint32
}

type producer struct {
	*session
	format
	done    driver.Completion
	outlets []*outlet // by id; nil for topics that it does not send to
	delay   time.Duration

	mu           sync.Mutex
	maxBody      int
	batches      map[batchKey]*entry
	latest       batchKey // with latestBatch, spares most messages the map
	latestBatch  *entry
	unflushed    []*conn
	timer, swept *time.Timer
	timed        bool
	closed       bool
}

// Producer connects one gateway.
func (c *Client) Producer(ctx context.Context, gateway int, topics []int, done driver.Completion) (driver.Producer, error) {
	settings := c.Settings
	p := &producer{
		format: format{batched: settings.Batching, keyed: !settings.Batching || settings.Subscription == "Key_Shared"},
		done:   done, maxBody: math.MaxInt32,
		batches: map[batchKey]*entry{},
		delay:   c.Config.BatchDelay(settings.BatchDelay),
		outlets: make([]*outlet, int(c.Config.Workload.Topics)*c.Partitions),
	}
	p.session = c.newSession(c.Config.Gateway(gateway), func() receiver { return &receipts{producer: p} })
	endpoints := make([]endpoint, len(p.outlets))
	for _, topic := range topics {
		for id := topic * c.Partitions; id < (topic+1)*c.Partitions; id++ {
			p.outlets[id] = &outlet{producer: p, id: uint64(id)}
			endpoints[id] = p.outlets[id]
		}
	}
	p.mu.Lock()
	p.timer, p.swept = time.AfterFunc(0, p.sealAll), time.AfterFunc(0, p.sweep)
	p.mu.Unlock()
	if err := p.open(ctx, endpoints); err != nil {
		_ = p.Close()
		return nil, err
	}
	return p, nil
}

// attach leaves the name to the broker, which then lets a higher epoch take over from a dead connection.
func (o *outlet) attach(ctx context.Context, c *conn) error {
	request := proto{}.text(1, o.topic(int(o.id))).number(2, o.id).number(8, o.epoch).number(9, 0) // user_provided_producer_name
	if o.epoch++; o.given != "" {
		request = request.text(4, o.given)
	}
	answer, err := c.request(ctx, kindProducer, request)
	if cause, ok := errors.AsType[*refusal](err); ok && cause.code == codeTerminated {
		o.giveUp(cause, func(*entry) bool { return true })
	}
	if err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.conn, o.given = c, string(answer.bytes[2])
	o.maxBody = min(o.maxBody, c.maxMessage-pulsar.Framing)
	o.sent, o.waits = 0, false
	o.write()
	o.flush()
	return nil
}

func (o *outlet) detach() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.conn = nil
}

// Copies marks a driver.Copier.
func (p *producer) Copies() {}

func (p *producer) Send(message driver.Message) {
	o := p.outlets[message.Topic*p.Partitions+p.Config.Partition(message.Device, p.Partitions)]
	var err error
	p.mu.Lock()
	switch {
	case p.closed:
		err = driver.ErrClosed
	case len(message.Body) > p.maxBody:
		err = &driver.TooLargeError{Size: int64(len(message.Body)), Limit: int64(p.maxBody), Setting: pulsar.LimitSetting}
	case p.batched:
		p.batch(o, message)
	default:
		e := newEntry(message.Device)
		e.payload, e.tokens = append(e.payload, message.Body...), append(e.tokens, message.Token)
		o.seal(e)
	}
	p.mu.Unlock()
	if err != nil {
		p.done.End(message.Token, driver.Failed, err)
	}
}

func (p *producer) batch(o *outlet, message driver.Message) {
	key := batchKey{outlet: o}
	if p.keyed {
		key.device = message.Device
	}
	if key != p.latest {
		p.latest, p.latestBatch = key, p.batches[key]
	}
	limit := min(int(p.Settings.BatchSize), p.maxBody)
	if e := p.latestBatch; e != nil && len(e.payload)+singleFraming+len(message.Body) > limit {
		p.sealLatest()
	}
	if p.latestBatch == nil {
		p.latestBatch = newEntry(message.Device)
		p.batches[key] = p.latestBatch
		if !p.timed {
			p.timed = true
			p.timer.Reset(p.delay)
		}
	}
	e := p.latestBatch
	if e.addToBatch(message); len(e.tokens) >= int(p.Settings.BatchMessages) || len(e.payload) >= limit {
		p.sealLatest()
	}
}

func (p *producer) sealLatest() {
	p.latest.outlet.seal(p.latestBatch)
	delete(p.batches, p.latest)
	p.latestBatch = nil
}

func (p *producer) sealAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, e := range p.batches {
		key.outlet.seal(e)
	}
	clear(p.batches)
	p.latestBatch, p.timed = nil, false
	p.flush()
}

// seal numbers an entry. That comes last, because deduplication needs the numbers to rise as they are written.
func (o *outlet) seal(e *entry) {
	e.first = o.next
	o.next += uint64(len(e.tokens))
	o.queue = append(o.queue, e)
	o.write()
}

// write hands the connection what it has room for.
func (o *outlet) write() {
	c := o.conn
	if c == nil || o.waits {
		return
	}
	c.mu.Lock()
	for ; o.sent < len(o.queue) && len(c.out) < writeSize && c.err == nil; o.sent++ {
		e := o.queue[o.sent]
		c.out, e.written = o.appendSend(c.out, o.id, o.given, e), true
	}
	full := len(c.out) >= writeSize
	if o.waits = full && o.sent < len(o.queue); o.waits {
		c.waiting = append(c.waiting, o.resume)
	}
	c.mu.Unlock()
	if full {
		c.flush()
	} else if !slices.Contains(o.unflushed, c) {
		o.unflushed = append(o.unflushed, c)
	}
}

func (o *outlet) resume() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.waits = false
	o.write()
	o.flush()
}

// Flush writes what is sealed, and leaves open batches to workload.pulsar.batchDelay.
func (p *producer) Flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.flush()
}

func (p *producer) flush() {
	for _, c := range p.unflushed {
		c.flush()
	}
	p.unflushed = p.unflushed[:0]
}

func (p *producer) sweep() {
	timeout := p.Config.SendTimeout()
	p.mu.Lock()
	if !p.closed {
		p.swept.Reset(timeout / 10)
	}
	p.unlockAndExpire(time.Now().Add(-timeout), driver.TimedOut(timeout), errUnsent)
}

// unlockAndExpire ends the entries that were opened by then.
func (p *producer) unlockAndExpire(then time.Time, unanswered, unsent error) {
	var expired []*entry
	for _, o := range p.outlets {
		for o != nil && len(o.queue) > 0 && !o.queue[0].opened.After(then) {
			expired = append(expired, o.pop())
		}
	}
	p.mu.Unlock()
	for _, e := range expired {
		p.end(e, unanswered, unsent)
	}
}

func (o *outlet) pop() *entry {
	e := o.queue[0]
	o.queue[0], o.queue, o.sent = nil, o.queue[1:], max(o.sent-1, 0)
	return e
}

// end counts whatever was written as unknown, even if refused: an earlier attempt may have stored it.
func (p *producer) end(e *entry, unanswered, unsent error) {
	outcome, err := driver.Failed, unsent
	if e.written {
		outcome, err = driver.Unknown, unanswered
	}
	for _, token := range e.tokens {
		p.done.End(token, outcome, err)
	}
}

func (p *producer) Close() error {
	p.mu.Lock()
	p.closed = true
	p.timer.Stop()
	p.swept.Stop()
	for key, e := range p.batches {
		key.outlet.conn = nil
		key.outlet.seal(e)
	}
	clear(p.batches)
	p.unlockAndExpire(time.Now(), driver.ErrClosed, driver.ErrClosed)
	_ = p.close(kindCloseProducer) // every send has its outcome
	return nil
}
