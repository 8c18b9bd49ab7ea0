package pulsarclient

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/perfrun/perfrun/internal/driver"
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
	client   pulsar.Client
	handle   driver.Handler
	topics   map[string]int // by the name of a partition
	messages chan pulsar.ConsumerMessage

	handling sync.Mutex // held around the Handler
	closed   bool
	stop     chan struct{}
	stopped  chan struct{}
}

func (d *pulsarDriver) Consumer(ctx context.Context, application, index int, handle driver.Handler) (driver.Consumer, error) {
	workload := d.config.Workload
	c := &consumer{handle: handle, topics: map[string]int{}, stop: make(chan struct{}), stopped: make(chan struct{})}
	for i := range int(workload.Topics) * d.partitions {
		c.topics[d.partition(i/d.partitions, i%d.partitions)] = i / d.partitions
	}
	name, prefetch := d.config.Consumer(application, index), d.config.Prefetch(d.settings.Prefetch)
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
			ReceiverQueueSize:              max(prefetch/len(c.topics), min(prefetch, 16)),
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

func (c *consumer) run() {
	defer close(c.stopped)
	var taken []pulsar.ConsumerMessage
	var batch []driver.Delivery
	for {
		select {
		case <-c.stop:
			return
		case message := <-c.messages:
			taken = append(taken[:0], message)
		}
		for range len(c.messages) {
			taken = append(taken, <-c.messages)
		}
		batch = batch[:0]
		for _, message := range taken {
			batch = append(batch, driver.Delivery{Topic: c.topics[message.Topic()], Key: driver.ParseKey(message.Key()), Body: message.Payload()})
		}
		if !c.deliver(batch) {
			return
		}
		for _, message := range taken {
			_ = message.Ack(message.Message) // what is not acknowledged comes again, and is counted
		}
		clear(taken)
		clear(batch)
	}
}

func (c *consumer) deliver(batch []driver.Delivery) bool {
	c.handling.Lock()
	defer c.handling.Unlock()
	if !c.closed {
		c.handle(batch)
	}
	return !c.closed
}

// Close relies on the library to send its grouped acknowledgements first.
func (c *consumer) Close() error {
	c.handling.Lock()
	c.closed = true
	c.handling.Unlock()
	close(c.stop)
	select {
	case <-c.stopped:
	case <-time.After(driver.CloseTimeout): // an acknowledgement waits for a broker that is down
	}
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
