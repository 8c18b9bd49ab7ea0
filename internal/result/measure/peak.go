package measure

import (
	"cmp"
	"slices"
	"time"
)

// Slot is the length of time that has one Peak.
const Slot = 50 * time.Millisecond

// Peak is the slowest of the messages that ended in one slot.
type Peak struct {
	Due, Ended int64
	// Queued is how much of that time its consumer spent processing earlier messages.
	Queued time.Duration `json:",omitempty"`
	// Rest is the longest part of that time in which such a consumer did no work.
	Rest Gap `json:",omitzero"`
}

// Took is the message's latency.
func (p Peak) Took() time.Duration { return time.Duration(p.Ended - p.Due) }

// Peaks are in order of time. A slot in which no message ended has none.
type Peaks []Peak

// Add keeps each peak that is the highest of its slot.
func (p Peaks) Add(more ...Peak) Peaks {
	for _, peak := range more {
		i, found := slices.BinarySearchFunc(p, peak, func(a, b Peak) int { return cmp.Compare(a.Ended/int64(Slot), b.Ended/int64(Slot)) })
		if !found {
			p = slices.Insert(p, i, peak)
		} else if peak.Took() > p[i].Took() {
			p[i] = peak
		}
	}
	return p
}
