package load

import (
	"sync/atomic"
	"time"

	"github.com/perfrun/perfrun/internal/agent/clock"
)

const (
	// singleInterval is the least time between messages at which the pacer wakes for each.
	singleInterval   = 50 * time.Microsecond
	maxBatchInterval = 500 * time.Microsecond
	// nap is the longest sleep, so that the pacer notices a stage ending early.
	nap = 20 * time.Millisecond
	// maxLead bounds the spinning before a message on a machine that wakes unevenly.
	maxLead = 250 * time.Microsecond
)

// pacer wakes each gateway when its messages come due. One timer serves them
// all, but each sends on its own goroutine, so that a stalled one delays no other.
//
// Waking takes from ten to a hundred microseconds, so the pacer starts that much
// early, by its lead. A gateway that is then too early spins for the rest.
type pacer struct {
	run           *stageRun
	clock         *clock.Clock
	alarm         alarm
	shard, shards int64
	batchInterval time.Duration // 0 if each message has its own wake-up

	lead     *atomic.Int64 // nanoseconds; it outlasts the stage
	maxLead  int64
	released atomic.Int64 // messages of all shards whose gateways have been woken
}

func (g *Gateways) newPacer(run *stageRun) *pacer {
	p := &pacer{run: run, clock: g.clock, alarm: g.newAlarm(), shard: int64(g.config.Shard), shards: int64(g.config.shards()), lead: &g.lead}
	if run.paced() && len(g.gateways) > 0 {
		interval := time.Duration(min(run.interval*float64(run.gateways)/float64(len(g.gateways)), float64(time.Hour)))
		if p.batchInterval = batchInterval(interval); p.batchInterval == 0 && g.spins {
			p.maxLead = int64(min(interval/2, maxLead))
		}
	}
	return p
}

// batchInterval grows with the rate, so that neither latency nor CPU jumps from one rate to the next.
func batchInterval(between time.Duration) time.Duration {
	if between >= singleInterval {
		return 0
	}
	return min(singleInterval*singleInterval/max(between, 1), maxBatchInterval)
}

func (p *pacer) pace() {
	defer p.alarm.close()
	run := p.run
	var woken int64
	for len(run.senders) > 0 && woken < run.total && !run.stopped.Load() {
		now := p.clock.Now() + min(p.lead.Load(), p.maxLead)
		due := run.due(now)
		p.released.Store(max(due, p.released.Load()))
		if due-woken >= run.gateways {
			for _, s := range run.senders {
				signal(s.wake)
			}
			woken = due
		}
		// This also steps over other shards' messages, to find the next of its own.
		for ; woken < run.total; woken++ {
			if id := woken % run.gateways; id%p.shards == p.shard {
				if woken >= due {
					break
				}
				signal(run.senders[id/p.shards].wake)
			}
		}
		if woken < run.total {
			p.alarm.sleep(min(max(time.Duration(run.intended(woken)-p.clock.Now()-min(p.lead.Load(), p.maxLead)), p.batchInterval), nap))
		}
	}
}

// await returns when message n is due, or may be, or the stage ends.
func (p *pacer) await(n int64, wake <-chan struct{}) {
	due := p.run.intended(n)
	if n >= p.released.Load() {
		select {
		case <-wake:
		case <-p.run.sending.Done():
		}
		if n >= p.released.Load() {
			return
		}
		p.adapt(p.clock.Now() > due)
	}
	for p.maxLead > 0 && p.clock.Now() < due && !p.run.stopped.Load() {
	}
}

// adapt moves the lead to where three wake-ups in five come in time.
func (p *pacer) adapt(late bool) {
	lead := min(p.lead.Load(), p.maxLead)
	step := lead/64 + 50
	if late {
		p.lead.Store(lead + 3*step)
	} else {
		p.lead.Store(max(lead-2*step, 0))
	}
}
