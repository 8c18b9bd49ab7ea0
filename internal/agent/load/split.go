package load

import (
	"errors"
	"slices"

	"github.com/perfrun/perfrun/internal/agent/message"
	"github.com/perfrun/perfrun/internal/driver"
)

type probeResult struct {
	outcome driver.Outcome
	err     error
}

// partsOf is how many bodies of at most limit bytes carry a message, or 0 if too many would.
func partsOf(size, limit int) int {
	if limit == 0 || size <= limit {
		return 1
	}
	if room := limit - message.PartHeaderSize; room > 0 {
		if parts := (size - message.HeaderSize + room - 1) / room; parts <= message.MaxParts {
			return parts
		}
	}
	return 0
}

func (gw *gateway) mayNeedSplit(size int) bool {
	return size > gw.proven && gw.agent.splits
}

// transmitLarge sends a message that may be above the broker's limit. The first
// body of a size never yet acknowledged is a probe: nothing follows it until the
// broker answers, so that sending it again in parts cannot disturb the order.
func (s *sender) transmitLarge(out *outgoing) {
	slot, size := uint32(out.token%maxSlots), len(out.body)
	for parts := partsOf(size, s.limit); ; {
		bodies := s.cut(out, parts)
		if len(bodies[0]) <= s.proven {
			s.sendParts(out, bodies, 0)
			return
		}
		answer := s.probe(out, bodies[0])
		if tooLarge, refused := errors.AsType[*driver.TooLargeError](answer.err); refused {
			limit := len(bodies[0]) / 2
			if tooLarge.Limit > 0 && tooLarge.Limit < int64(len(bodies[0])) {
				limit = int(tooLarge.Limit)
			}
			if parts = partsOf(size, limit); parts > 0 {
				s.limit = limit
				continue
			}
		}
		if answer.outcome == driver.Acknowledged {
			s.proven = len(bodies[0])
			if len(bodies) > 1 {
				s.sendParts(out, bodies, 1)
				return
			}
		}
		now := s.agent.clock.Now()
		s.withFlight(out, func(*flight) { s.account(slot, answer.outcome, answer.err, now) })
		return
	}
}

// withFlight runs change under the lock, unless the flight has been abandoned.
func (s *sender) withFlight(out *outgoing, change func(*flight)) bool {
	s.tally.Lock()
	defer s.tally.Unlock()
	f := &s.flights[out.token%maxSlots]
	if f.awaited == 0 {
		return false
	}
	change(f)
	return true
}

// cut makes a message's bodies in the flight's buffer, none longer than the first.
func (s *sender) cut(out *outgoing, parts int) [][]byte {
	h, size := s.header, len(out.body)
	if parts == 1 {
		s.content = s.agent.payloads.Fill(out.body[message.HeaderSize:], s.content)
		h.Seal(out.body)
		return [][]byte{out.body}
	}
	out.body = slices.Grow(out.body, parts*message.PartHeaderSize)
	s.withFlight(out, func(f *flight) { f.body = out.body })
	h.Parts, h.Size = uint32(parts), uint32(size)
	bodies, rest, content := make([][]byte, parts), out.body[:cap(out.body)], size-message.HeaderSize
	for i := range bodies {
		length := message.PartHeaderSize + (content+parts-1-i)/parts
		bodies[i], rest = rest[:length:length], rest[length:]
		s.content = s.agent.payloads.Fill(bodies[i][message.PartHeaderSize:], s.content)
		h.Part = uint32(i)
		h.Seal(bodies[i])
	}
	return bodies
}

// probe sends one body and waits for its outcome. The flight then has a new
// token, so whatever more the driver says of this attempt counts for nothing.
func (s *sender) probe(out *outgoing, body []byte) probeResult {
	var token uint64
	if !s.withFlight(out, func(f *flight) { f.probing, token = true, f.token(uint32(out.token%maxSlots)) }) {
		return probeResult{driver.Unknown, errStopped}
	}
	s.sendBody(body, token)
	s.producer.Flush()
	return <-s.probed
}

// sendParts sends the bodies from the first one on, as one flight.
func (s *sender) sendParts(out *outgoing, bodies [][]byte, first int) {
	var token uint64
	open := func(f *flight) { f.awaited, token = int32(len(bodies)-first), f.token(uint32(out.token%maxSlots)) }
	for i, alive := first, s.withFlight(out, open); alive && i < len(bodies); i++ {
		s.sendBody(bodies[i], token|uint64(i)<<slotBits)
		alive = s.withFlight(out, func(*flight) {})
	}
}

func (s *sender) sendBody(body []byte, token uint64) {
	device := s.header.Device
	s.producer.Send(driver.Message{Topic: s.agent.layout.Topic(device), Device: device, Body: body, Token: token})
}
