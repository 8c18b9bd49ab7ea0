// Package drivertest is the conformance suite that every driver passes on a real broker.
package drivertest

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"io"
	"os"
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

// Load is a small checked load on one driver. Its messages carry their device and sequence.
type Load struct {
	*Record
	Config driver.Config
	Driver driver.Driver
	Limits driver.Limits

	t         testing.TB
	producers []driver.Producer
	consumers map[[2]int]driver.Consumer
	sequences map[uint32]uint32
	sends     int
	warnings  warnings

	anyOrder bool // the broker is known to break the order that the driver promises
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
func Start(t testing.TB, open Opener, workload scenario.Workload) *Load {
	t.Helper()
	l := &Load{t: t, Config: NewConfig(workload), consumers: map[[2]int]driver.Consumer{}, sequences: map[uint32]uint32{}}
	l.Config.Warnings = io.MultiWriter(os.Stderr, &l.warnings)
	var err error
	l.Driver, err = open(l.Config)
	l.must("Open", err)
	l.Record = newRecord(l.Config.Workload, l.Driver)
	l.Limits, err = l.Driver.Setup(l.context())
	l.must("Setup", err)
	t.Cleanup(l.Stop)
	topics := make([]int, l.Config.Workload.Topics)
	for i := range topics {
		topics[i] = i
	}
	for gateway := range int(l.Config.Workload.Gateways) {
		producer, err := l.Driver.Producer(l.context(), gateway, topics, driver.CompletionFunc(l.complete))
		l.must("Producer", err)
		l.producers = append(l.producers, producer)
	}
	return l
}

// Stop closes every client and tears the run down.
func (l *Load) Stop() {
	l.Close()
	if err := l.Driver.Teardown(l.context()); err != nil {
		l.t.Errorf("Teardown: %v", err)
	}
}

// Close closes every client.
func (l *Load) Close() {
	var closing sync.WaitGroup
	for _, producer := range l.producers {
		closing.Go(func() { _ = producer.Close() })
	}
	for _, consumer := range l.consumers {
		closing.Go(func() { _ = consumer.Close() })
	}
	closing.Wait()
	l.producers = nil
	clear(l.consumers)
}

func (l *Load) context() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	time.AfterFunc(timeout, cancel)
	return ctx
}

func (l *Load) must(what string, err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatalf("%s: %v", what, err)
	}
}

// Join opens those consumers of the applications that are not open, all at once.
func (l *Load) Join(applications ...int) {
	l.t.Helper()
	type opened struct {
		id       [2]int
		consumer driver.Consumer
		err      error
	}
	results, count := make(chan opened), 0
	for _, application := range applications {
		for index := range int(l.Config.Workload.Consumers) {
			if id := [2]int{application, index}; l.consumers[id] == nil {
				count++
				go func() {
					// The context ends with the call, which must not end the consumer.
					ctx, cancel := context.WithTimeout(context.Background(), timeout)
					defer cancel()
					consumer, err := l.Driver.Consumer(ctx, application, index, l.handler(application, index))
					results <- opened{id, consumer, err}
				}()
			}
		}
	}
	var err error
	for range count {
		if result := <-results; result.err == nil {
			l.consumers[result.id] = result.consumer
		} else {
			err = result.err
		}
	}
	l.must("Consumer", err)
	if settler, ok := l.Driver.(driver.Settler); ok {
		for _, application := range applications {
			l.must("Settle", settler.Settle(l.context(), application))
		}
	}
}

// Leave closes one consumer.
func (l *Load) Leave(application, index int) {
	l.t.Helper()
	id := [2]int{application, index}
	l.must("closing a consumer", l.consumers[id].Close())
	delete(l.consumers, id)
	l.forbid(id)
}

// Send sends count messages, going round the devices.
func (l *Load) Send(count int) { l.SendSized(count, 128) }

// SendSized is Send with bodies of a given size.
func (l *Load) SendSized(count int, size int64) {
	workload := l.Config.Workload
	for range count {
		device := uint32(l.sends % int(workload.Devices))
		l.sends++
		l.sequences[device]++
		token := uint64(device)<<32 | uint64(l.sequences[device])
		body := make([]byte, size)
		binary.BigEndian.PutUint64(body, token)
		l.sent(token, len(body))
		gateway := int(device) / int(workload.Topics) % len(l.producers)
		l.producers[gateway].Send(driver.Message{Topic: int(device) % int(workload.Topics), Device: device, Body: body, Token: token})
	}
	for _, producer := range l.producers {
		producer.Flush()
	}
}

// Stream sends a steady trickle for as long as during runs.
func (l *Load) Stream(during func()) {
	ctx, stop := context.WithCancel(context.Background())
	var sending sync.WaitGroup
	defer sending.Wait()
	defer stop()
	sending.Go(func() {
		for wait.Sleep(ctx, 10*time.Millisecond) == nil {
			l.Send(20)
		}
	})
	during()
}

// Await waits until the counts satisfy ready.
func (l *Load) Await(what string, ready func(Counts) bool) Counts {
	l.t.Helper()
	for deadline := time.Now().Add(timeout); ; time.Sleep(20 * time.Millisecond) {
		counts := l.Counts()
		if ready(counts) {
			return counts
		}
		if time.Now().After(deadline) {
			l.t.Fatalf("waited %s for %s: %+v", timeout, what, counts)
		}
	}
}

// Outcomes waits until every send has ended.
func (l *Load) Outcomes() Counts {
	l.t.Helper()
	return l.Await("every outcome", func(c Counts) bool { return c.Open == 0 })
}

// Progress waits until more messages have been acknowledged and delivered.
func (l *Load) Progress() {
	l.t.Helper()
	before := l.Counts()
	l.Await("traffic", func(c Counts) bool {
		return c.Acknowledged > before.Acknowledged+200 && c.Received > before.Received+200
	})
}

// ProgressOfEveryDevice waits until each device's next message has been acknowledged,
// which shows that every partition works. Progress needs only one to work.
func (l *Load) ProgressOfEveryDevice() {
	l.t.Helper()
	next := l.nextTokens()
	l.Await("an acknowledgement for every device", func(Counts) bool { return l.allAcknowledged(next) })
}

// Drain waits for all that was acknowledged, and fails on what no fault excuses.
func (l *Load) Drain() Counts {
	l.t.Helper()
	l.Await("every acknowledged message", func(c Counts) bool { return c.Open == 0 && c.Missing == 0 })
	time.Sleep(300 * time.Millisecond) // for late duplicates
	counts := l.Counts()
	if len(counts.Breaches) > 0 || counts.Acknowledged == 0 || counts.OutOfOrder > 0 && l.Driver.Ordered() && !l.anyOrder {
		l.t.Fatalf("delivery is broken: %+v", counts)
	}
	return counts
}

// DrainClean is Drain with no failed, unknown or duplicated message.
func (l *Load) DrainClean() {
	l.t.Helper()
	if counts := l.Drain(); counts.Failed+counts.Unknown+counts.Duplicates > 0 {
		l.t.Fatalf("want every message once: %+v", counts)
	}
}
