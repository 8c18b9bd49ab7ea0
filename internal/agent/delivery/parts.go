package delivery

import (
	"slices"

	"github.com/perfrun/perfrun/internal/agent/message"
)

type messageID struct {
	ordinal uint64
	gateway uint32
}

// assembly follows a split message for as long as its parts have come unequally often.
type assembly struct {
	times   []uint32 // each part has come
	most    uint32   // the highest of times
	atMost  int      // parts that have come that often
	lacking int      // parts still needed for the first delivery
}

func assemblyBytes(parts uint32) int64 { return 128 + 4*int64(parts) }

// assemble counts a part, and reports whether it completes the first delivery.
// A message has come as many times as its most repeated part, so a whole second
// copy is one duplicate, and so is a single repeated part.
func (c *Checker) assemble(h *message.Header, id messageID, r Receipt) bool {
	a := c.assemblies[id]
	if a == nil {
		if !c.reserve(c.partsAccount, assemblyBytes(h.Parts)) {
			return false
		}
		a = &assembly{times: make([]uint32, h.Parts), lacking: int(h.Parts)}
		if c.seen.has(id.gateway, id.ordinal) {
			a = &assembly{times: slices.Repeat([]uint32{1}, int(h.Parts)), most: 1}
		}
		c.assemblies[id] = a
	}
	if len(a.times) != int(h.Parts) {
		c.Invalid(h, message.WrongLength, r)
		return false
	}
	a.times[h.Part]++
	times := a.times[h.Part]
	if times > a.most {
		if a.most, a.atMost = times, 0; times > 1 {
			c.duplicate(h, r)
		}
	}
	if times == a.most {
		a.atMost++
	}
	if a.atMost == len(a.times) {
		delete(c.assemblies, id)
		c.partsAccount.Release(assemblyBytes(h.Parts))
	}
	if times == 1 {
		a.lacking--
	}
	return times == 1 && a.lacking == 0
}
