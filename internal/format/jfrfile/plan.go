package jfrfile

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// A Row holds the fields that a Plan asks for, in the order asked. A boolean
// is 0 or 1, a reference is its pool key, and a missing field is 0.
type Row [8]int64

// unwanted is the place in a Row that takes the fields nobody asked for.
const unwanted = len(Row{}) - 1

type operation uint8

const (
	readLong operation = iota
	readInt
	readByte
	skipVarint
	skipOther
)

type step struct {
	operation operation
	slot      uint8
	field     *Field
}

// A Plan decodes chosen numeric fields of a type and nothing else, without
// allocating. It is the fast way to read millions of events.
type Plan struct {
	steps []step
	// When every step is a varint or a boolean, picks are the wanted ones.
	picks []pick
}

type pick struct {
	after  uint8 // fields from the pick before
	slot   uint8
	narrow uint8 // bits to drop and sign-extend
}

// maxPicked is the longest event body whose bytes one word can map.
const maxPicked = 63

// Plan prepares to read up to seven fields.
func (t *Type) Plan(names ...string) *Plan {
	var steps []step
	needed := 0
	for i := range t.Fields {
		f := &t.Fields[i]
		s := step{skipOther, uint8(unwanted), f}
		slot := slices.Index(names[:min(len(names), unwanted)], f.Name)
		switch {
		case f.isVarint() && slot < 0:
			s.operation = skipVarint
		case f.isVarint() && !f.Pooled && f.Type.kind == kindInt && !f.unsigned:
			s.operation = readInt
		case f.isVarint():
			s.operation = readLong
		case !f.Array && (f.Type.kind == kindBoolean || f.Type.kind == kindByte):
			s.operation = readByte
		}
		if slot >= 0 && s.operation != skipOther {
			s.slot, needed = uint8(slot), i+1
		}
		steps = append(steps, s)
	}
	return &Plan{steps[:needed], picksOf(steps[:needed])}
}

func picksOf(steps []step) (picks []pick) {
	last := 0
	for i, s := range steps {
		if i > maxPicked || s.operation == skipOther || s.operation == readByte && s.field.Type.kind == kindByte {
			return nil
		}
		if s.slot != uint8(unwanted) {
			p := pick{after: uint8(i - last), slot: s.slot}
			if last = i; s.operation == readInt {
				p.narrow = 32
			}
			picks = append(picks, p)
		}
	}
	return picks
}

// pick decodes a short event from a map of where its varints end, so that no
// field waits for the one before. It leaves unusual events to the steps.
func (plan *Plan) pick(b []byte, size int, row *Row) bool {
	var ends uint64
	for at := 0; at < size; at += 8 {
		ends |= (^binary.LittleEndian.Uint64(b[at:]) & stopBits) * 0x0002040810204081 >> 56 << (at & 63)
	}
	inside := uint64(1)<<(size&63) - 1
	run := ^ends & inside
	run &= run >> 1
	run &= run >> 2
	if run&(run>>4) != 0 || bits.OnesCount64(ends&inside) < len(plan.steps) {
		return false // a varint of nine bytes, or damage
	}
	starts := ends<<1 | 1
	for _, p := range plan.picks {
		for range p.after {
			starts &= starts - 1
		}
		x := binary.LittleEndian.Uint64(b[bits.TrailingZeros64(starts):])
		if x&0x80 == 0 {
			row[p.slot&7] = int64(x & 0x7f)
			continue
		}
		stops := ^x & stopBits
		row[p.slot&7] = int64(packVarint(x&(stops^(stops-1)))) << (p.narrow & 63) >> (p.narrow & 63)
	}
	return true
}

// Read decodes the current event. It warns and reports false for a damaged one.
func (e *Events) Read(plan *Plan, row *Row) bool {
	*row = Row{}
	b, p, end := e.buffer, e.body, e.next
	if plan.picks != nil && end-p <= maxPicked && plan.pick(b[p:], end-p, row) {
		return true
	}
	for i := range plan.steps {
		s := &plan.steps[i]
		if p >= end {
			return e.damaged()
		}
		if s.operation == skipOther {
			c := cursor{b: b[:end], p: p}
			if c.skipField(s.field, 0); c.bad {
				return e.damaged()
			}
			p = c.p
			continue
		}
		x := binary.LittleEndian.Uint64(b[p:])
		if x&0x80 == 0 || s.operation == readByte {
			row[s.slot&7] = int64(x & 0xff)
			p++
			continue
		}
		stops := ^x & stopBits
		p += bits.TrailingZeros64(stops)>>3 + 1
		if s.operation == skipVarint {
			continue
		}
		v := packVarint(x & (stops ^ (stops - 1)))
		if stops == 0 {
			v |= uint64(b[p-1]) << 56
		}
		if s.operation == readInt {
			v = uint64(int32(v))
		}
		row[s.slot&7] = int64(v)
	}
	return p <= end || e.damaged()
}
