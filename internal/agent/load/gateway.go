package load

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/perfrun/perfrun/internal/agent/delivery"
	"github.com/perfrun/perfrun/internal/driver"
)

// A token is a flight's generation, a part's index and the flight's slot.
const (
	slotBits       = 24
	generationBits = 20
	maxSlots       = 1 << slotBits
)

// flight is a message that has no outcome yet.
type flight struct {
	body     []byte
	ordinal  uint64
	intended int64
	class    int32
	awaited  int32 // completions; 0 in a free slot
	// generation changes when the slot is reused, so that a late completion finds no flight.
	generation uint32
	stage      uint8
	outcome    driver.Outcome
	probing    bool // its sender awaits the next completion
}

func (f *flight) token(slot uint32) uint64 {
	return uint64(f.generation)<<(64-generationBits) | uint64(slot)
}

func (f *flight) renew() { f.generation = (f.generation + 1) % (1 << generationBits) }

// gateway is one connection with its messages in flight.
type gateway struct {
	agent    *Gateways
	id       uint32
	producer driver.Producer
	portion  portion // under skewed keys
	bounds   bounds
	room     chan struct{} // signalled when a starved gateway can send again
	probed   chan probeResult
	// busySince is when its sender turned to the burst in hand, and 0 while nothing is due.
	busySince atomic.Int64

	// turn is held by whoever may call the producer and use these fields.
	turn          chan struct{}
	content       int // offset in the payloads' pool
	limit, proven int // with oversize: split, the largest body believed and seen to pass

	// The tally's lock guards the rest.
	tally          *tally
	next           uint64 // ordinal
	flights        []flight
	freeSlots      []uint32
	freeBodies     [][][]byte // by size class
	bodyBytes      int64      // of reusable bodies, free or not
	count, bytes   int64      // in flight
	awaitedRoom    int64      // flights that must end before a starved sender is woken
	failing        bool       // the latest outcome was no acknowledgement
	unacknowledged delivery.Ranges
	failed         delivery.Ranges // some of those
	times          sendTimes
}

func newGateway(agent *Gateways, id uint32, tally *tally) *gateway {
	return &gateway{
		agent: agent, id: id, tally: tally, bounds: agent.window.bounds, freeBodies: make([][][]byte, len(agent.payloads.Sizes)),
		room: make(chan struct{}, 1), probed: make(chan probeResult, 1), turn: make(chan struct{}, 1),
		content: agent.payloads.Offset(id, agent.layout.Gateways), limit: int(agent.config.Limits.MaxMessage),
		times: newSendTimes(agent.marks),
	}
}

// fits reports whether the gateway's share of the window has room for a message.
func (gw *gateway) fits(size int) bool {
	w := &gw.bounds
	return gw.count == 0 || gw.count < w.messages && gw.bytes+int64(size) <= w.bytes
}

// launch makes the next message a flight.
func (gw *gateway) launch(class int, stage uint8, intended int64) (body []byte, token uint64, err error) {
	if body, err = gw.body(class); err != nil {
		return nil, 0, err
	}
	slot := uint32(len(gw.flights))
	if last := len(gw.freeSlots) - 1; last >= 0 {
		slot, gw.freeSlots = gw.freeSlots[last], gw.freeSlots[:last]
	} else {
		gw.flights = append(gw.flights, flight{})
	}
	f := &gw.flights[slot]
	f.body, f.ordinal, f.intended, f.class, f.awaited = body, gw.next, intended, int32(class), 1
	f.stage, f.outcome, f.probing = stage, driver.Acknowledged, false
	gw.times.add(gw.next, intended)
	gw.next++
	gw.count++
	gw.bytes += int64(len(body))
	gw.tally.sends.Sent++
	return body, f.token(slot), nil
}

// body reuses a buffer of the class, or makes one, first letting go of other classes' if it has too many.
func (gw *gateway) body(class int) ([]byte, error) {
	if free := gw.freeBodies[class]; len(free) > 0 {
		body := free[len(free)-1]
		free[len(free)-1], gw.freeBodies[class] = nil, free[:len(free)-1]
		return body, nil
	}
	size, share := int64(gw.agent.payloads.Sizes[class]), gw.bounds.bytes
	for other, free := range gw.freeBodies {
		for ; len(free) > 0 && gw.bodyBytes+size > 2*share; free = free[:len(free)-1] {
			gw.discard(free[len(free)-1])
			free[len(free)-1] = nil
		}
		gw.freeBodies[other] = free
	}
	if err := gw.agent.inFlight.Reserve(size+slotBytes, nil); err != nil {
		return nil, err
	}
	gw.bodyBytes += size
	return make([]byte, size), nil
}

func (gw *gateway) discard(body []byte) {
	gw.bodyBytes -= int64(len(body))
	gw.agent.inFlight.Release(int64(len(body)) + slotBytes)
}

// free empties a slot. Its body is kept if the driver is done with it and it fits the gateway's share.
func (gw *gateway) free(slot uint32, reusable bool) {
	f, w := &gw.flights[slot], &gw.agent.window
	size := len(f.body)
	if reusable && int64(size) <= gw.bounds.bytes {
		gw.freeBodies[f.class] = append(gw.freeBodies[f.class], f.body)
	} else {
		gw.discard(f.body)
	}
	f.body, f.awaited = nil, 0
	f.renew()
	gw.freeSlots = append(gw.freeSlots, slot)
	gw.count--
	gw.bytes -= int64(size)
	if w.shared() {
		w.release(size)
	}
	if gw.awaitedRoom > 0 {
		if gw.awaitedRoom--; gw.awaitedRoom == 0 {
			signal(gw.room)
		}
	}
}

// End and Acknowledge make a gateway its driver's Completion.
func (gw *gateway) End(token uint64, outcome driver.Outcome, err error) {
	now := gw.agent.clock.Now()
	gw.tally.Lock()
	defer gw.tally.Unlock()
	gw.complete(token, outcome, err, now)
}

func (gw *gateway) Acknowledge(tokens []uint64) {
	now := gw.agent.clock.Now()
	gw.tally.Lock()
	defer gw.tally.Unlock()
	for _, token := range tokens {
		gw.complete(token, driver.Acknowledged, nil, now)
	}
}

func (gw *gateway) complete(token uint64, outcome driver.Outcome, err error, now int64) {
	slot := uint32(token % maxSlots)
	if int(slot) >= len(gw.flights) {
		return
	}
	f := &gw.flights[slot]
	if f.awaited == 0 || uint64(f.generation) != token>>(64-generationBits) {
		return
	}
	if outcome != driver.Acknowledged {
		gw.explain(f, err)
	}
	if f.probing {
		f.probing = false
		f.renew()
		gw.probed <- probeResult{outcome, err}
		return
	}
	gw.account(slot, outcome, err, now)
}

// explain ends the stage if the producer has given up, and completes a refusal that names no size.
func (gw *gateway) explain(f *flight, err error) {
	if fatal := fatalError(gw.producer); fatal != nil {
		gw.agent.fail(fmt.Errorf("gateway %d: %w", gw.id, fatal))
	}
	if tooLarge, ok := errors.AsType[*driver.TooLargeError](err); ok && tooLarge.Size == 0 {
		tooLarge.Size = int64(len(f.body))
	}
}

// account counts one completion of a flight, and ends the flight with its last.
func (gw *gateway) account(slot uint32, outcome driver.Outcome, err error, now int64) {
	f := &gw.flights[slot]
	if outcome != driver.Acknowledged {
		gw.agent.noteError(err)
		if _, tooLarge := errors.AsType[*driver.TooLargeError](err); tooLarge {
			gw.agent.fail(err)
		}
		if f.outcome != driver.Failed { // without one part, the whole cannot arrive
			f.outcome = outcome
		}
	}
	if f.awaited--; f.awaited == 0 {
		gw.record(f, now)
		gw.free(slot, true)
	}
}

func (gw *gateway) record(f *flight, now int64) {
	t := gw.tally
	gw.failing = f.outcome != driver.Acknowledged
	switch f.outcome {
	case driver.Acknowledged:
		t.sends.Acknowledged++
		t.sends.AcknowledgedBytes += int64(len(f.body))
		t.lastAck, t.lastAckDue = max(t.lastAck, now), max(t.lastAckDue, f.intended)
		t.publish.of(f.stage).add(f.intended, now, 1)
		gw.agent.answers.note(f.intended, now)
		return
	case driver.Failed:
		t.sends.Failed++
		gw.add(&gw.failed, f.ordinal)
	default:
		t.sends.Unknown++
	}
	gw.add(&gw.unacknowledged, f.ordinal)
	gw.agent.noteUnacknowledged(f.intended, now)
}

func (gw *gateway) add(to *delivery.Ranges, ordinal uint64) {
	if err := to.Grow(func(bytes int64) error { return gw.agent.outcomes.Reserve(bytes, nil) }); err != nil {
		gw.agent.fail(err)
	}
	to.Add(delivery.Range{From: ordinal, To: ordinal + 1})
}

// abandon ends every flight as unknown.
func (gw *gateway) abandon(reason error) {
	gw.tally.Lock()
	defer gw.tally.Unlock()
	for slot := range gw.flights {
		if f := &gw.flights[slot]; f.awaited > 0 {
			gw.agent.noteError(reason)
			if f.probing {
				gw.probed <- probeResult{driver.Unknown, reason}
			}
			f.outcome = driver.Unknown
			gw.record(f, gw.agent.clock.Now())
			gw.free(uint32(slot), false)
		}
	}
}

func (gw *gateway) manifest() delivery.Entry {
	gw.tally.Lock()
	defer gw.tally.Unlock()
	open := slices.Clone(gw.unacknowledged)
	for i := range gw.flights {
		if f := &gw.flights[i]; f.awaited > 0 {
			open.Add(delivery.Range{From: f.ordinal, To: f.ordinal + 1})
		}
	}
	return delivery.Entry{Gateway: gw.id, Sent: gw.next, Acknowledged: open.Complement(gw.next), Failed: slices.Clone(gw.failed)}
}

// close waits briefly for the producer to be free. A sender still inside it is
// stuck on a dead broker, and closing is what gets it out.
func (gw *gateway) close() error {
	select {
	case gw.turn <- struct{}{}:
		defer func() { <-gw.turn }()
	case <-time.After(cancelGrace):
	}
	return gw.producer.Close()
}
