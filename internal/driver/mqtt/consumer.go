package mqtt

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"

	"github.com/perfrun/perfrun/internal/driver"
)

const maxDeliveries = 256

// session is the client's state of an MQTT session. It outlives its consumer.
type session struct {
	unreleased   map[uint16]bool // QoS 2 messages that were handled, and that the broker may send again
	unsubscribed bool            // the broker forgot the session, and has not confirmed a new subscription
	forgotten    bool            // it has done so at some time
}

type consumer struct {
	*mqttDriver
	*session
	name        string
	application int
	handle      driver.Handler
	batch       []driver.Delivery
	replies     []packet

	stop    context.CancelFunc
	serving sync.WaitGroup
}

func (d *mqttDriver) Consumer(ctx context.Context, application, index int, handle driver.Handler) (driver.Consumer, error) {
	name := d.config.Consumer(application, index)
	prefetch := cmp.Or(int(d.settings.Prefetch), min(d.config.Prefetch(0), defaultWindow))
	h := hello{client: name, persistent: true, receiveMaximum: uint16(min(prefetch, math.MaxUint16))}
	first, err := d.connect(ctx, h, driver.ReadyTimeout)
	if err != nil {
		return nil, err
	}
	kept, _ := d.sessions.LoadOrStore(name, &session{unreleased: map[uint16]bool{}})
	life, stop := context.WithCancel(context.Background())
	c := &consumer{mqttDriver: d, name: name, application: application, handle: handle, session: kept.(*session), stop: stop}
	c.serving.Go(func() { d.serve(life, first, h, c.listen) })
	return c, nil
}

// listen reads deliveries for as long as the connection lasts.
func (c *consumer) listen(connection *conn) error {
	if !connection.terms.sessionPresent {
		// What the old session held is gone with it, and will be counted as lost.
		c.log.Warnf("%s: the broker has forgotten the session; subscribing again", c.name)
		clear(c.unreleased)
		c.unsubscribed, c.forgotten = true, true
	}
	// Subscribe only to a new session, since subscribing again while messages flow can reorder them.
	if c.unsubscribed {
		connection.write(c.subscription(c.application))
	}
	defer c.deliver(connection)
	for {
		if connection.in.Buffered() == 0 || len(c.replies) >= maxDeliveries || len(c.batch) >= maxDeliveries {
			c.deliver(connection)
		}
		p, err := connection.read()
		switch {
		case err != nil:
			return err
		case p.kind == publish:
			c.receive(p)
		case p.kind == pubrel:
			if p.reason != 0 {
				c.log.Warnf("%s: the broker released a message with: %v", c.name, reasonError(p.reason))
			}
			delete(c.unreleased, p.id)
			c.replies = append(c.replies, packet{kind: pubcomp, id: p.id})
		case p.kind == suback && p.reason >= firstFailure:
			return fmt.Errorf("the broker refused the subscription: %w", reasonError(p.reason))
		case p.kind == suback:
			if int(p.reason) < c.settings.QoS {
				c.log.Warnf("%s: the broker now grants only QoS %d", c.name, p.reason)
			}
			c.unsubscribed = false
		case p.kind != pingresp:
			c.log.Warnf("%s: %v", c.name, unexpected(p))
		}
	}
}

func (c *consumer) receive(p packet) {
	switch p.qos {
	case 1:
		c.replies = append(c.replies, packet{kind: puback, id: p.id})
	case 2:
		c.replies = append(c.replies, packet{kind: pubrec, id: p.id})
		if c.unreleased[p.id] {
			return
		}
		c.unreleased[p.id] = true
	}
	delivery := driver.Delivery{Key: driver.BadKey, Body: p.body}
	if number, ours := c.numbers[p.topic]; ours {
		delivery.Topic, delivery.Key = number/c.partitions, uint32(number%c.partitions)
	}
	c.batch = append(c.batch, delivery)
}

// deliver hands over what has been read, and then acknowledges it.
func (c *consumer) deliver(connection *conn) {
	if len(c.batch) > 0 {
		connection.handling.Store(true)
		c.handle(c.batch)
		connection.handling.Store(false)
	}
	for _, reply := range c.replies {
		connection.write(reply)
	}
	_ = connection.flush() // the next read tells of a failure
	clear(c.batch)
	c.batch, c.replies = c.batch[:0], c.replies[:0]
}

func (c *consumer) Close() error {
	c.stop()
	c.serving.Wait()
	return nil
}
