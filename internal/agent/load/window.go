package load

import (
	"context"
	"math"

	"golang.org/x/sync/semaphore"
)

// slotBytes is what a message in flight takes besides its body.
const slotBytes = 128

// window bounds what an agent has in flight. Each gateway has a share,
// so that a stalled one starves no other, and may always send one message when
// it has none in flight. Where that could exceed the agent's bound, the gateways
// also queue for a shared one.
type window struct {
	bounds // of the average gateway

	sharedMessages, sharedBytes *semaphore.Weighted // nil when not needed
	totalBytes                  int64
}

// bounds are a gateway's share of the window.
type bounds struct{ messages, bytes int64 }

// evenPart is how much of a window is shared out equally under skewed keys. The rest follows the traffic.
const evenPart = 0.5

// weighted is the share of a gateway that sends so many times the average.
func (b bounds) weighted(times float64) bounds {
	factor := evenPart + (1-evenPart)*times
	return bounds{min(max(int64(float64(b.messages)*factor), 1), maxSlots), int64(float64(b.bytes) * factor)}
}

// newWindow takes the agent's part of the workload's bounds, less if room, its free budget, needs that.
// The agent has local of all gateways, and sends a share of all messages.
func newWindow(c Config, local, all int64, share float64, room int64) window {
	claim, least := float64(local), 1.0
	if c.Workload.Keys != nil {
		claim, least = evenPart*claim+(1-evenPart)*share*float64(all), evenPart
	}
	part := func(bound int64) int64 {
		if bound <= 0 {
			return math.MaxInt32
		}
		return max(int64(float64(bound)*claim/float64(all)), 1)
	}
	messages, bytes := part(int64(c.Workload.InFlight)), part(int64(c.Workload.InFlightBytes))
	largest := int64(c.Workload.Payload.Largest())
	if c.Budget > 0 {
		// Bodies kept for reuse take up to twice the window, and large ones once more.
		room = max(room-largest, 0)
		messages, bytes = max(min(messages, room/8/slotBytes), 1), max(min(bytes, room/4), 1)
	}
	w := window{bounds: bounds{min(max(messages/local, 1), maxSlots), bytes / local}, totalBytes: bytes}
	if least*float64(messages/local) < 1 {
		w.sharedMessages = semaphore.NewWeighted(messages)
	}
	if float64(largest) > least*float64(w.bytes) {
		w.sharedBytes = semaphore.NewWeighted(bytes)
	}
	return w
}

func (w *window) shared() bool { return w.sharedMessages != nil || w.sharedBytes != nil }

// acquire waits its turn. A message above the whole bound takes all of it, and so goes alone.
func (w *window) acquire(ctx context.Context, size int) bool {
	if w.sharedMessages != nil && w.sharedMessages.Acquire(ctx, 1) != nil {
		return false
	}
	if w.sharedBytes != nil && w.sharedBytes.Acquire(ctx, min(int64(size), w.totalBytes)) != nil {
		if w.sharedMessages != nil {
			w.sharedMessages.Release(1)
		}
		return false
	}
	return true
}

// tryAcquire is acquire without the waiting.
func (w *window) tryAcquire(size int) bool {
	if w.sharedMessages != nil && !w.sharedMessages.TryAcquire(1) {
		return false
	}
	if w.sharedBytes != nil && !w.sharedBytes.TryAcquire(min(int64(size), w.totalBytes)) {
		if w.sharedMessages != nil {
			w.sharedMessages.Release(1)
		}
		return false
	}
	return true
}

func (w *window) release(size int) {
	if w.sharedMessages != nil {
		w.sharedMessages.Release(1)
	}
	if w.sharedBytes != nil {
		w.sharedBytes.Release(min(int64(size), w.totalBytes))
	}
}
