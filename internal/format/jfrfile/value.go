package jfrfile

import (
	"encoding/binary"
	"math"
	"time"
)

// A Value is an event or any part of one, decoded only when asked. The zero
// Value is null, and so is every field of it.
type Value struct {
	chunk  *Chunk
	typ    *Type
	field  *Field // where it came from, for its annotations
	data   []byte // from the value's first byte on
	array  bool
	pooled bool // of an array: its elements are keys
}

// Constant looks a key up in the pool that a field refers to.
func (c *Chunk) Constant(f *Field, key uint64) Value {
	if f == nil || !f.Pooled {
		return Value{}
	}
	return Value{chunk: c, typ: f.Type, field: f, data: c.constant(f.Type, key)}.unwrap()
}

// Constants visits the whole pool that a field refers to, in no order.
func (c *Chunk) Constants(f *Field, visit func(key uint64, v Value)) {
	if f != nil && f.Type.Index >= 0 {
		for key := range c.pools[f.Type.Index].Keys {
			visit(key, c.Constant(f, key))
		}
	}
}

// PoolSize is the number of constants in the pool that a field refers to.
func (c *Chunk) PoolSize(f *Field) int {
	if f == nil || f.Type.Index < 0 {
		return 0
	}
	return c.pools[f.Type.Index].Len()
}

// unwrap goes through wrappers and pooled strings to the value itself.
func (v Value) unwrap() Value {
	for range maxNesting {
		switch {
		case len(v.data) == 0:
			return Value{}
		case v.array:
			return v
		case v.typ.simple:
			v = v.chunk.at(&v.typ.Fields[0], v.data)
		case v.typ.kind != kindString || v.data[0] != stringPooled && v.data[0] != stringNull:
			return v
		case v.data[0] == stringNull:
			return Value{}
		default:
			c := cursor{b: v.data, p: 1}
			v.data = v.chunk.constant(v.typ, c.varint())
		}
	}
	return Value{}
}

// at is the field stored at the start of data, not yet unwrapped.
func (c *Chunk) at(f *Field, data []byte) Value {
	v := Value{chunk: c, typ: f.Type, field: f, data: data, array: f.Array, pooled: f.Pooled}
	if f.Pooled && !f.Array {
		in := cursor{b: data}
		v.data = c.constant(f.Type, in.varint())
	}
	return v
}

// IsNull reports whether the value is null, missing or an unknown constant.
func (v Value) IsNull() bool { return v.typ == nil }

// IsArray reports whether the value has elements.
func (v Value) IsArray() bool { return v.array }

// Type is the type of the value or of its elements, and nil for null.
func (v Value) Type() *Type { return v.typ }

func (v Value) find(name string) (*Field, []byte) {
	if v.typ == nil || v.array {
		return nil, nil
	}
	c := cursor{b: v.data}
	for i := 0; i < len(v.typ.Fields) && c.p < len(c.b); i++ {
		f := &v.typ.Fields[i]
		if f.Name == name {
			return f, c.b[c.p:]
		}
		c.skipField(f, 0)
	}
	return nil, nil
}

// Get is a field of a structure.
func (v Value) Get(name string) Value {
	f, data := v.find(name)
	if f == nil {
		return Value{}
	}
	return v.chunk.at(f, data).unwrap()
}

// Key is the pool key that a field holds, or 0.
func (v Value) Key(name string) uint64 {
	f, data := v.find(name)
	if f == nil || !f.isVarint() {
		return 0
	}
	c := cursor{b: data}
	return c.varint()
}

// Elements yields the elements of an array.
func (v Value) Elements(yield func(Value) bool) {
	if !v.array {
		return
	}
	one := *v.field
	one.Array = false
	c := cursor{b: v.data}
	for n := c.count(); n > 0; n-- {
		data := c.b[c.p:]
		if c.skipField(&one, 0); c.bad || !yield(v.chunk.at(&one, data).unwrap()) {
			return
		}
	}
}

func (v Value) kind() kind {
	if v.typ == nil || v.array {
		return kindStruct
	}
	return v.typ.kind
}

// Int is an integer, a character's code or a boolean as 0 or 1; otherwise 0.
func (v Value) Int() int64 {
	c := cursor{b: v.data}
	var raw uint64
	var width int
	switch v.kind() {
	case kindBoolean:
		return int64(min(c.byte(), 1))
	case kindChar:
		return int64(uint16(c.varint()))
	case kindByte:
		raw, width = uint64(c.byte()), 8
	case kindShort:
		raw, width = c.varint(), 16
	case kindInt:
		raw, width = c.varint(), 32
	case kindLong:
		return int64(c.varint())
	default:
		return 0
	}
	if raw <<= 64 - width; v.field.unsigned {
		return int64(raw >> (64 - width))
	}
	return int64(raw) >> (64 - width)
}

// Float is any number; otherwise 0.
func (v Value) Float() float64 {
	switch {
	case v.kind() == kindFloat && len(v.data) >= 4:
		return float64(math.Float32frombits(binary.BigEndian.Uint32(v.data)))
	case v.kind() == kindDouble && len(v.data) >= 8:
		return math.Float64frombits(binary.BigEndian.Uint64(v.data))
	}
	return float64(v.Int())
}

// Text is a string; otherwise "".
func (v Value) Text() string {
	if v.kind() != kindString {
		return ""
	}
	c := cursor{b: v.data}
	return c.text(c.byte())
}

// Duration is a time span, whatever unit it is stored in.
func (v Value) Duration() time.Duration {
	n := v.Int()
	if n == 0 || n == math.MaxInt64 || n == math.MinInt64 { // the extremes mean "for ever" and "unset"
		return time.Duration(n)
	}
	switch v.field.timeUnit {
	case "TICKS":
		return time.Duration(v.chunk.Timespan(n))
	case "MICROSECONDS":
		return time.Duration(n) * time.Microsecond
	case "MILLISECONDS":
		return time.Duration(n) * time.Millisecond
	case "SECONDS":
		return time.Duration(n) * time.Second
	}
	return time.Duration(n)
}

// Time is a timestamp, in UTC; otherwise the zero time.
func (v Value) Time() time.Time {
	switch {
	case v.kind() != kindLong || v.Int() == math.MinInt64:
		return time.Time{}
	case v.field.timeUnit == "TICKS" || v.field.Name == "startTime" && v.field.timeUnit == "":
		return time.Unix(0, v.chunk.Nanos(v.Int())).UTC()
	}
	return time.UnixMilli(v.Int()).UTC()
}

// End is when an event ended.
func (v Value) End() time.Time {
	if v.typ == nil {
		return time.Time{}
	}
	return time.Unix(0, v.chunk.Nanos(v.Get("startTime").Int()+v.Get("duration").Int())).UTC()
}
