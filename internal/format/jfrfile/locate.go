package jfrfile

import (
	"context"
	"slices"
)

// An extent is one event's place in its chunk.
type extent struct{ at, size int64 }

// A layout is where a chunk keeps what is needed to read its events.
type layout struct {
	metadata    []extent // candidates, best first
	checkpoints []extent // in file order
	end         int64    // where whole events end
	lastNanos   int64    // the latest event seen by walk
	rebuilt     bool     // the header's positions were of no use
}

func (l *layout) constantBytes() (total int64) {
	for _, checkpoint := range l.checkpoints {
		total += checkpoint.size
	}
	return total
}

// locate follows the header to the metadata and the chain of checkpoints, and
// searches the chunk for them when that fails.
func (h *header) locate(ctx context.Context) layout {
	l := layout{end: h.size}
	_, size, hasMetadata := h.peek(h.metadata, metadataID)
	if hasMetadata {
		l.metadata = []extent{{h.metadata, size}}
	}
	var whole bool
	if l.checkpoints, whole = h.followCheckpoints(); whole && hasMetadata && !h.truncated {
		return l
	}
	found := h.walk(ctx)
	l.rebuilt = true
	l.metadata = append(l.metadata, found.metadata...)
	if h.truncated {
		l.end = found.end
	}
	// The walk stops at damage and so does the chain, coming from the other end.
	for _, checkpoint := range l.checkpoints {
		if checkpoint.at >= found.end {
			found.checkpoints = append(found.checkpoints, checkpoint)
		}
	}
	l.checkpoints = found.checkpoints
	return l
}

// followCheckpoints goes from the last checkpoint back to the first. It
// accepts only steps backwards, so a damaged chain cannot loop.
func (h *header) followCheckpoints() (chain []extent, whole bool) {
	for at, limit := h.lastCheckpoint, h.size; len(chain) < maxCheckpoints; {
		c, size, ok := h.peek(at, checkpointID)
		c.skipVarints(2)
		delta := int64(c.varint())
		if !ok || c.bad || at+size > limit {
			break
		}
		chain = append(chain, extent{at, size})
		if whole = delta == 0; delta >= 0 {
			break
		}
		at, limit = at+delta, at
	}
	slices.Reverse(chain)
	return chain, whole
}

// walk steps from event to event by size alone, as far as they are whole.
func (h *header) walk(ctx context.Context) layout {
	l := layout{end: headerSize, lastNanos: h.startNanos}
	w := newWindow(h, h.size)
	for l.end < h.size && ctx.Err() == nil {
		c := cursor{b: w.view(l.end, 3*maxVarint)}
		size, typeID := int64(c.varint()), c.varint()
		if c.bad || size < int64(c.p) || size > h.size-l.end {
			break
		}
		switch here := (extent{l.end, size}); typeID {
		case metadataID:
			l.metadata = append([]extent{here}, l.metadata[:min(len(l.metadata), 2)]...)
		case checkpointID:
			if len(l.checkpoints) < maxCheckpoints {
				l.checkpoints = append(l.checkpoints, here)
			}
		default:
			if nanos := h.Nanos(int64(c.varint())); nanos <= maxNanos {
				l.lastNanos = max(l.lastNanos, nanos)
			}
		}
		l.end += size
	}
	return l
}

const (
	blockSize = 256 << 10
	// slack follows the buffered bytes, so that wideVarint may read past them.
	slack = 2 * maxVarint
)

// A window is a buffered part of a chunk.
type window struct {
	h      *header
	end    int64  // of the readable part of the chunk
	buffer []byte // filled bytes, then at least slack more
	base   int64  // the position of buffer[0] in the chunk
	filled int
}

func newWindow(h *header, end int64) window {
	return window{h: h, end: end, buffer: make([]byte, min(blockSize, end)+slack)}
}

// view gives n bytes from a position, or fewer at the end of the chunk. They
// are good until the next call.
func (w *window) view(at int64, n int) []byte {
	n = int(min(int64(n), w.end-at))
	if at < w.base || at+int64(n) > w.base+int64(w.filled) {
		if n+slack > len(w.buffer) {
			w.buffer = make([]byte, n+slack)
		}
		room := min(int64(len(w.buffer)-slack), w.end-at)
		w.base, w.filled = at, len(w.h.src.read(w.buffer[:room], w.h.offset+at))
	}
	start := int(at - w.base)
	return w.buffer[start:min(start+n, w.filled)]
}
