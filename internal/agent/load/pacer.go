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
	maxLead  atomic.Int64
	released atomic.Int64 // messages of all shards whose gateways have been woken

	share      float64 // the agent's, of the rate
	spins      bool
	progressed chan struct{} // a sender has finished a round
}

func (g *Gateways) newPacer(run *stageRun) *pacer {
	p := &pacer{run: run, clock: g.clock, alarm: g.newAlarm(), shard: int64(g.config.Shard), shards: int64(g.config.shards()), lead: &g.lead}
	p.share, p.spins, p.progressed = g.share, g.spins, make(chan struct{}, 1)
	if run.curve != nil {
		p.batchInterval = p.tune(run.curve.Peak())
	} else if run.paced() && len(g.gateways) > 0 {
		p.batchInterval = p.tuneTo(run.interval * float64(run.gateways) / float64(len(g.gateways)))
	}
	return p
}

// tune sets the pacer for a rate over all agents, and gives the time between its batches.
func (p *pacer) tune(rate float64) time.Duration {
	return p.tuneTo(float64(time.Second) / (rate * p.share))
}

func (p *pacer) tuneTo(nanoseconds float64) time.Duration {
	interval := time.Duration(min(nanoseconds, float64(time.Hour)))
	batch := batchInterval(interval)
	if batch == 0 && p.spins {
		p.maxLead.Store(int64(min(interval/2, maxLead)))
	} else {
		p.maxLead.Store(0)
	}
	return batch
}

// early is the time with the lead added.
func (p *pacer) early() int64 { return p.clock.Now() + min(p.lead.Load(), p.maxLead.Load()) }

// batchInterval grows with the rate, so that neither latency nor CPU jumps from one rate to the next.
func batchInterval(between time.Duration) time.Duration {
	if between >= singleInterval {
		return 0
	}
	return min(singleInterval*singleInterval/max(between, 1), maxBatchInterval)
}

func (p *pacer) pace() {
	defer p.alarm.close()
	switch {
	case len(p.run.senders) == 0:
	case p.run.curve != nil:
		p.followTimetables()
	case p.run.inRounds:
		p.releaseRounds()
	default:
		p.paceEvenly()
	}
}

func (p *pacer) paceEvenly() {
	run := p.run
	var woken int64
	for woken < run.total && !run.stopped.Load() {
		due := run.due(p.early())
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
			p.alarm.sleep(min(max(time.Duration(run.intended(woken)-p.early()), p.batchInterval), nap))
		}
	}
}

// await returns when message n of those that released counts is due, or may be, or the stage ends.
func (p *pacer) await(n, due int64, released *atomic.Int64, wake <-chan struct{}) {
	if n >= released.Load() {
		select {
		case <-wake:
		case <-p.run.sending.Done():
		}
		if n >= released.Load() {
			return
		}
		p.adapt(p.clock.Now() > due)
	}
	for p.maxLead.Load() > 0 && p.clock.Now() < due && !p.run.stopped.Load() {
	}
}

// adapt moves the lead to where three wake-ups in five come in time.
func (p *pacer) adapt(late bool) {
	lead := min(p.lead.Load(), p.maxLead.Load())
	step := lead/64 + 50
	if late {
		p.lead.Store(lead + 3*step)
	} else {
		p.lead.Store(max(lead-2*step, 0))
	}
}
