package load

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/perfrun/perfrun/internal/agent/message"
	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/wait"
)

const (
	// A burst shares one reading of the clock, so it must take only microseconds.
	maxBurst      = 64
	maxBurstBytes = 64 << 10
	// slowBurst is the time after which a burst is taken to have waited in the driver.
	slowBurst = 2 * time.Millisecond
	// notableLag is the least lateness of a gateway's own that could explain a spike.
	notableLag = 10 * time.Millisecond
	// failurePause keeps rate: max from spinning on a driver that fails at once.
	failurePause = 10 * time.Millisecond
)

// outgoing is what a sender needs of a flight outside the lock.
type outgoing struct {
	body     []byte
	token    uint64
	intended int64
}

// sender sends one gateway's part of one stage.
type sender struct {
	*gateway
	run     *stageRun
	wake    chan struct{}
	quota   int64
	burst   int64
	batch   []outgoing
	scratch []byte

	// These are for a load that is not one even stream. The counts are of the sender's own messages.
	timetable         *timetable
	picker            *message.Picker
	released, reached atomic.Int64

	unflushed bool
	header    message.Header // of the next message
	yielded   int64

	// The tally's lock guards these.
	sent, heldBack      int64
	firstSend, lastSend int64
	late                lateness
	dueWhileBehind      float64 // under a shape, in messages of all gateways
}

func (s *sender) send() {
	defer s.reach(s.quota)
	select {
	case s.turn <- struct{}{}: // a cancelled stage's sender may still be inside the driver
		defer func() { <-s.turn }()
	case <-s.run.sending.Done():
		return
	}
	defer s.busySince.Store(0)
	defer s.flush()
	s.tally.Lock()
	s.header = message.Header{Run: s.agent.run, Stage: s.run.id}
	s.header.Device, s.header.Sequence = s.agent.layout.Message(s.id, s.next)
	s.tally.Unlock()

	for s.sent < s.quota && s.run.sending.Err() == nil {
		now := s.agent.clock.Now()
		if s.run.open() && now >= s.run.end {
			return
		}
		due := s.due(now)
		if due <= 0 {
			s.flush()
			s.caughtUp()
			s.busySince.Store(0)
			s.await()
			s.yielded = s.agent.clock.Now()
			continue
		}
		s.busySince.Store(now)
		if s.admit(min(due, s.burst), &now) {
			s.transmit(now)
		}
	}
}

// due is the most messages that can go now.
func (s *sender) due(now int64) int64 {
	switch {
	case s.timetable != nil && s.timetable.at > now:
		return 0
	case s.timetable != nil:
		return maxBurst
	case s.run.inRounds:
		return s.released.Load() - s.sent
	}
	return s.run.share(s.id, s.run.due(now)) - s.sent
}

// nextDue is the intended time of the next message.
func (s *sender) nextDue() int64 {
	if s.timetable != nil {
		return s.timetable.at
	}
	return s.run.intended(s.run.number(s.id, s.sent))
}

func (s *sender) await() {
	switch p := s.run.pacer; {
	case s.timetable != nil:
		p.await(s.sent, s.nextDue(), &s.released, s.wake)
	case s.run.inRounds:
		s.reach(s.sent)
		p.await(s.sent, s.run.start, &s.released, s.wake)
	default:
		p.await(s.run.number(s.id, s.sent), s.nextDue(), &p.released, s.wake)
	}
}

// caughtUp ends the broker's part in the gateway's lateness, if the next message is still to come.
func (s *sender) caughtUp() {
	if s.late.excused > 0 && s.agent.clock.Now() < s.nextDue() {
		s.late.excused = 0
	}
}

// flush ends a burst. That can wait on a full socket, just as a send can.
func (s *sender) flush() {
	if !s.unflushed {
		return
	}
	s.unflushed = false
	start := s.agent.clock.Now()
	s.producer.Flush()
	if time.Duration(s.agent.clock.Now()-start) > slowBurst {
		s.blockedSince(start)
	}
}

// admit fills the batch with up to count flights. If the window has room for
// none it waits, and moves now on.
func (s *sender) admit(count int64, now *int64) bool {
	size, starved := s.gather(count, *now, false)
	if len(s.batch) > 0 || s.run.sending.Err() != nil {
		return len(s.batch) > 0
	}
	s.flush()
	start, acquired := s.agent.clock.Now(), false
	if starved {
		select {
		case <-s.room:
		case <-s.run.sending.Done():
		}
	} else {
		acquired = s.agent.window.acquire(s.run.sending, size)
	}
	*now = s.blockedSince(start)
	if acquired {
		s.gather(count, *now, true)
	}
	return len(s.batch) > 0
}

func (s *sender) blockedSince(start int64) (now int64) {
	now = s.agent.clock.Now()
	s.tally.Lock()
	s.late.block(time.Duration(now - start))
	s.tally.Unlock()
	s.yielded = now
	return now
}

// gather launches flights while they fit. It returns the size of the first that
// did not, and whether the gateway's own share, not the shared window, was full.
func (s *sender) gather(count, now int64, acquired bool) (size int, starved bool) {
	payloads, window := s.agent.payloads, &s.agent.window
	s.batch = s.batch[:0]
	s.tally.Lock()
	defer s.tally.Unlock()
	// Checked under the lock, so that no flight starts after the stage's were abandoned.
	if s.run.sending.Err() != nil {
		count = 0
	}
	for bytes := 0; int64(len(s.batch)) < count && bytes < maxBurstBytes; bytes += size {
		class := payloads.Class(s.id, s.next)
		size = payloads.Sizes[class]
		alone := s.mayNeedSplit(size)
		if !s.fits(size) {
			if len(s.batch) == 0 {
				s.awaitedRoom = s.roomWorthWaking()
			}
			return size, true
		}
		if alone && len(s.batch) > 0 || window.shared() && !acquired && !window.tryAcquire(size) {
			return size, false
		}
		acquired = false
		intended := now
		if s.timetable != nil {
			intended = s.timetable.at
			if s.timetable.advance(); s.timetable.at > now {
				count = 0 // this is the last
			}
		} else if s.run.paced() {
			intended = s.run.intended(s.run.number(s.id, s.sent))
		}
		body, token, err := s.launch(class, s.run.id, intended)
		if err != nil {
			window.release(size)
			s.run.fail(err)
			break
		}
		if s.sent++; s.sent == 1 {
			s.firstSend = intended
		}
		// Field by field: building the struct and copying it stalls the processor.
		s.batch = s.batch[:len(s.batch)+1]
		out := &s.batch[len(s.batch)-1]
		out.body, out.token, out.intended = body, token, intended
		if alone {
			break
		}
	}
	if acquired {
		window.release(payloads.Sizes[payloads.Class(s.id, s.next)])
	}
	return size, false
}

// roomWorthWaking keeps rate: max from waking to send a single message for each
// acknowledgement. A paced message is already late, and goes as soon as it can.
func (s *sender) roomWorthWaking() int64 {
	if s.run.paced() {
		return 1
	}
	return max(s.count/16, 1)
}

// transmit hands the batch to the driver.
func (s *sender) transmit(start int64) {
	layout, h := &s.agent.layout, &s.header
	handed := 0
	s.useScratch()
	// Content first: a checksum over bytes written just before it waits for them.
	for i := range s.batch {
		s.content = s.agent.payloads.Fill(s.batch[i].body[message.HeaderSize:], s.content)
	}
	if s.run.paced() {
		start = s.agent.clock.Now() // filling large messages is part of the lag
	}
	for i := range s.batch {
		if s.run.stopped.Load() {
			break
		}
		out := &s.batch[i]
		h.Intended, s.unflushed = out.intended, true
		if s.mayNeedSplit(len(out.body)) {
			s.transmitLarge(out)
		} else {
			h.Seal(out.body)
			s.producer.Send(driver.Message{Topic: layout.Topic(h.Device), Device: h.Device, Body: out.body, Token: out.token})
		}
		if s.picker != nil {
			h.Device, h.Sequence = s.picker.Device(h.Sequence), h.Sequence+1
		} else if h.Device >= layout.Devices-layout.Gateways {
			h.Device, h.Sequence = s.id, h.Sequence+1
		} else {
			h.Device += layout.Gateways
		}
		handed++
	}
	end := s.agent.clock.Now()
	if failing := s.settle(handed, start, end); failing && !s.run.paced() {
		s.flush()
		end = s.agent.clock.Now()
		_ = wait.Sleep(s.run.sending, failurePause)
		s.blockedSince(end)
	} else if time.Duration(end-s.yielded) > time.Millisecond {
		// Give way between bursts: being preempted inside one would look like a slow driver.
		runtime.Gosched()
		s.yielded = s.agent.clock.Now()
	}
}

// useScratch moves a burst's small bodies to memory that is still in the processor's cache, if the
// driver copies them. Each flight keeps its own body, which stands for that copy in the budget.
func (s *sender) useScratch() {
	if _, copies := s.producer.(driver.Copier); !copies || s.agent.splits {
		return
	}
	used := 0
	for i := range s.batch {
		if out := &s.batch[i]; len(out.body) <= maxBurstBytes/maxBurst {
			end := used + len(out.body)
			if end > len(s.scratch) {
				s.scratch = make([]byte, 2*end)
			}
			out.body, used = s.scratch[used:end], end
		}
	}
}

// settle times a burst, and takes back the flights that the stage's end kept from the driver.
func (s *sender) settle(handed int, start, end int64) (failing bool) {
	s.tally.Lock()
	defer s.tally.Unlock()
	for i := len(s.batch) - 1; i >= handed; i-- {
		slot := uint32(s.batch[i].token % maxSlots)
		if s.flights[slot].token(slot) == s.batch[i].token { // else abandoned, and counted as unknown
			s.free(slot, true)
			s.next--
			s.sent--
			s.tally.sends.Sent--
		}
	}
	if handed > 0 {
		s.lastSend = start
	}
	if s.run.paced() {
		lag := s.tally.lag.of(s.run.id)
		for i := range s.batch[:handed] {
			lag.Record(start - s.batch[i].intended)
		}
		delay := time.Duration(start - s.batch[0].intended)
		before := s.late.behind
		if s.late.observe(start, delay); s.run.shaped && s.late.behind > before {
			s.dueWhileBehind += (s.late.behind - before).Seconds() * s.run.curve.Rate(time.Duration(s.batch[0].intended-s.run.start))
		}
		if own := delay - s.late.excused; own >= notableLag {
			lag.addPeak(measure.Peak{Due: start - int64(own), Ended: start})
		}
		if s.late.excused > delay/2 {
			s.heldBack += int64(handed)
		}
	}
	s.burst = min(2*s.burst, maxBurst)
	if took := time.Duration(end - start); took > slowBurst {
		s.late.block(took)
		s.burst = 1
	}
	clear(s.batch)
	s.batch = s.batch[:0]
	return s.failing
}
