package inprocess

import (
	"bytes"
	"cmp"
	"errors"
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
	// Volatile makes it forget what it has not delivered, and all that it keeps for an audit, when a replica exits.
	Volatile bool
	// Wrap, if set, is put around the driver of each agent, to plant faults.
	Wrap func(replica string, d driver.Driver) (driver.Driver, error)
}

// Misbehaviour is what a broker does wrong. The zero value is nothing.
type Misbehaviour struct {
	Deaf     bool // answers no send
	Refuses  int  // this many of each 100 sends
	Drops    int  // this many of each 10 messages, after acknowledging them
	Repeats  bool // delivers each message twice
	Reorders bool // delivers one message after its device's next
	Stalls   bool // delivers nothing, and keeps it all
	// Pace is the least time between two deliveries to a consumer.
	Pace time.Duration
}

var errRefused = errors.New("the broker refused the message")

// broker is one run's. The scope's lock guards its state.
type broker struct {
	Broker
	Misbehaviour
	taken     int
	heldBack  map[uint32]stored // by device
	scope     *Scope
	busyUntil time.Time
	queues    map[subscriber]*queue
	kept      []driver.Delivery // for an audit
	vanished  bool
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
		b.kept = nil
		for _, q := range b.queues {
			q.messages = nil
		}
	}
}

// takeTurn queues a message at the agent and the broker, and returns how long it will be until
// it is stored. One that would miss its deadline takes no turn from the others.
func (b *broker) takeTurn(from *Instance, deadline time.Time) (time.Duration, error) {
	b.scope.mu.Lock()
	defer b.scope.mu.Unlock()
	agent, broker := from.busyUntil, b.busyUntil
	wait := max(reserve(&agent, from.starved), reserve(&broker, time.Duration(float64(time.Second)/cmp.Or(b.Capacity, DefaultCapacity))))
	if wait >= time.Until(deadline) {
		return 0, errTimeout
	}
	from.busyUntil, b.busyUntil = agent, broker
	return wait, nil
}

// reserve takes the next turn at something that does one thing at a time.
func reserve(busyUntil *time.Time, length time.Duration) (wait time.Duration) {
	wait = max(time.Until(*busyUntil), 0) + length
	*busyUntil = time.Now().Add(wait)
	return wait
}

func (b *broker) charge(i *Instance, messages int) {
	i.process.cpu += time.Duration(messages) * cmp.Or(b.Cost, DefaultCost)
}

// store adds a message to one consumer's queue in each application, unless the broker misbehaves.
func (b *broker) store(m driver.Message, w scenario.Workload) error {
	b.charge(b.server(), 1)
	b.taken++
	if b.Refuses > 0 && b.taken%100 < b.Refuses {
		return errRefused
	}
	if b.Drops > 0 && b.taken%10 < b.Drops {
		return nil
	}
	message := stored{driver.Delivery{Topic: m.Topic, Key: m.Device, Body: bytes.Clone(m.Body)}, time.Now().Add(cmp.Or(b.Latency, DefaultLatency))}
	if w.Audited() {
		b.kept = append(b.kept, message.Delivery)
	}
	messages := []stored{message}
	switch earlier, held := b.heldBack[m.Device]; {
	case held:
		messages = append(messages, earlier)
		delete(b.heldBack, m.Device)
	case b.Reorders:
		b.heldBack[m.Device], b.Reorders = message, false
		return nil
	case b.Repeats:
		messages = append(messages, message)
	}
	for application := range int(w.Applications) {
		q := b.queue(subscriber{application, int(m.Device) % int(w.Consumers)})
		q.messages = append(q.messages, messages...)
		signal(q.arrived)
	}
	return nil
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// takeDue removes messages that are due, and says how long it is until the next one; 0 if there is none.
func (q *queue) takeDue(most int) (due []driver.Delivery, next time.Duration) {
	for ; len(q.messages) > 0; q.messages = q.messages[1:] {
		if next = time.Until(q.messages[0].due); next > 0 || len(due) == most {
			return due, max(next, 1)
		}
		due = append(due, q.messages[0].Delivery)
	}
	return due, 0
}
