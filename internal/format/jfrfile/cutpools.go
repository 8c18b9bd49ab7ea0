package jfrfile

import "slices"

// windowFlag marks the checkpoint of a cut, whose duration field holds the
// nanoseconds from the chunk's start to the window's. The JDK's flags end at 8.
const windowFlag = 0x40

// readWindow narrows the chunk's time to the window it was cut to, if any.
func (h *header) readWindow() {
	c, _, ok := h.peek(h.lastCheckpoint, checkpointID)
	c.varint()
	lead := int64(c.varint())
	c.varint()
	if c.byte() == windowFlag && ok && lead > 0 && lead <= h.to-h.from {
		h.from += lead
	}
}

// writeCheckpoint writes all constants as one checkpoint. It leaves out empty
// pools, which the JDK refuses, and the JDK's copies of the old header.
func (w *cutter) writeCheckpoint(c *Chunk, used *usage, from int64) {
	var parts [][]byte
	pools, size := 0, 0
	add := func(b []byte) { parts, size = append(parts, b), size+len(b) }
	for i, t := range c.Types() {
		keys := slices.Sorted(c.pools[i].Keys)
		// Tools look enumerations up by position, so those stay complete.
		if used != nil && !isEnumeration(t) {
			keys = slices.DeleteFunc(keys, func(key uint64) bool { return !used.seen[reference{t, key}] })
		}
		if len(keys) == 0 || t.Name == "jdk.types.ChunkHeader" {
			continue
		}
		pools++
		add(appendVarint(appendVarint(nil, t.id), uint64(len(keys))))
		for _, key := range keys {
			in := cursor{b: c.constant(t, key)}
			in.skipValue(t, 0)
			add(appendVarint(nil, key))
			add(in.b[:in.p])
		}
	}
	var lead, flags uint64
	if c.ticksPerNano != 1 {
		lead, flags = uint64(from-c.startNanos), windowFlag
	}
	w.write(eventStart(size, checkpointID, uint64(c.startTicks), lead, 0, flags, uint64(pools)))
	for _, part := range parts {
		w.write(part)
	}
}

func isEnumeration(t *Type) bool {
	return t.Name == "jdk.types.FrameType" || t.Name == "jdk.types.ThreadState"
}

type reference struct {
	t   *Type
	key uint64
}

// usage collects the constants that events refer to, directly or not.
type usage struct {
	chunk   *Chunk
	seen    map[reference]bool
	pending []reference
}

func newUsage(c *Chunk) *usage { return &usage{chunk: c, seen: map[reference]bool{}} }

// markEvent takes an event that is whole.
func (u *usage) markEvent(e *Events) {
	u.markValue(&cursor{b: e.buffer[e.body:e.next]}, e.Type)
	for len(u.pending) > 0 {
		next := u.pending[len(u.pending)-1]
		u.pending = u.pending[:len(u.pending)-1]
		u.markValue(&cursor{b: u.chunk.constant(next.t, next.key)}, next.t)
	}
}

func (u *usage) mark(t *Type, key uint64) {
	if r := (reference{t, key}); !u.seen[r] && u.chunk.constant(t, key) != nil {
		u.seen[r] = true
		u.pending = append(u.pending, r)
	}
}

// markValue needs no limits of its own: skipValue has passed the same bytes.
func (u *usage) markValue(c *cursor, t *Type) {
	if t.kind == kindString && c.p < len(c.b) && c.b[c.p] == stringPooled {
		c.byte()
		u.mark(t, c.varint())
		return
	}
	if t.kind != kindStruct {
		c.skipValue(t, 0)
		return
	}
	for i := range t.Fields {
		f, n := &t.Fields[i], 1
		if f.Array {
			n = c.count()
		}
		for range n {
			if f.Pooled {
				u.mark(f.Type, c.varint())
			} else {
				u.markValue(c, f.Type)
			}
		}
	}
}
