package jfrfile

import (
	"cmp"
	"context"
	"slices"
)

const (
	maxEventBytes = 64 << 20
	// After damage, reading resumes where resumeRun events in a row, of at most
	// resumeBytes each, decode to exactly their size.
	resumeRun   = 3
	resumeBytes = 512
	// maxResumes bounds the searching in a chunk that is damaged all through.
	maxResumes = 1000
)

// Events steps through the events of a chunk, in file order.
type Events struct {
	// Type is the type of the current event.
	Type *Type

	window
	ctx   context.Context
	chunk *Chunk
	dense []*Type
	// The current event is buffer[start:next], and its fields begin at body.
	start, body, next int
	resumes           int
}

// Events starts a pass over the chunk's events. It ends early when ctx does.
func (c *Chunk) Events(ctx context.Context) *Events {
	e := &Events{window: c.newWindow(), ctx: ctx, chunk: c, dense: c.meta.events}
	e.base = headerSize
	return e
}

// Next moves to the next event and reports whether there is one.
func (e *Events) Next() bool {
	// The common case: a known event that is all in the buffer.
	p := e.next
	b := e.buffer[p : p+slack]
	size, n := uint64(b[0]), 1
	if size >= 0x80 {
		size, n = wideVarint(b)
	}
	id := uint64(b[n])
	if id < 0x80 {
		n++
	} else if second := uint64(b[n+1]); second < 0x80 {
		id, n = id&0x7f|second<<7, n+2
	} else {
		return e.nextSlowly()
	}
	if size > uint64(e.filled-p) || size <= uint64(n) || id >= uint64(len(e.dense)) || e.dense[id] == nil {
		return e.nextSlowly()
	}
	e.Type, e.start, e.body, e.next = e.dense[id], p, p+n, p+int(size)
	return true
}

func (e *Events) nextSlowly() bool {
	for at := e.base + int64(e.next); at < e.end && e.ctx.Err() == nil; {
		c := cursor{b: e.view(at, 2*maxVarint)}
		if len(c.b) == 0 {
			e.chunk.warnAt(at, "the file cannot be read from here on")
			break
		}
		size, id := int64(c.varint()), c.varint()
		fits := !c.bad && size > int64(c.p) && size <= e.end-at
		t := e.chunk.meta.event(id)
		switch {
		case fits && t != nil && size <= maxEventBytes && len(e.view(at, int(size))) == int(size):
			e.Type, e.start = t, int(at-e.base)
			e.body, e.next = e.start+c.p, e.start+int(size)
			return true
		case fits && id <= checkpointID && (e.chunk.isLandmark(at) || e.startsEvent(at+size)):
			at += size
		case fits && e.startsEvent(at+size):
			e.chunk.warnAt(at, "skipped an event of %d bytes that is damaged, too large or of an undeclared type", size)
			at += size
		case e.resumes == maxResumes:
			e.chunk.warnAt(at, "too much damage; skipped the rest of the chunk")
			at = e.end
		default:
			e.resumes++
			from := at
			for at++; !e.resumable(at) && e.ctx.Err() == nil; {
				at++
			}
			e.chunk.warnAt(from, "damaged events; skipped %d bytes", at-from)
		}
	}
	e.base, e.filled, e.next = e.end, 0, 0
	return false
}

// startsEvent checks that an event starts where a long jump lands: random bytes can
// pass for the size of a long event, and would hide the real ones behind it.
func (e *Events) startsEvent(at int64) bool {
	return at == e.end || e.chunk.isLandmark(at) || e.exactSize(at, maxEventBytes) > 0
}

func (e *Events) resumable(at int64) bool {
	e.view(at, resumeRun*resumeBytes) // so that the buffer need not move back
	for range resumeRun {
		if at == e.end || e.chunk.isLandmark(at) {
			return true
		}
		size := e.exactSize(at, resumeBytes)
		if size == 0 {
			return false
		}
		at += size
	}
	return true
}

// exactSize is the size of the event at a position if its fields fill exactly
// that, and otherwise 0.
func (e *Events) exactSize(at int64, limit uint64) int64 {
	c := cursor{b: e.view(at, 2*maxVarint)}
	size := c.varint()
	t := e.chunk.meta.event(c.varint())
	if t == nil || size > limit || size <= uint64(c.p) {
		return 0
	}
	c.b = e.view(at, int(size))
	if c.skipValue(t, 0); c.bad || c.p != int(size) {
		return 0
	}
	return int64(size)
}

// isLandmark reports whether metadata or a checkpoint is known to start here.
func (c *Chunk) isLandmark(at int64) bool {
	_, found := slices.BinarySearchFunc(c.checkpoints, at, func(e extent, at int64) int { return cmp.Compare(e.at, at) })
	return found || at == c.metadata
}

// Whole reports whether all fields of the current event decode, and warns if not.
func (e *Events) Whole() bool {
	c := cursor{b: e.buffer[:e.next], p: e.body}
	c.skipValue(e.Type, 0)
	return !c.bad || e.damaged()
}

func (e *Events) damaged() bool {
	e.chunk.warnAt(e.base+int64(e.start), "skipped a damaged %q event", e.Type.Name)
	return false
}

// Value is the current event. It is good until the next call of Next.
func (e *Events) Value() Value {
	return Value{chunk: e.chunk, typ: e.Type, data: e.buffer[e.body:e.next]}
}

// Raw is the current event's fields as they are stored, and their offset in the file.
// The bytes are good until the next call of Next.
func (e *Events) Raw() (data []byte, offset int64) {
	return e.buffer[e.body:e.next], e.chunk.offset + e.base + int64(e.body)
}
