package pulsarclient

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/perfrun/perfrun/internal/driver"
	definition "github.com/perfrun/perfrun/internal/driver/pulsar"
	"github.com/perfrun/perfrun/internal/wait"
)

const (
	maxDeliveries = 256
	// failoverDelay is a little over the broker's default wait before it changes the active consumer.
	failoverDelay = 1200 * time.Millisecond
)

var subscriptions = map[string]pulsar.SubscriptionType{
	"Key_Shared": pulsar.KeyShared, "Shared": pulsar.Shared, "Failover": pulsar.Failover, "Exclusive": pulsar.Exclusive,
}

type consumer struct {
	name     string
	log      *driver.Log
	client   pulsar.Client
	handle   driver.Handler
	topics   map[string]int // by the name of a partition
	messages chan pulsar.ConsumerMessage

	handling sync.Mutex // held around the Handler
	closed   bool
	stop     chan struct{}
	abandon  chan struct{}
	stopped  chan struct{}
}

func (d *pulsarDriver) libraryConsumer(ctx context.Context, application, index int, handle driver.Handler, gone map[int]bool) (driver.Consumer, error) {
	workload := d.config.Workload
	name, prefetch := d.config.Consumer(application, index), d.config.Prefetch(d.settings.Prefetch)
	c := &consumer{name: name, log: d.log, handle: handle, topics: map[string]int{}, stop: make(chan struct{}), abandon: make(chan struct{}), stopped: make(chan struct{})}
	for i := range int(workload.Topics) * d.partitions {
		if topic := i / d.partitions; !gone[topic] {
			c.topics[d.partition(topic, i%d.partitions)] = topic
		}
	}
	var err error
	c.client, err = d.connect(ctx, name, func(client pulsar.Client) error {
		// A new channel for each attempt: what a failed one received comes again.
		c.messages = make(chan pulsar.ConsumerMessage, min(prefetch, maxDeliveries))
		_, err := client.Subscribe(pulsar.ConsumerOptions{
			Name:                           name,
			Topics:                         slices.Sorted(maps.Keys(c.topics)),
			SubscriptionName:               d.config.Application(application),
			Type:                           subscriptions[d.settings.Subscription],
			SubscriptionInitialPosition:    pulsar.SubscriptionPositionEarliest,
			MessageChannel:                 c.messages,
			ReceiverQueueSize:              definition.QueueSize(prefetch, len(c.topics)),
			EnableBatchIndexAcknowledgment: true,
			BackOffPolicyFunc:              newBackoff,
			AutoDiscoveryPeriod:            time.Hour,
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	go c.run()
	return c, nil
}

// run hands messages over until it is stopped, and then only the rest of the batches that it has begun.
// A broker without acknowledgmentAtBatchIndexLevelEnabled would send the whole of such a batch again.
func (c *consumer) run() {
	defer close(c.stopped)
	var taken []pulsar.ConsumerMessage
	var batch []driver.Delivery
	begun := map[string]bool{} // the partitions that are inside a batch
	for stop := c.stop; stop != nil || len(begun) > 0; {
		select {
		case <-stop:
			stop = nil
			continue
		case <-c.abandon:
			return
		case message := <-c.messages:
			taken = append(taken[:0], message)
		}
		for range len(c.messages) {
			taken = append(taken, <-c.messages)
		}
		batch = batch[:0]
		for _, message := range taken {
			partition := message.Topic()
			if stop == nil && !begun[partition] {
				continue
			}
			if id := message.ID(); id.BatchIdx() >= 0 && id.BatchIdx() < id.BatchSize()-1 {
				begun[partition] = true
			} else {
				delete(begun, partition)
			}
			taken[len(batch)] = message
			batch = append(batch, driver.Delivery{Topic: c.topics[partition], Key: driver.ParseKey(message.Key()), Body: message.Payload()})
		}
		if !c.deliver(batch) {
			return
		}
		for _, message := range taken[:len(batch)] {
			if err := message.Ack(message.Message); err != nil { // it comes again, and is counted
				c.log.Warnf("%s cannot acknowledge: %v", c.name, err)
			}
		}
		clear(taken)
		clear(batch)
	}
}

func (c *consumer) deliver(batch []driver.Delivery) bool {
	c.handling.Lock()
	defer c.handling.Unlock()
	if !c.closed && len(batch) > 0 {
		c.handle(batch)
	}
	return !c.closed
}

// Close relies on the library to send its grouped acknowledgements first.
func (c *consumer) Close() error {
	close(c.stop)
	select {
	case <-c.stopped:
	case <-time.After(driver.CloseTimeout): // an acknowledgement waits for a broker that is down
		c.log.Warnf("%s closes with messages unacknowledged, which may come again", c.name)
	}
	close(c.abandon)
	c.handling.Lock()
	c.closed = true
	c.handling.Unlock()
	closeClient(c.client)
	return nil
}

// Settle waits for a Failover subscription to choose its active consumers.
func (d *pulsarDriver) Settle(ctx context.Context, _ int) error {
	if d.settings.Subscription == "Failover" {
		_ = wait.Sleep(ctx, failoverDelay)
	}
	return ctx.Err()
}
