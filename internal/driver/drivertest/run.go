// Package drivertest is the conformance suite that every driver passes on a real broker.
package drivertest

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/wait"
)

// timeout bounds every wait. It is long because the machine may be busy.
const timeout = 90 * time.Second

// Opener is a driver's Open.
type Opener func(driver.Config) (driver.Driver, error)

// Run is a small checked load on one driver. Its messages carry their device and sequence.
type Run struct {
	*Record
	Config driver.Config
	Driver driver.Driver
	Limits driver.Limits

	t         testing.TB
	producers []driver.Producer
	consumers map[[2]int]driver.Consumer
	sequences map[uint32]uint32
	sends     int
}

// NewConfig fills in what workload leaves out, and names a new run.
func NewConfig(workload scenario.Workload) driver.Config {
	for count, value := range map[*scenario.Count]scenario.Count{
		&workload.Devices: 64, &workload.Topics: 2, &workload.Gateways: 2,
		&workload.Applications: 2, &workload.Consumers: 2, &workload.InFlight: 10_000,
	} {
		if *count == 0 {
			*count = value
		}
	}
	if workload.Payload == nil {
		workload.Payload = scenario.Payload{{Size: 128, Weight: 1}}
	}
	if workload.SendTimeout == 0 {
		workload.SendTimeout = scenario.Duration(timeout / 2)
	}
	return driver.Config{Run: strings.ToLower(rand.Text()[:10]), Workload: workload}
}

// Start sets a run up and connects its gateways. The end of the test undoes both.
func Start(t testing.TB, open Opener, workload scenario.Workload) *Run {
	t.Helper()
	r := &Run{t: t, Config: NewConfig(workload), consumers: map[[2]int]driver.Consumer{}, sequences: map[uint32]uint32{}}
	var err error
	r.Driver, err = open(r.Config)
	r.must("Open", err)
	r.Record = newRecord(r.Config.Workload, r.Driver)
	r.Limits, err = r.Driver.Setup(r.context())
	r.must("Setup", err)
	t.Cleanup(r.Stop)
	topics := make([]int, r.Config.Workload.Topics)
	for i := range topics {
		topics[i] = i
	}
	for gateway := range int(r.Config.Workload.Gateways) {
		producer, err := r.Driver.Producer(r.context(), gateway, topics, driver.CompletionFunc(r.complete))
		r.must("Producer", err)
		r.producers = append(r.producers, producer)
	}
	return r
}

// Stop closes every client and tears the run down.
func (r *Run) Stop() {
	r.Close()
	if err := r.Driver.Teardown(r.context()); err != nil {
		r.t.Errorf("Teardown: %v", err)
	}
}

// Close closes every client.
func (r *Run) Close() {
	var closing sync.WaitGroup
	for _, producer := range r.producers {
		closing.Go(func() { _ = producer.Close() })
	}
	for _, consumer := range r.consumers {
		closing.Go(func() { _ = consumer.Close() })
	}
	closing.Wait()
	r.producers = nil
	clear(r.consumers)
}

func (r *Run) context() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	time.AfterFunc(timeout, cancel)
	return ctx
}

func (r *Run) must(what string, err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%s: %v", what, err)
	}
}

// Join opens those consumers of the applications that are not open, all at once.
func (r *Run) Join(applications ...int) {
	r.t.Helper()
	type opened struct {
		id       [2]int
		consumer driver.Consumer
		err      error
	}
	results, count := make(chan opened), 0
	for _, application := range applications {
		for index := range int(r.Config.Workload.Consumers) {
			if id := [2]int{application, index}; r.consumers[id] == nil {
				count++
				go func() {
					// The context ends with the call, which must not end the consumer.
					ctx, cancel := context.WithTimeout(context.Background(), timeout)
					defer cancel()
					consumer, err := r.Driver.Consumer(ctx, application, index, r.handler(application, index))
					results <- opened{id, consumer, err}
				}()
			}
		}
	}
	var err error
	for range count {
		if result := <-results; result.err == nil {
			r.consumers[result.id] = result.consumer
		} else {
			err = result.err
		}
	}
	r.must("Consumer", err)
	if settler, ok := r.Driver.(driver.Settler); ok {
		for _, application := range applications {
			r.must("Settle", settler.Settle(r.context(), application))
		}
	}
}

// Leave closes one consumer.
func (r *Run) Leave(application, index int) {
	r.t.Helper()
	id := [2]int{application, index}
	r.must("closing a consumer", r.consumers[id].Close())
	delete(r.consumers, id)
	r.forbid(id)
}

// Send sends count messages, going round the devices.
func (r *Run) Send(count int) { r.SendSized(count, 128) }

// SendSized is Send with bodies of a given size.
func (r *Run) SendSized(count int, size int64) {
	workload := r.Config.Workload
	for range count {
		device := uint32(r.sends % int(workload.Devices))
		r.sends++
		r.sequences[device]++
		token := uint64(device)<<32 | uint64(r.sequences[device])
		body := make([]byte, size)
		binary.BigEndian.PutUint64(body, token)
		r.sent(token, len(body))
		gateway := int(device) / int(workload.Topics) % len(r.producers)
		r.producers[gateway].Send(driver.Message{Topic: int(device) % int(workload.Topics), Device: device, Body: body, Token: token})
	}
	for _, producer := range r.producers {
		producer.Flush()
	}
}

// Stream sends a steady trickle for as long as during runs.
func (r *Run) Stream(during func()) {
	ctx, stop := context.WithCancel(context.Background())
	var sending sync.WaitGroup
	defer sending.Wait()
	defer stop()
	sending.Go(func() {
		for wait.Sleep(ctx, 10*time.Millisecond) == nil {
			r.Send(20)
		}
	})
	during()
}

// Await waits until the counts satisfy ready.
func (r *Run) Await(what string, ready func(Counts) bool) Counts {
	r.t.Helper()
	for deadline := time.Now().Add(timeout); ; time.Sleep(20 * time.Millisecond) {
		counts := r.Counts()
		if ready(counts) {
			return counts
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("waited %s for %s: %+v", timeout, what, counts)
		}
	}
}

// Outcomes waits until every send has ended.
func (r *Run) Outcomes() Counts {
	r.t.Helper()
	return r.Await("every outcome", func(c Counts) bool { return c.Open == 0 })
}

// Progress waits until more messages have been acknowledged and delivered.
func (r *Run) Progress() {
	r.t.Helper()
	before := r.Counts()
	r.Await("traffic", func(c Counts) bool {
		return c.Acknowledged > before.Acknowledged+200 && c.Received > before.Received+200
	})
}

// ProgressOfEveryDevice waits until each device's next message has been acknowledged,
// which shows that every partition works. Progress is content with one.
func (r *Run) ProgressOfEveryDevice() {
	r.t.Helper()
	next := r.nextTokens()
	r.Await("an acknowledgement for every device", func(Counts) bool { return r.allAcknowledged(next) })
}

// Drain waits for all that was acknowledged, and fails on what no fault excuses.
func (r *Run) Drain() Counts {
	r.t.Helper()
	r.Await("every acknowledged message", func(c Counts) bool { return c.Open == 0 && c.Missing == 0 })
	time.Sleep(300 * time.Millisecond) // for late duplicates
	counts := r.Counts()
	if len(counts.Breaches) > 0 || counts.Acknowledged == 0 || counts.OutOfOrder > 0 && r.Driver.Ordered() {
		r.t.Fatalf("delivery is broken: %+v", counts)
	}
	return counts
}

// DrainClean is Drain with no failed, unknown or duplicated message.
func (r *Run) DrainClean() {
	r.t.Helper()
	if counts := r.Drain(); counts.Failed+counts.Unknown+counts.Duplicates > 0 {
		r.t.Fatalf("want every message once: %+v", counts)
	}
}
