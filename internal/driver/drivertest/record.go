package drivertest

import (
	"encoding/binary"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/scenario"
)

// Counts is a Record at one instant. Deliveries are summed over applications.
type Counts struct {
	Open, Acknowledged, Failed, Unknown       int
	Received, Duplicates, OutOfOrder, Missing int
	Busy                                      int      // consumers that were handed a message
	LastError                                 error    // of a send
	Breaches                                  []string // the first few breaches of the driver interface
}

type entry struct {
	size     int
	ended    bool
	outcome  driver.Outcome
	received uint64 // a bit for each application
}

// Record checks a driver's callbacks in the plainest way, apart from the real checker.
type Record struct {
	workload scenario.Workload
	driver   driver.Driver

	mu       sync.Mutex
	counts   Counts
	messages map[uint64]*entry
	latest   map[uint32]uint64       // by device, the token last sent
	highest  map[[2]int]uint64       // by application and device
	closed   map[[2]int]*atomic.Bool // by application and consumer
	busy     map[[2]int]bool
}

func newRecord(workload scenario.Workload, d driver.Driver) *Record {
	return &Record{
		workload: workload, driver: d, messages: map[uint64]*entry{}, latest: map[uint32]uint64{},
		highest: map[[2]int]uint64{}, closed: map[[2]int]*atomic.Bool{}, busy: map[[2]int]bool{},
	}
}

// Counts returns the counts so far.
func (l *Record) Counts() Counts {
	l.mu.Lock()
	defer l.mu.Unlock()
	counts := l.counts
	counts.Busy = len(l.busy)
	return counts
}

func (l *Record) breach(format string, args ...any) {
	if len(l.counts.Breaches) < 5 {
		l.counts.Breaches = append(l.counts.Breaches, fmt.Sprintf(format, args...))
	}
}

func (l *Record) sent(token uint64, size int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.messages[token] = &entry{size: size}
	l.latest[uint32(token>>32)] = token
	l.counts.Open++
}

// nextTokens returns the token of the next send of each device that has sent.
func (l *Record) nextTokens() (tokens []uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, token := range l.latest {
		tokens = append(tokens, token+1)
	}
	return tokens
}

func (l *Record) allAcknowledged(tokens []uint64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, token := range tokens {
		if message := l.messages[token]; message == nil || !message.ended || message.outcome != driver.Acknowledged {
			return false
		}
	}
	return len(tokens) > 0
}

func (l *Record) complete(token uint64, outcome driver.Outcome, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	message := l.messages[token]
	if message == nil || message.ended {
		l.breach("a second or stray outcome for %x", token)
		return
	}
	if (err == nil) != (outcome == driver.Acknowledged) {
		l.breach("outcome %d with error %v", outcome, err)
	}
	message.ended, message.outcome = true, outcome
	l.counts.Open--
	switch outcome {
	case driver.Acknowledged:
		l.counts.Acknowledged++
		for application := range l.workload.Applications {
			l.counts.Missing += int(^message.received >> application & 1)
		}
		return
	case driver.Failed:
		l.counts.Failed++
		if message.received != 0 {
			l.breach("%x was delivered, and then failed: %v", token, err)
		}
	case driver.Unknown:
		l.counts.Unknown++
	}
	l.counts.LastError = err
}

func (l *Record) forbid(id [2]int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed[id].Store(true)
}

func (l *Record) handler(application, index int) driver.Handler {
	id := [2]int{application, index}
	var closed, inside atomic.Bool
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed[id] = &closed
	return func(batch []driver.Delivery) {
		overlaps := inside.Swap(true)
		defer inside.Store(false)
		l.mu.Lock()
		defer l.mu.Unlock()
		if overlaps || closed.Load() || len(batch) == 0 {
			l.breach("consumer %v: a batch of %d, overlapping %t, after Close %t", id, len(batch), overlaps, closed.Load())
		}
		l.busy[id] = true
		for _, delivery := range batch {
			l.deliver(application, delivery)
		}
	}
}

func (l *Record) deliver(application int, delivery driver.Delivery) {
	var token uint64
	if len(delivery.Body) >= 8 {
		token = binary.BigEndian.Uint64(delivery.Body)
	}
	message, device := l.messages[token], uint32(token>>32)
	if message == nil || message.size != len(delivery.Body) ||
		delivery.Key != l.driver.Key(device) || delivery.Topic != int(device)%int(l.workload.Topics) {
		l.breach("%x came with %d B under key %d on topic %d", token, len(delivery.Body), delivery.Key, delivery.Topic)
		return
	}
	if message.received>>application&1 == 1 {
		l.counts.Duplicates++
		return
	}
	message.received |= 1 << application
	l.counts.Received++
	if message.ended && message.outcome == driver.Acknowledged {
		l.counts.Missing--
	} else if message.ended && message.outcome == driver.Failed {
		l.breach("%x failed, and was then delivered", token)
	}
	if id := [2]int{application, int(device)}; token < l.highest[id] {
		l.counts.OutOfOrder++
	} else {
		l.highest[id] = token
	}
}
