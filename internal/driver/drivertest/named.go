package drivertest

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/scenario"
)

// namedSide is one side of a run on a topic that the user names. Its clients have a driver of their own, as agents do.
type namedSide struct {
	t              *testing.T
	config         driver.Config
	admin, clients driver.Driver
	found          driver.Found

	mu     sync.Mutex
	bodies map[string]int // how often each has come
}

func (b Broker) setUpNamed(t *testing.T, config driver.Config, side, topic string) *namedSide {
	t.Helper()
	config.Workload.Send = &scenario.Endpoint{Topic: topic}
	config.Workload = config.Workload.Side(side)
	n := &namedSide{t: t, config: config, bodies: map[string]int{}}
	var err error
	n.admin, err = b.Open(config)
	n.must(err)
	limits, err := n.admin.Setup(t.Context())
	n.must(err)
	config.Found, n.found = limits.Found, limits.Found
	n.clients, err = b.Open(config)
	n.must(err)
	return n
}

func (n *namedSide) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatalf("%s of %s: %v", n.config.Workload.SideName(), n.config.Run, err)
	}
}

// send returns once count copies of a body are acknowledged.
func (n *namedSide) send(body string, count int) {
	n.t.Helper()
	outcomes := make(chan error, count)
	producer, err := n.clients.Producer(n.t.Context(), 0, []int{0}, driver.CompletionFunc(func(_ uint64, _ driver.Outcome, err error) { outcomes <- err }))
	n.must(err)
	defer func() { _ = producer.Close() }()
	for i := range count {
		producer.Send(driver.Message{Device: uint32(i), Body: []byte(body), Token: uint64(i)})
	}
	producer.Flush()
	for range count {
		n.must(<-outcomes) // a send ends within its timeout
	}
}

// read connects a consumer until count copies of a body have come, and gives all that has come so far.
func (n *namedSide) read(body string, count int) map[string]int {
	n.t.Helper()
	ctx, done := context.WithTimeout(n.t.Context(), timeout)
	defer done()
	consumer, err := n.clients.Consumer(n.t.Context(), 0, 0, func(batch []driver.Delivery) {
		n.mu.Lock()
		defer n.mu.Unlock()
		for _, d := range batch {
			n.bodies[string(d.Body)]++
		}
		if n.bodies[body] >= count {
			done()
		}
	})
	n.must(err)
	<-ctx.Done()
	n.must(consumer.Close())
	return n.bodies
}

// namedTopic has an owner make a topic and leave a backlog on it, before a guest uses it with other settings.
func (b Broker) namedTopic(t *testing.T) {
	b.Workload.Topics, b.Workload.Applications, b.Workload.Consumers, b.Workload.Partitions = 1, 2, 1, 2
	owner := NewConfig(b.Workload)
	b.Workload.Partitions = 3
	guest, topic := NewConfig(b.Workload), owner.Topic(0)
	sides := func(config driver.Config) (send, receive *namedSide) {
		return b.setUpNamed(t, config, scenario.SendSide, topic), b.setUpNamed(t, config, scenario.ReceiveSide, topic)
	}
	ownerSends, ownerReceives := sides(owner)
	ownerSends.send("old", 30)

	sends, receives := sides(guest)
	if id := ownerSends.found.ID; sends.found.ID != id || receives.found.ID != id {
		t.Errorf("one topic has the IDs %q, %q and %q", id, sends.found.ID, receives.found.ID)
	}
	large := strings.Repeat("large", 10_000)
	sends.send(large, 1)
	sends.send("new", 40)
	receives.read("new", 40)
	sends.send("later", 40)
	if got := receives.read("later", 40); got["old"] != 0 || got["new"] != 40 || got["later"] != 40 {
		t.Errorf("the guest got %d old messages, %d new and %d later ones, want 0, 40 and 40", got["old"], got["new"], got["later"])
	}
	receives.must(receives.admin.Teardown(t.Context()))
	sends.must(sends.admin.Teardown(t.Context()))
	b.awaitRemoval(t, guest)

	if got := ownerReceives.read("old", 30); got["old"] != 30 {
		t.Errorf("the owner got %d of its 30 old messages", got["old"])
	}
	ownerReceives.must(ownerReceives.admin.Teardown(t.Context()))
	ownerSends.must(ownerSends.admin.Teardown(t.Context()))
	b.awaitRemoval(t, owner)
}

func (b Broker) awaitRemoval(t *testing.T, config driver.Config) {
	t.Helper()
	for deadline := time.Now().Add(timeout); b.Holds(t, config); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the broker still has something of run %s", config.Run)
		}
	}
}
