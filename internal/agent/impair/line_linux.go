package impair

import (
	"cmp"
	"math/rand/v2"
	"sort"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// frameHeader is Ethernet's, which netem counts too.
	frameHeader = 14
	// Packets whose times are close leave together, which saves wake-ups. None is further
	// from its time than an eightieth of the delay, within these bounds.
	leastSlack, mostSlack = 50 * time.Microsecond, 250 * time.Microsecond
	// longestSleep bounds how long packets lie unread, and how long closing takes.
	longestSleep  = 10 * time.Millisecond
	mostInOneRead = 1000
)

// line is one kernel queue. Packets leave it in order, so one verdict releases all that are due.
type line struct {
	socket  *queueSocket
	closing atomic.Bool
	stopped sync.WaitGroup

	mu      sync.Mutex
	shape   Shape
	waiting []packet
	last    time.Time // when the latest packet is due
	stamped bool      // whether the latest packet had its time of arrival
	counts  Counts
	failure error
}

type packet struct {
	id  uint32
	due time.Time
}

func openLine(number uint16, limit int) (*line, error) {
	socket, err := openQueueSocket(number, limit)
	if err != nil {
		return nil, err
	}
	l := &line{socket: socket}
	l.stopped.Go(func() {
		var err error
		for err == nil && !l.closing.Load() {
			err = l.step()
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.failure = err
	})
	return l, nil
}

func (l *line) set(s Shape) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.shape = s
}

func (l *line) take() (counts Counts, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	counts, l.counts = l.counts, Counts{}
	return counts, l.failure
}

// step reads what has arrived, releases what is due, and waits for more to do.
func (l *line) step() error {
	l.mu.Lock()
	read := 0
	err := l.socket.read(func(a arrival) {
		l.hold(a, time.Now())
		read++
	})
	if last, some := l.takeDue(time.Now()); some {
		err = cmp.Or(err, l.socket.release(last))
	}
	// No packet overtakes one that waits, so new ones can lie unread if the kernel says when they came.
	sleep, orPacket := longestSleep, len(l.waiting) == 0 || !l.stamped || read == mostInOneRead
	if len(l.waiting) > 0 {
		sleep = min(max(time.Until(l.nextRelease()), 0), sleep)
	}
	l.mu.Unlock()
	if err != nil {
		return err
	}
	return l.socket.wait(sleep, orPacket)
}

// hold gives a packet its time, as netem would.
func (l *line) hold(a arrival, now time.Time) {
	due := now.Add(l.shape.Delay)
	// From the kernel's stamp, the wait for this process is part of the delay, and shows if it is longer.
	if l.stamped = !a.at.IsZero(); l.stamped {
		due = due.Add(-max(now.Sub(a.at), 0))
	}
	if jitter := l.shape.Jitter; jitter > 0 {
		due = due.Add(rand.N(2*jitter) - jitter)
	}
	if due.Before(l.last) {
		due = l.last
	}
	if rate := l.shape.BitsPerSecond; rate > 0 {
		due = due.Add(time.Duration(a.length+frameHeader) * 8 * time.Second / time.Duration(rate))
	}
	l.last, l.waiting = due, append(l.waiting, packet{a.id, due})
}

func (l *line) slack() time.Duration { return min(max(l.shape.Delay/80, leastSlack), mostSlack) }

// takeDue removes the packets that are due, and names the last.
func (l *line) takeDue(now time.Time) (last uint32, some bool) {
	for len(l.waiting) > 0 && l.waiting[0].due.Sub(now) <= l.slack() {
		late := now.Sub(l.waiting[0].due)
		if l.counts.MostLate = max(l.counts.MostLate, late); late > LateAfter {
			l.counts.Late++
		}
		last, some, l.waiting = l.waiting[0].id, true, l.waiting[1:]
	}
	return last, some
}

// nextRelease is halfway through the packets that can leave with the first, so that as many leave early as late.
func (l *line) nextRelease() time.Time {
	first := l.waiting[0].due
	count := sort.Search(len(l.waiting), func(i int) bool { return l.waiting[i].due.Sub(first) > 2*l.slack() })
	return first.Add(l.waiting[count-1].due.Sub(first) / 2)
}

func (l *line) close() error {
	l.closing.Store(true)
	l.stopped.Wait()
	return l.socket.close()
}
