package kafka

import (
	"cmp"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
)

// listedQueue is a queue with its scheduling state.
type listedQueue struct {
	queue
	listed  bool      // in waiting
	retryAt time.Time // after a failure, nothing is sent until then
}

// brokerState tracks a producer's requests to one broker.
type brokerState struct {
	broker   int32
	flying   int
	due      bool     // a batch for it is full or has lingered; the others then go along
	next     *request // being gathered
	written  <-chan struct{}
	answered <-chan struct{}
}

func (p *bulkProducer) brokerState(broker int32) *brokerState {
	l := p.brokers[broker]
	if l == nil {
		idle := make(chan struct{})
		close(idle)
		l = &brokerState{broker: broker, written: idle, answered: idle}
		p.brokers[broker] = l
	}
	return l
}

// dispatch starts every request that is due and has room. The caller holds the lock.
func (p *bulkProducer) dispatch() {
	p.waiting = slices.DeleteFunc(p.waiting, func(q *listedQueue) bool {
		q.listed = len(q.batches) > 0
		return !q.listed
	})
	for now := time.Now(); !p.closed && p.findDue(now); {
		p.gather(now)
		for _, l := range p.brokers {
			if l.due {
				p.start(l)
			}
		}
	}
}

// findDue marks the brokers that should send now, and sets the timer for batches that must wait.
func (p *bulkProducer) findDue(now time.Time) (found bool) {
	for _, q := range p.waiting {
		if q.leader == noLeader {
			p.seekLeaders()
		}
		b := q.ready()
		if b == nil {
			continue
		}
		l := p.brokerState(q.leader)
		switch lingered := b.opened.Add(p.linger); {
		case l.flying == maxFlying: // no room until an answer comes
		case q.retryAt.After(now):
			p.wakeAt(q.retryAt)
		case !b.closed && lingered.After(now):
			p.wakeAt(lingered)
		default:
			l.due, found = true, true
		}
	}
	return found
}

// gather fills the due brokers' requests. What does not fit goes first next time.
func (p *bulkProducer) gather(now time.Time) {
	firstLeftOut := 0
	for i, q := range p.waiting {
		b := q.ready()
		if b == nil || q.retryAt.After(now) || !p.brokerState(q.leader).due {
			continue
		}
		l, size := p.brokerState(q.leader), len(b.wire)+len(p.topics[q.topic])+partitionFraming
		if l.next == nil {
			l.next = &request{brokerState: l, bytes: requestFraming, written: make(chan struct{}), answered: make(chan struct{})}
		} else if l.next.bytes+size > p.limits.requestBytes() {
			firstLeftOut = cmp.Or(firstLeftOut, i)
			continue
		}
		q.launch(b)
		l.next.batches = append(l.next.batches, requestBatch{queue: q, batch: b})
		l.next.bytes += size
	}
	if firstLeftOut > 0 {
		p.waiting = slices.Concat(p.waiting[firstLeftOut:], p.waiting[:firstLeftOut])
	}
}

func (p *bulkProducer) start(l *brokerState) {
	r, written, answered := l.next, l.written, l.answered
	l.due, l.next, l.written, l.answered = false, nil, r.written, r.answered
	l.flying++
	p.workers.Go(func() {
		p.produce(p.life, r, written)
		<-answered
		p.mu.Lock()
		close(r.answered)
		l.flying--
		for _, c := range r.batches {
			if p.closed {
				break
			}
			c.queue.answer(c.batch, c.err)
			if c.err != nil {
				c.queue.retryAt = time.Now().Add(driver.ReconnectDelay)
				p.seekLeaders()
			}
		}
		p.dispatch()
		p.unlockAndReport()
	})
}

// wakeAt sets the timer, unless it is set for sooner.
func (p *bulkProducer) wakeAt(at time.Time) {
	if p.wake.IsZero() || at.Before(p.wake) {
		p.wake = at
		p.alarm.Reset(time.Until(at))
	}
}

func (p *bulkProducer) awake() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.wake = time.Time{}
	p.dispatch()
}
