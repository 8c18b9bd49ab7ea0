package kafka

import (
	"slices"
	"time"
)

// link is a producer's traffic with one broker.
type link struct {
	broker   int32
	flying   int
	due      bool     // a batch for it is full or has lingered; the others then go along
	next     *request // being gathered
	written  <-chan struct{}
	answered <-chan struct{}
}

func (p *producer) link(broker int32) *link {
	l := p.links[broker]
	if l == nil {
		idle := make(chan struct{})
		close(idle)
		l = &link{broker: broker, written: idle, answered: idle}
		p.links[broker] = l
	}
	return l
}

// dispatch starts every request that is due and has room. The caller holds the lock.
func (p *producer) dispatch() {
	p.waiting = slices.DeleteFunc(p.waiting, func(q *listedQueue) bool {
		q.listed = len(q.batches) > 0
		return !q.listed
	})
	for !p.closed && p.findDue(time.Now()) {
		p.gather()
		for _, l := range p.links {
			if l.due {
				p.start(l)
			}
		}
	}
}

// findDue marks the links that should send now, and sets the timer for batches that still linger.
func (p *producer) findDue(now time.Time) (found bool) {
	linger := p.settings.Linger.Std()
	soonest, lingering := linger, false
	for _, q := range p.waiting {
		if q.leader == noLeader {
			p.seekLeaders()
		}
		b := q.ready()
		if b == nil {
			continue
		}
		l := p.link(q.leader)
		switch left := linger - now.Sub(b.opened); {
		case l.flying == p.depth: // an answer comes first
		case b.closed || left <= 0:
			l.due, found = true, true
		default:
			soonest, lingering = min(soonest, left), true
		}
	}
	if lingering && !found {
		p.wakeAfter(soonest)
	}
	return found
}

// gather fills the due links' requests. What does not fit goes first next time.
func (p *producer) gather() {
	left := -1
	for i, q := range p.waiting {
		b := q.ready()
		if b == nil || !p.link(q.leader).due {
			continue
		}
		l := p.link(q.leader)
		if l.next == nil {
			l.next = &request{link: l, written: make(chan struct{}), answered: make(chan struct{})}
		} else if l.next.bytes+len(b.wire) > fullRequest {
			if left < 0 {
				left = i
			}
			continue
		}
		q.launch(b)
		l.next.cargo = append(l.next.cargo, cargo{queue: &q.queue, batch: b, id: p.routes[q.topic].id})
		l.next.bytes += len(b.wire)
	}
	if left > 0 {
		p.waiting = slices.Concat(p.waiting[left:], p.waiting[:left])
	}
}

func (p *producer) start(l *link) {
	r, written, answered := l.next, l.written, l.answered
	l.due, l.next, l.written, l.answered = false, nil, r.written, r.answered
	l.flying++
	p.workers.Go(func() {
		p.produce(p.life, r, written)
		<-answered
		p.mu.Lock()
		close(r.answered)
		l.flying--
		for _, c := range r.cargo {
			if !p.closed {
				c.queue.answer(c.batch, c.err)
			}
		}
		p.dispatch()
		p.unlockAndReport()
	})
}

// wakeAfter sets the timer, unless it is set for sooner.
func (p *producer) wakeAfter(d time.Duration) {
	if at := time.Now().Add(d); p.wake.IsZero() || at.Before(p.wake) {
		p.wake = at
		p.lingered.Reset(d)
	}
}

func (p *producer) awake() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.wake = time.Time{}
	p.dispatch()
}
