package drivertest

import (
	"encoding/binary"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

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

	pause atomic.Int64 // of a handler, after each batch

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
func (r *Record) Counts() Counts {
	r.mu.Lock()
	defer r.mu.Unlock()
	counts := r.counts
	counts.Busy = len(r.busy)
	return counts
}

// Dawdle makes every handler take so much longer over a batch.
func (r *Record) Dawdle(pause time.Duration) { r.pause.Store(int64(pause)) }

func (r *Record) breach(format string, args ...any) {
	if len(r.counts.Breaches) < 5 {
		r.counts.Breaches = append(r.counts.Breaches, fmt.Sprintf(format, args...))
	}
}

func (r *Record) sent(token uint64, size int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.messages[token] = &entry{size: size}
	r.latest[uint32(token>>32)] = token
	r.counts.Open++
}

// nextTokens returns the token of the next send of each device that has sent.
func (r *Record) nextTokens() (tokens []uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, token := range r.latest {
		tokens = append(tokens, token+1)
	}
	return tokens
}

func (r *Record) allAcknowledged(tokens []uint64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, token := range tokens {
		if message := r.messages[token]; message == nil || !message.ended || message.outcome != driver.Acknowledged {
			return false
		}
	}
	return len(tokens) > 0
}

func (r *Record) complete(token uint64, outcome driver.Outcome, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	message := r.messages[token]
	if message == nil || message.ended {
		r.breach("a second or stray outcome for %x", token)
		return
	}
	if (err == nil) != (outcome == driver.Acknowledged) {
		r.breach("outcome %d with error %v", outcome, err)
	}
	message.ended, message.outcome = true, outcome
	r.counts.Open--
	switch outcome {
	case driver.Acknowledged:
		r.counts.Acknowledged++
		for application := range r.workload.Applications {
			r.counts.Missing += int(^message.received >> application & 1)
		}
		return
	case driver.Failed:
		r.counts.Failed++
		if message.received != 0 {
			r.breach("%x was delivered, and then failed: %v", token, err)
		}
	case driver.Unknown:
		r.counts.Unknown++
	}
	r.counts.LastError = err
}

func (r *Record) forbid(id [2]int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed[id].Store(true)
}

func (r *Record) handler(application, index int) driver.Handler {
	id := [2]int{application, index}
	var closed, inside atomic.Bool
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed[id] = &closed
	return func(batch []driver.Delivery) {
		overlaps := inside.Swap(true)
		defer inside.Store(false)
		defer time.Sleep(time.Duration(r.pause.Load()))
		r.mu.Lock()
		defer r.mu.Unlock()
		if overlaps || closed.Load() || len(batch) == 0 {
			r.breach("consumer %v: a batch of %d, overlapping %t, after Close %t", id, len(batch), overlaps, closed.Load())
		}
		r.busy[id] = true
		for _, delivery := range batch {
			r.deliver(application, delivery)
		}
	}
}

// sound reports whether a delivery is as the message with this token was sent.
func (r *Record) sound(token uint64, delivery driver.Delivery) bool {
	message, device := r.messages[token], uint32(token>>32)
	return message != nil && message.size == len(delivery.Body) &&
		delivery.Key == r.driver.Key(device) && delivery.Topic == int(device)%int(r.workload.Topics)
}

func (r *Record) deliver(application int, delivery driver.Delivery) {
	var token uint64
	if len(delivery.Body) >= 8 {
		token = binary.BigEndian.Uint64(delivery.Body)
	}
	message, device := r.messages[token], uint32(token>>32)
	if !r.sound(token, delivery) {
		r.breach("%x came with %d B under key %d on topic %d", token, len(delivery.Body), delivery.Key, delivery.Topic)
		return
	}
	if message.received>>application&1 == 1 {
		r.counts.Duplicates++
		return
	}
	message.received |= 1 << application
	r.counts.Received++
	if message.ended && message.outcome == driver.Acknowledged {
		r.counts.Missing--
	} else if message.ended && message.outcome == driver.Failed {
		r.breach("%x failed, and was then delivered", token)
	}
	if id := [2]int{application, int(device)}; token < r.highest[id] {
		r.counts.OutOfOrder++
	} else {
		r.highest[id] = token
	}
}
