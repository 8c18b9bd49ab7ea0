package bulk

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/pulsar"
)

const (
	maxDeliveries = 256
	// Acknowledgements are grouped by messages and not by entries, since a broker stops sending at 50,000 unacknowledged ones.
	ackDelay    = 100 * time.Millisecond
	ackMessages = 1000
)

var subscriptionTypes = map[string]uint64{"Exclusive": 0, "Shared": 1, "Failover": 2, "Key_Shared": 3}

// inlet is a consumer on one partition. It acknowledges whole entries, so no part of a batch comes again.
type inlet struct {
	*consumer
	id   uint64
	conn *conn // nil while detached
	used int   // permits not yet given back
	acks proto // the message ids of the next ACK
	owed int   // how many messages those stand for
}

type consumer struct {
	*session
	subscription string
	handle       driver.Handler
	inlets       []*inlet
	permits      int // of each inlet

	handling sync.Mutex // held around the Handler, until what it took is noted
	closed   bool

	mu      sync.Mutex // for the inlets
	flowing bool
	timer   *time.Timer
	timed   bool
}

// Consumer connects one consumer of an application to every partition, but for those of the topics that are gone.
func (c *Client) Consumer(ctx context.Context, application, index int, handle driver.Handler, gone map[int]bool) (driver.Consumer, error) {
	endpoints := make([]endpoint, int(c.Config.Workload.Topics)*c.Partitions)
	prefetch := c.Config.Prefetch(c.Settings.Prefetch)
	r := &consumer{subscription: c.Config.Application(application), handle: handle, permits: pulsar.QueueSize(prefetch, len(endpoints))}
	r.session = c.newSession(c.Config.Consumer(application, index), func() receiver { return &arrivals{consumer: r} })
	for id := range endpoints {
		r.inlets = append(r.inlets, &inlet{consumer: r, id: uint64(id)})
		if !gone[id/c.Partitions] {
			endpoints[id] = r.inlets[id]
		}
	}
	r.timer = time.AfterFunc(0, r.acknowledge)
	if err := r.open(ctx, endpoints); err != nil {
		_ = r.Close()
		return nil, err
	}
	// Messages come only now, or a slow Handler would hold up the answers to the other subscriptions.
	r.mu.Lock()
	defer r.mu.Unlock()
	r.flowing = true
	for _, in := range r.inlets {
		in.flow()
	}
	return r, nil
}

func (in *inlet) attach(ctx context.Context, c *conn) error {
	const earliest = 1
	_, err := c.request(ctx, kindSubscribe, proto{}.text(1, in.topic(int(in.id))).text(2, in.subscription).
		number(3, subscriptionTypes[in.Settings.Subscription]).number(4, in.id).text(6, in.name).number(13, earliest))
	if err != nil {
		return err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.conn, in.used = c, in.permits
	in.sendAcks()
	in.flow()
	return nil
}

func (in *inlet) detach() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.conn = nil
}

func (in *inlet) flow() {
	if in.flowing && in.conn != nil && 2*in.used >= in.permits {
		in.conn.send(kindFlow, proto{}.number(1, in.id).number(2, uint64(in.used)))
		in.used = 0
	}
}

func (in *inlet) sendAcks() {
	if in.owed > 0 && in.conn != nil && in.conn.failure() == nil { // or else they wait for the next connection
		const individual = 0
		in.conn.send(kindAck, in.acks.number(1, in.id).number(2, individual))
		in.acks, in.owed = in.acks[:0], 0
	}
}

func (r *consumer) acknowledge() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.timed = false
	for _, in := range r.inlets {
		in.sendAcks()
	}
}

func (r *consumer) Close() error {
	r.handling.Lock()
	r.closed = true
	r.handling.Unlock()
	r.timer.Stop()
	r.acknowledge()
	if err := r.close(kindCloseConsumer); err != nil {
		r.Log.Warnf("%s closes with messages perhaps unacknowledged, which may come again: %v", r.name, err)
	}
	return nil
}

// arrival is an entry whose messages are on their way to the Handler.
type arrival struct {
	inlet         *inlet
	ledger, entry uint64
	permits       int
}

// arrivals takes one connection's messages.
type arrivals struct {
	*consumer
	entries []arrival
	batch   []driver.Delivery
}

func (a *arrivals) take(message *command) error {
	var position fields
	id := message.number[1]
	if message.kind != kindMessage || id >= uint64(len(a.inlets)) || position.parse(message.bytes[2]) != nil {
		return errMalformed
	}
	taken := arrival{inlet: a.inlets[id], ledger: position.number[1], entry: position.number[2]}
	topic := int(id) / a.Partitions
	var err error
	if a.batch, taken.permits, err = readEntry(a.batch, topic, message.entry); err != nil {
		// The checker counts what stands in for it, and misses what it held.
		a.Log.Warnf("%s cannot read entry %d:%d of %s: %v", a.name, taken.ledger, taken.entry, a.topic(int(id)), err)
		a.batch = append(a.batch, driver.Delivery{Topic: topic, Key: driver.BadKey})
	}
	if a.entries = append(a.entries, taken); len(a.batch) >= maxDeliveries {
		a.drain()
	}
	return nil
}

func (a *arrivals) drain() {
	if len(a.entries) == 0 {
		return
	}
	a.handling.Lock()
	if !a.closed {
		for part := range slices.Chunk(a.batch, maxDeliveries) {
			a.handle(part)
		}
		a.note()
	}
	a.handling.Unlock()
	a.entries, a.batch = a.entries[:0], a.batch[:0]
}

// note records the entries as handled.
func (a *arrivals) note() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, e := range a.entries {
		var room [24]byte
		in := e.inlet
		in.acks = in.acks.bytes(3, proto(room[:0]).number(1, e.ledger).number(2, e.entry))
		if in.owed += e.permits; in.owed >= ackMessages {
			in.sendAcks()
		}
		in.used += e.permits
		in.flow()
	}
	if !a.timed {
		a.timed = true
		a.timer.Reset(ackDelay)
	}
}
