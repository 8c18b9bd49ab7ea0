package drivertest

import (
	"context"
	"encoding/binary"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
)

// Stored is what a ReadBack found.
type Stored struct {
	Missing  int // of the acknowledged messages
	Damaged  int // copies that are not as any message was sent
	Vanished []string
	Err      error
}

// audit holds what is read back against a Record.
type audit struct {
	*Record
	stored Stored
	read   map[uint64]bool
}

func (a *audit) Read(batch []driver.Delivery) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, d := range batch {
		var token uint64
		if len(d.Body) >= 8 {
			token = binary.BigEndian.Uint64(d.Body)
		}
		if a.sound(token, d) {
			a.read[token] = true
		} else {
			a.stored.Damaged++
		}
	}
}

func (a *audit) Vanished(what string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stored.Vanished = append(a.stored.Vanished, what)
}

func (*audit) Note(string) {}

// ReadBack audits a load whose workload asks for that, for up to a given time.
func (l *Load) ReadBack(limit time.Duration) Stored {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	defer time.AfterFunc(limit, func() { cancel(driver.Timeout("out of time")) }).Stop()
	a := &audit{Record: l.Record, read: map[uint64]bool{}}
	err := l.Driver.ReadBack(ctx, a)
	a.mu.Lock()
	defer a.mu.Unlock()
	for token, message := range a.messages {
		if message.ended && message.outcome == driver.Acknowledged && !a.read[token] {
			a.stored.Missing++
		}
	}
	a.stored.Err = err
	return a.stored
}

// ReadBackAll checks that an audit finds every acknowledged message, and nothing amiss.
func (l *Load) ReadBackAll() {
	l.t.Helper()
	l.Close() // applications would take an audit's markers for messages
	if s := l.ReadBack(timeout); s.Err != nil || s.Missing+s.Damaged+len(s.Vanished) > 0 {
		l.t.Fatalf("want all of %d messages read back: %+v", l.Counts().Acknowledged, s)
	}
}

func (b Broker) audited(t *testing.T) *Load {
	b.Workload.Audit = new(true)
	return Start(t, b.Open, b.Workload)
}

func (b Broker) readsBack(t *testing.T) {
	r := b.audited(t)
	r.Join(0, 1)
	r.Send(5000)
	r.DrainClean()
	r.Close()
	b.Proxy.Swallow()
	if s := r.ReadBack(time.Second); s.Err == nil || len(s.Vanished) > 0 {
		t.Errorf("want an error, and no finding, from a broker that does not answer: %+v", s)
	}
	b.Proxy.Cut()
	r.ReadBackAll()
}

func (b Broker) vanishes(t *testing.T) {
	r := b.audited(t)
	r.Send(100)
	r.Outcomes()
	r.Stop()
	r.Await("the broker to drop the run", func(Counts) bool { return !b.Holds(t, r.Config) })
	// Consumers come all the same, and may make the topics anew. Only the counts tell of the loss.
	r.Join(0)
	r.Close()
	if s := r.ReadBack(timeout); s.Err != nil || s.Missing != 100 || s.Damaged > 0 || len(s.Vanished) == 0 {
		t.Errorf("want 100 messages gone with what held them: %+v", s)
	}
}
