package jfr

import (
	"iter"
	"time"

	"github.com/perfrun/perfrun/internal/format/jfrfile"
)

// A Value is a number, string, structure or array in an event. It is decoded
// only when asked. Asking for what a Value is not gives a zero result, and so
// does asking a null one, which lets calls be chained:
//
//	event.Field("heapSpace").Field("committedSize").Int()
//
// Structures can refer to themselves, as classes and their loaders do, so a
// walk over all fields needs a limit on its depth.
type Value struct{ v jfrfile.Value }

// IsNull reports whether the value is null, or the field does not exist.
func (v Value) IsNull() bool { return v.v.IsNull() }

// Type is the name of the value's type, such as "jdk.CPULoad", "long",
// "java.lang.String" or "jdk.types.StackFrame[]". It is "" for null.
func (v Value) Type() string {
	switch {
	case v.IsNull():
		return ""
	case v.v.IsArray():
		return v.v.Type().Name + "[]"
	}
	return v.v.Type().Name
}

// Field is a field of a structure.
func (v Value) Field(name string) Value { return Value{v.v.Get(name)} }

// Fields yields the fields of a structure, in their declared order.
func (v Value) Fields() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if v.IsNull() || v.v.IsArray() {
			return
		}
		for _, field := range v.v.Type().Fields {
			if !yield(field.Name, v.Field(field.Name)) {
				return
			}
		}
	}
}

// Elements yields the elements of an array.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		v.v.Elements(func(element jfrfile.Value) bool { return yield(Value{element}) })
	}
}

// Int is a byte, short, int, long or char. An unsigned long keeps its bits.
func (v Value) Int() int64 { return v.v.Int() }

// Float is a number of any type.
func (v Value) Float() float64 { return v.v.Float() }

// Bool is a boolean.
func (v Value) Bool() bool { return v.v.Int() != 0 }

// Text is a string, or the name of a symbol or an enumerated value.
func (v Value) Text() string { return v.v.Text() }

// Duration is a time span, whatever unit it was recorded in.
func (v Value) Duration() time.Duration { return v.v.Duration() }

// Time is a timestamp, in UTC.
func (v Value) Time() time.Time { return v.v.Time() }
