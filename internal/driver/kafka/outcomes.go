package kafka

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/perfrun/perfrun/internal/driver"
)

// A send expires after the timeout, and at most a linger and two sweeps later.
const sweepsPerTimeout = 10

// sweep ends the sends that have waited too long.
func (p *bulkProducer) sweep() {
	timeout, now := p.config.SendTimeout(), time.Now()
	interval := timeout / sweepsPerTimeout
	p.mu.Lock()
	defer p.unlockAndReport()
	if p.closed {
		return
	}
	p.swept.Reset(interval)
	unanswered, unsent := driver.TimedOut(timeout), fmt.Errorf("it could not be sent within workload.sendTimeout (%s)", timeout)
	for _, q := range p.waiting {
		// All sends of a batch time out together, so an old batch must take no new ones.
		if b := q.open(); b != nil && now.Sub(b.opened) >= p.linger {
			b.closed = true
		}
		q.expire(now.Add(-timeout-p.linger-interval), unanswered, unsent)
	}
	if p.acks() == 0 { // no answer would tell of a new leader
		p.seekLeaders()
	}
}

// unlockAndReport completes sends outside the lock, so that Send need not wait for it.
func (p *bulkProducer) unlockAndReport() {
	endings := p.endings
	p.endings = nil
	p.mu.Unlock()
	for _, e := range endings {
		if e.outcome == driver.Acknowledged {
			p.done.Acknowledge(e.batch.tokens)
		} else {
			if errors.Is(e.err, kerr.MessageTooLarge) {
				e.err = p.limits.tooLarge(e.batch.largest)
			}
			for _, token := range e.batch.tokens {
				p.done.End(token, e.outcome, e.err)
			}
		}
		if e.spare {
			e.batch.recycle()
		}
	}
}
