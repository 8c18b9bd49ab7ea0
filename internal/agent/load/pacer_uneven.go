package load

import (
	"container/heap"
	"time"
)

const (
	// longestStep bounds the messages that the pacer releases for one gateway before it looks at the others.
	longestStep = 4096
	// A round has at least this many messages, and so many for each gateway.
	shortestRound, roundForEach = 2048, 16
)

// upcoming is the pacer's own copy of a sender's timetable, which so never waits for a stalled sender.
type upcoming struct {
	*timetable
	sender *sender
}

// soonest is a heap.
type soonest []upcoming

func (h soonest) Len() int           { return len(h) }
func (h soonest) Less(i, j int) bool { return h[i].at < h[j].at }
func (h soonest) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (*soonest) Push(any)            {}
func (*soonest) Pop() any            { return nil }

// followTimetables wakes each gateway by its own timetable.
func (p *pacer) followTimetables() {
	run := p.run
	var queue soonest
	for _, s := range run.senders {
		queue = append(queue, upcoming{s.agent.newTimetable(s), s})
	}
	heap.Init(&queue)
	for queue[0].at != never && !run.stopped.Load() {
		batch := p.tune(run.curve.Rate(time.Duration(queue[0].at - run.start)))
		p.alarm.sleep(min(max(time.Duration(queue[0].at-p.early()), batch), nap))
		for now := p.early(); queue[0].at <= now && !run.stopped.Load(); heap.Fix(&queue, 0) {
			u := queue[0]
			for last := u.next + longestStep; u.at <= now && u.next < last; {
				u.advance()
			}
			u.sender.released.Store(u.next)
			signal(u.sender.wake)
		}
	}
}

// releaseRounds keeps skewed keys in proportion at rate: max, where each gateway would otherwise send
// as much as any other. A round begins when every gateway has handed its part of the last to the driver.
func (p *pacer) releaseRounds() {
	run := p.run
	for p.clock.Now() < run.start && !run.stopped.Load() {
		p.alarm.sleep(min(time.Duration(run.start-p.clock.Now()), nap))
	}
	weight := func(s *sender) float64 {
		if run.open() {
			return s.portion.size()
		}
		return float64(s.quota)
	}
	var all float64
	for _, s := range run.senders {
		all += weight(s)
	}
	round := float64(max(shortestRound, roundForEach*len(run.senders)))
	for total, busy := round, all > 0; busy; total += round {
		busy = false
		for _, s := range run.senders {
			if part := min(int64(total*weight(s)/all+stagger(s.id)), s.quota); part > s.released.Swap(part) {
				signal(s.wake)
			}
		}
		for _, s := range run.senders {
			for s.reached.Load() < s.released.Load() {
				select {
				case <-p.progressed:
				case <-run.sending.Done():
					return
				}
			}
			busy = busy || s.reached.Load() < s.quota
		}
	}
}

// reach tells the pacer how many messages of its rounds a sender is done with.
func (s *sender) reach(count int64) {
	s.reached.Store(count)
	signal(s.run.pacer.progressed)
}
