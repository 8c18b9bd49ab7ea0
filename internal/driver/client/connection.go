package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
)

const (
	// fullFrame is the size at which sends go out without waiting for the end of a burst.
	fullFrame    = 32 << 10
	closeTimeout = 30 * time.Second
)

// connection is a producer, a consumer, or with id 0 the client as a whole.
type connection struct {
	client  *Driver
	id      uint32
	name    string
	replies chan string

	pending *driver.Pending // of a producer
	frame   []byte          // its sends since the last flush

	handling sync.Mutex
	handle   driver.Handler // of a consumer, until it is closed
	batch    []driver.Delivery
}

func (d *Driver) register(c *connection) *connection {
	d.mu.Lock()
	defer d.mu.Unlock()
	c.client, c.id, c.replies = d, d.nextID, make(chan string, 1)
	d.connections[c.id] = c
	d.nextID++
	return c
}

func (c *connection) forget() {
	c.client.mu.Lock()
	delete(c.client.connections, c.id)
	c.client.mu.Unlock()
	c.handling.Lock()
	c.handle = nil
	c.handling.Unlock()
	if c.pending != nil {
		c.pending.Close()
	}
}

// Producer has the client connect one gateway.
func (d *Driver) Producer(ctx context.Context, gateway int, topics []int, done driver.Completion) (driver.Producer, error) {
	c := d.register(&connection{name: d.config.Gateway(gateway), pending: driver.NewPending(d.config.SendTimeout(), done.End)})
	c.frame = startFrame(nil, frameSends, c.id)
	request := producerRequest{Name: c.name}
	for _, number := range topics {
		request.Topics = append(request.Topics, d.places(number, -1, 0)...)
	}
	if err := c.request(ctx, frameProducer, request); err != nil {
		c.forget()
		return nil, err
	}
	return c, nil
}

// Consumer has the client connect one consumer.
func (d *Driver) Consumer(ctx context.Context, application, consumer int, handle driver.Handler) (driver.Consumer, error) {
	c := d.register(&connection{name: d.config.Consumer(application, consumer), handle: handle})
	request := consumerRequest{
		Name: c.name, Subscription: d.config.Application(application), Consumer: consumer, Consumers: int(d.config.Workload.Consumers), Topics: []topic{},
	}
	for number := range int(d.config.Workload.Topics) {
		request.Topics = append(request.Topics, d.places(number, application, consumer)...)
	}
	if err := c.request(ctx, frameConsumer, request); err != nil {
		c.forget()
		return nil, err
	}
	return c, nil
}

// request sends body as JSON and waits for the reply.
func (c *connection) request(ctx context.Context, kind byte, body any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	if err := c.client.write(append(startFrame(nil, kind, c.id), data...), replyTimeout); err != nil {
		return err
	}
	var refusal string
	select {
	case refusal = <-c.replies:
	case <-c.client.life.Done():
		if len(c.replies) == 0 {
			return c.Err()
		}
		refusal = <-c.replies // its last reply explains more than its exit status
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(replyTimeout):
		return fmt.Errorf("the client did not answer within %s: it must write the line %q, and then reply to each request", replyTimeout, greeting+version)
	}
	if refusal != "" {
		return fmt.Errorf("the client says: %s", refusal)
	}
	return nil
}

func (c *connection) text(data []byte) string {
	return fmt.Sprintf("%.2000s", c.client.config.Mask(string(data)))
}

// receive takes one of the client's frames.
func (c *connection) receive(kind byte, payload []byte) (err error) {
	switch {
	case kind == frameFatal:
		return fmt.Errorf("%s: %s", c.name, c.text(payload))
	case kind == frameReply:
		select {
		case c.replies <- c.text(payload):
			return nil
		default:
			return errors.New("it replied twice to one request")
		}
	case kind == frameOutcomes && c.pending != nil:
		return eachOutcome(payload, c.complete)
	case kind == frameOutcomes || c.pending != nil || c.id == 0:
		return fmt.Errorf("it wrote a frame of type %c for connection %d, which takes none", kind, c.id)
	}
	c.handling.Lock()
	defer c.handling.Unlock()
	if c.batch, err = appendDeliveries(c.batch[:0], payload); err == nil && c.handle != nil {
		c.client.locate(c.batch)
		c.handle(c.batch)
	}
	return err
}

func (c *connection) complete(token uint64, outcome byte, reason []byte) {
	ticket := driver.Ticket(token)
	switch outcome {
	case outcomeAcknowledged:
		c.pending.End(ticket, driver.Acknowledged, nil)
	case outcomeFailed:
		c.pending.End(ticket, driver.Failed, errors.New(c.text(reason)))
	case outcomeUnknown:
		c.pending.End(ticket, driver.Unknown, errors.New(c.text(reason)))
	case outcomeTooLarge:
		c.pending.End(ticket, driver.Failed, &driver.TooLargeError{Setting: cmp.Or(c.client.limits.Setting, "largest message size")})
	}
}

func (c *connection) Send(m driver.Message) {
	c.frame = be.AppendUint64(c.frame, uint64(c.pending.Add(m.Token)))
	topic, key := c.client.address(m)
	c.frame = be.AppendUint32(be.AppendUint32(c.frame, topic), key)
	c.frame = append(be.AppendUint32(c.frame, uint32(len(m.Body))), m.Body...)
	if len(c.frame) >= fullFrame {
		c.Flush()
	}
}

func (c *connection) Flush() {
	if len(c.frame) == headerSize {
		return
	}
	if err := c.client.write(c.frame, c.client.config.SendTimeout()); err != nil {
		c.pending.Abandon(err)
	}
	if c.frame = c.frame[:headerSize]; cap(c.frame) > 32*fullFrame { // one large message must not cost every gateway its size
		c.frame = startFrame(nil, frameSends, c.id)
	}
}

// Err is why the client is of no more use, or nil.
func (c *connection) Err() error { return context.Cause(c.client.life) }

// Close handles deliveries until the reply, since the client has acknowledged those to the broker.
func (c *connection) Close() error {
	defer c.forget()
	if c.Err() != nil {
		return nil // Err reports it, and there is nothing left to close
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	err := c.request(ctx, frameClose, struct{}{})
	if ctx.Err() != nil && c.pending == nil {
		// What it delivered from now on would go uncounted, and look lost.
		c.client.fail(fmt.Errorf("it did not close %s within %s", c.name, closeTimeout))
	}
	return err
}
