package load

import (
	"math"
	"time"
)

// schedule is a stage's plan, a pure function of time and count. Over all agents, message n is due at
// start + n/rate and belongs to gateway n % gateways, unless each gateway has a timetable of its own.
type schedule struct {
	start    int64
	interval float64 // nanoseconds between messages; 0 when not paced
	total    int64
	gateways int64
	counted  bool  // total was given, not worked out from a time
	end      int64 // when sending should be over; start if that cannot be known
}

func newSchedule(stage Stage, gateways uint32) schedule {
	s := schedule{start: stage.Start, total: stage.Messages, gateways: int64(gateways), end: stage.Start}
	if stage.Rate > 0 {
		s.interval = float64(time.Second) / stage.Rate
	}
	switch {
	case stage.Messages > 0:
		s.end, s.counted = s.intended(s.total), true
		return s
	case stage.Rate > 0:
		// The factor keeps a product such as 100 × 0.07 from rounding up to 8.
		s.total = int64(math.Ceil(stage.Rate * stage.Duration.Seconds() * (1 - 1e-14)))
	case stage.Duration > 0:
		s.total = math.MaxInt64
	}
	s.end += int64(stage.Duration)
	return s
}

func (s *schedule) paced() bool { return s.interval > 0 }

// open reports whether only the time ends the stage.
func (s *schedule) open() bool { return s.total == math.MaxInt64 }

func (s *schedule) intended(n int64) int64 {
	return s.start + int64(min(float64(n)*s.interval, 1<<61))
}

// due counts the messages whose time has come.
func (s *schedule) due(now int64) int64 {
	if now < s.start {
		return 0
	}
	if !s.paced() {
		return s.total
	}
	n := int64(min(float64(now-s.start)/s.interval+1, float64(s.total)))
	// Rounding must not make due and intended disagree.
	for n > 0 && s.intended(n-1) > now {
		n--
	}
	for n < s.total && s.intended(n) <= now {
		n++
	}
	return n
}

// share counts a gateway's messages among the first n.
func (s *schedule) share(gateway uint32, n int64) int64 {
	if n <= int64(gateway) {
		return 0
	}
	return (n-int64(gateway)-1)/s.gateways + 1
}

// number is the place among all messages of a gateway's nth of the stage.
func (s *schedule) number(gateway uint32, nth int64) int64 { return nth*s.gateways + int64(gateway) }

// lateness splits the time by which a gateway trails its schedule into what the
// broker caused, including the catching up afterwards, and what the generator did.
type lateness struct {
	blocked, behind time.Duration
	excused         time.Duration // of the present delay
	waited          time.Duration // since the last observation
	observed        int64
}

// lateTolerance is the delay that timers and scheduling cause in a healthy process.
const lateTolerance = 2 * time.Millisecond

func (l *lateness) block(d time.Duration) {
	l.blocked += d
	l.excused += d
	l.waited += d
}

// observe notes that a message went out late by delay.
func (l *lateness) observe(now int64, delay time.Duration) {
	l.excused = min(l.excused, delay)
	l.behind += max(min(delay-l.excused-lateTolerance, time.Duration(now-l.observed)-l.waited), 0)
	l.observed, l.waited = now, 0
}
