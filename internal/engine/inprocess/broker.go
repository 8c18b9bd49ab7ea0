package inprocess

import (
	"bytes"
	"cmp"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/scenario"
)

// The broker's defaults.
const (
	DefaultCapacity = 2000
	DefaultLatency  = time.Millisecond
	DefaultCost     = 10 * time.Microsecond
)

// Broker says how the broker in memory behaves. It stores one message at a time, and keeps
// each device's order. A send that finds it away waits for it, up to workload.sendTimeout.
type Broker struct {
	// Capacity is the messages a second that it stores; storing one takes the inverse.
	Capacity float64
	// Latency is the time from storing a message to delivering it.
	Latency time.Duration
	// Cost is the CPU that a message takes in the broker, and in each agent that handles it.
	Cost time.Duration
	// Volatile makes it forget what it has not delivered when a replica exits.
	Volatile bool
	// Wrap, if set, is put around the driver of each agent, to plant faults.
	Wrap func(replica string, d driver.Driver) (driver.Driver, error)
}

// broker is one run's. The scope's lock guards its state.
type broker struct {
	Broker
	scope     *Scope
	busyUntil time.Time
	queues    map[subscriber]*queue
}

type subscriber struct{ application, consumer int }

// queue holds one consumer's messages until they are handled.
type queue struct {
	messages []stored
	arrived  chan struct{} // has room for one signal
}

type stored struct {
	driver.Delivery
	due time.Time
}

func (b *broker) queue(of subscriber) *queue {
	if b.queues[of] == nil {
		b.queues[of] = &queue{arrived: make(chan struct{}, 1)}
	}
	return b.queues[of]
}

// server is the first replica of the broker that can be reached, or nil.
func (b *broker) server() (first *Instance) {
	for _, i := range b.scope.instances {
		if i.spec.Component == "broker" && i.reachable() && (first == nil || i.spec.Name < first.spec.Name) {
			first = i
		}
	}
	return first
}

func (b *broker) serverExited(i *Instance) {
	if b.Volatile && i.spec.Component == "broker" {
		for _, q := range b.queues {
			q.messages = nil
		}
	}
}

// takeTurn queues a message for storing, and returns how long it will be until that is done.
func (b *broker) takeTurn() time.Duration {
	b.scope.mu.Lock()
	defer b.scope.mu.Unlock()
	service := time.Duration(float64(time.Second) / cmp.Or(b.Capacity, DefaultCapacity))
	wait := max(time.Until(b.busyUntil), 0) + service
	b.busyUntil = time.Now().Add(wait)
	return wait
}

func (b *broker) charge(i *Instance, messages int) {
	i.process.cpu += time.Duration(messages) * cmp.Or(b.Cost, DefaultCost)
}

// store adds a message to one consumer's queue in each application.
func (b *broker) store(m driver.Message, w scenario.Workload) {
	b.charge(b.server(), 1)
	message := stored{driver.Delivery{Topic: m.Topic, Key: m.Device, Body: bytes.Clone(m.Body)}, time.Now().Add(cmp.Or(b.Latency, DefaultLatency))}
	for application := range int(w.Applications) {
		q := b.queue(subscriber{application, int(m.Device) % int(w.Consumers)})
		q.messages = append(q.messages, message)
		signal(q.arrived)
	}
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// takeDue removes the messages that are due, and says how long it is until the next one; 0 if there is none.
func (q *queue) takeDue() (due []driver.Delivery, next time.Duration) {
	for ; len(q.messages) > 0; q.messages = q.messages[1:] {
		if next = time.Until(q.messages[0].due); next > 0 {
			return due, next
		}
		due = append(due, q.messages[0].Delivery)
	}
	return due, 0
}
