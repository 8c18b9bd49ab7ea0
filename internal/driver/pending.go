package driver

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

// The reasons for failed and unknown sends that drivers share.
var (
	ErrNotConnected = errors.New("not connected to the broker")
	ErrBackedUp     = errors.New("the client's queue is full of messages that the broker has not answered")
	ErrClosed       = errors.New("the producer closed before the broker answered")
	ErrDisconnected = errors.New("the connection to the broker was lost before it answered")
)

// TimedOut is the reason for a send that had no answer.
func TimedOut(timeout time.Duration) error {
	return fmt.Errorf("the broker did not answer within workload.sendTimeout (%s)", timeout)
}

// Ticket names one pending send in TicketBits bits: a slot and how often it has
// been used, so that a late answer cannot end the slot's next send.
type Ticket uint64

// TicketBits is the width of a Ticket.
const TicketBits = 54

const (
	slotBits = 28
	useMask  = 1<<(TicketBits-slotBits) - 1
	// A send expires between one timeout and a tenth more. Counting sweeps
	// spares a clock reading for every message.
	sweepsPerTimeout = 10
)

type slot struct {
	token uint64
	use   uint32
	sweep uint32 // the sweep before the send; 0 while the slot is free
}

// Pending holds one producer's unanswered sends, and ends each exactly once:
// by an answer, by the timeout, or by Close.
type Pending struct {
	done     CompletionFunc
	interval time.Duration
	timedOut error

	mu     sync.Mutex
	slots  []slot
	free   []uint32
	sweep  uint32
	timer  *time.Timer
	closed bool
}

// NewPending returns a table whose sends become Unknown after timeout.
func NewPending(timeout time.Duration, done CompletionFunc) *Pending {
	p := &Pending{
		done:     done,
		interval: timeout / sweepsPerTimeout,
		timedOut: TimedOut(timeout),
		sweep:    1,
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(p.interval, p.expire)
	return p
}

// Add records a send.
func (p *Pending) Add(token uint64) Ticket {
	p.mu.Lock()
	index := uint32(len(p.slots))
	if last := len(p.free) - 1; last >= 0 {
		index, p.free = p.free[last], p.free[:last]
	} else {
		p.slots = append(p.slots, slot{})
	}
	s := &p.slots[index]
	s.token, s.sweep, s.use = token, p.sweep, (s.use+1)&useMask
	ticket := Ticket(s.use)<<slotBits | Ticket(index)
	p.mu.Unlock()
	return ticket
}

// Take removes a send without ending it. It reports false if the send has ended.
func (p *Pending) Take(ticket Ticket) (token uint64, ok bool) {
	p.mu.Lock()
	if index, held := p.find(ticket); held {
		s := &p.slots[index]
		token, ok, s.sweep = s.token, true, 0
		p.free = append(p.free, index)
	}
	p.mu.Unlock()
	return token, ok
}

// Holds reports whether a send has not ended.
func (p *Pending) Holds(ticket Ticket) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, held := p.find(ticket)
	return held
}

func (p *Pending) find(ticket Ticket) (index uint32, held bool) {
	index = uint32(ticket & (1<<slotBits - 1))
	return index, int(index) < len(p.slots) && p.slots[index].sweep != 0 && Ticket(p.slots[index].use) == ticket>>slotBits
}

// End gives a send its outcome, unless it has one already.
func (p *Pending) End(ticket Ticket, outcome Outcome, err error) {
	if token, ok := p.Take(ticket); ok {
		p.done(token, outcome, err)
	}
}

// Abandon ends every pending send as Unknown.
func (p *Pending) Abandon(reason error) {
	p.mu.Lock()
	p.unlockAndEnd(0, reason)
}

// Close abandons what is pending and stops the clock.
func (p *Pending) Close() {
	p.mu.Lock()
	p.closed = true
	p.timer.Stop()
	p.unlockAndEnd(0, ErrClosed)
}

func (p *Pending) expire() {
	p.mu.Lock()
	if !p.closed {
		p.timer.Reset(p.interval)
	}
	p.sweep++
	p.unlockAndEnd(sweepsPerTimeout+1, p.timedOut)
}

// unlockAndEnd ends the sends that have waited for at least so many sweeps.
func (p *Pending) unlockAndEnd(sweeps uint32, reason error) {
	var tokens []uint64
	for i := range p.slots {
		if s := &p.slots[i]; s.sweep != 0 && p.sweep-s.sweep >= sweeps {
			tokens = append(tokens, s.token)
			s.sweep = 0
			p.free = append(p.free, uint32(i))
		}
	}
	p.mu.Unlock()
	for _, token := range tokens {
		p.done(token, Unknown, reason)
	}
}
