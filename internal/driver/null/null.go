// Package null is a driver with no broker: a send goes straight to the consumers
// of the same process. It shows what perfrun itself costs.
package null

import (
	"bytes"
	"context"
	"sync"

	"github.com/perfrun/perfrun/internal/driver"
)

const batchSize = 64

// Driver is shared by the gateways and applications that it joins.
type Driver struct {
	config    driver.Config
	consumers int
	queues    [][]queue // by application and consumer
}

// queue is one consumer's place. It keeps messages while the consumer is away.
type queue struct {
	mu      sync.Mutex
	handle  driver.Handler
	backlog []driver.Delivery
}

// New returns a driver for the workload's applications and consumers.
func New(config driver.Config) *Driver {
	d := &Driver{config: config, consumers: int(config.Workload.Consumers), queues: make([][]queue, config.Subscriptions())}
	for i := range d.queues {
		d.queues[i] = make([]queue, d.consumers)
	}
	return d
}

// Ordered is true: a device keeps to one consumer.
func (*Driver) Ordered() bool { return true }

// Key is the device itself.
func (*Driver) Key(device uint32) uint32 { return device }

// Setup has nothing to make.
func (*Driver) Setup(context.Context) (driver.Limits, error) { return driver.Limits{}, nil }

// Teardown has nothing to remove.
func (*Driver) Teardown(context.Context) error { return nil }

// Producer returns a gateway that delivers on its sender's goroutine.
func (d *Driver) Producer(_ context.Context, _ int, _ []int, done driver.Completion) (driver.Producer, error) {
	return &producer{driver: d, done: done, batches: make([][]driver.Delivery, d.consumers)}, nil
}

// Consumer hands over what was kept, and then each message as it is sent.
func (d *Driver) Consumer(_ context.Context, application, consumer int, handle driver.Handler) (driver.Consumer, error) {
	q := &d.queues[application][consumer]
	q.mu.Lock()
	defer q.mu.Unlock()
	handle(q.backlog)
	q.handle, q.backlog = handle, nil
	return q, nil
}

// ReadBack hands over what was kept for the audit.
func (d *Driver) ReadBack(ctx context.Context, audit driver.Audit) error {
	return driver.Markers{Driver: d, Config: d.config, Partitions: 1, Consumers: d.consumers}.ReadBack(ctx, audit)
}

func (q *queue) Close() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.handle = nil
	return nil
}

func (q *queue) deliver(batch []driver.Delivery) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.handle != nil {
		q.handle(batch)
		return
	}
	for _, d := range batch {
		d.Body = bytes.Clone(d.Body)
		q.backlog = append(q.backlog, d)
	}
}

type producer struct {
	driver  *Driver
	done    driver.Completion
	batches [][]driver.Delivery // by consumer
	used    []int               // consumers with a batch
	tokens  []uint64
}

func (p *producer) Send(m driver.Message) {
	consumer := int(uint64(m.Device*0x9e3779b1) * uint64(len(p.batches)) >> 32)
	if len(p.batches[consumer]) == 0 {
		p.used = append(p.used, consumer)
	}
	batch := append(p.batches[consumer], driver.Delivery{})
	d := &batch[len(batch)-1]
	p.batches[consumer], d.Topic, d.Key, d.Body = batch, m.Topic, m.Device, m.Body
	if p.tokens = append(p.tokens, m.Token); len(p.tokens) == batchSize {
		p.Flush()
	}
}

func (p *producer) Flush() {
	for _, consumer := range p.used {
		for _, queues := range p.driver.queues {
			queues[consumer].deliver(p.batches[consumer])
		}
		p.batches[consumer] = p.batches[consumer][:0]
	}
	p.done.Acknowledge(p.tokens)
	p.used, p.tokens = p.used[:0], p.tokens[:0]
}

func (*producer) Close() error { return nil }
