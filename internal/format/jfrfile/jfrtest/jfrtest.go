// Package jfrtest writes small recordings for tests, whole or with planted
// faults. It shares no code with the reader.
package jfrtest

import (
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Start is when a chunk starts unless told otherwise. It lasts 10 seconds.
var Start = time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)

// Raw is bytes to write as they are.
type Raw []byte

// A Chunk collects types, constants and events.
type Chunk struct {
	Start          time.Time
	Duration       time.Duration
	TicksPerSecond int64

	ids     map[string]int
	firstID int
	classes [][]string // a name, then fields
	isEvent map[string]bool
	pools   map[string][][]byte
	keys    map[string]int
	events  []byte
}

// New starts a chunk with the JDK's basic types, numbered from firstID.
func New(firstID int) *Chunk {
	c := &Chunk{
		Start: Start, Duration: 10 * time.Second, TicksPerSecond: 1e9, firstID: firstID,
		ids: map[string]int{}, isEvent: map[string]bool{}, pools: map[string][][]byte{}, keys: map[string]int{},
	}
	for _, name := range []string{"boolean", "int", "long", "java.lang.String", "jdk.jfr.Timespan"} {
		c.Type(name)
	}
	c.Type("Symbol", "string java.lang.String")
	c.Type("Class", "name *Symbol")
	c.Type("Thread", "javaName java.lang.String", "osThreadId long")
	c.Type("Method", "type *Class", "name *Symbol", "descriptor *Symbol")
	c.Type("Frame", "method *Method", "lineNumber int", "bytecodeIndex int", "type *Symbol")
	c.Type("Stack", "truncated boolean", "frames []Frame")
	return c
}

// Type declares a type. A field is "name type", "name *pooled" or "name []element".
func (c *Chunk) Type(name string, fields ...string) {
	c.ids[name] = c.firstID + len(c.classes)
	c.classes = append(c.classes, append([]string{name}, fields...))
}

// EventType declares an event type, with startTime before the given fields.
func (c *Chunk) EventType(name string, fields ...string) {
	c.Type(name, append([]string{"startTime long"}, fields...)...)
	c.isEvent[name] = true
}

// ID is a type's number.
func (c *Chunk) ID(name string) int { return c.ids[name] }

// Encode writes ints, booleans, UTF-8 strings and Raw bytes.
func Encode(values ...any) (b Raw) {
	for _, value := range values {
		switch v := value.(type) {
		case int:
			u := uint64(v)
			for i := 0; i < 8 && u > 0x7f; i++ {
				b, u = append(b, byte(u|0x80)), u>>7
			}
			b = append(b, byte(u))
		case bool:
			if b = append(b, 0); v {
				b[len(b)-1] = 1
			}
		case string:
			b = append(append(b, Encode(3, len(v))...), v...)
		case Raw:
			b = append(b, v...)
		default:
			panic(fmt.Sprintf("jfrtest cannot encode %T", value))
		}
	}
	return b
}

// Constant adds a value to a pool, once, and gives its key.
func (c *Chunk) Constant(typeName string, values ...any) int {
	encoded := Encode(values...)
	name := typeName + string(encoded)
	if c.keys[name] == 0 {
		c.keys[name] = len(c.pools[typeName]) + 1
		c.pools[typeName] = append(c.pools[typeName], Encode(c.keys[name], encoded))
	}
	return c.keys[name]
}

// Symbol gives the key of a name.
func (c *Chunk) Symbol(name string) int { return c.Constant("Symbol", name) }

// Class gives the key of a class.
func (c *Chunk) Class(name string) int { return c.Constant("Class", c.Symbol(name)) }

// Thread gives the key of a thread.
func (c *Chunk) Thread(name string) int { return c.Constant("Thread", name, 1) }

// Stack gives the key of a stack, root first. A frame is "class#method" for
// Java, and "library!symbol" for native code.
func (c *Chunk) Stack(frames ...string) int {
	values := []any{false, len(frames)}
	for i, frame := range slices.Backward(frames) {
		class, name, java := strings.Cut(frame, "#")
		frameType, descriptor := "Inlined", "()V"
		if !java {
			class, name, _ = strings.Cut(frame, "!")
			frameType, descriptor = "Native", "()L;"
		}
		method := c.Constant("Method", c.Class(class), c.Symbol(name), c.Symbol(descriptor))
		values = append(values, method, i*100-1, i, c.Symbol(frameType))
	}
	return c.Constant("Stack", values...)
}

// Ticks converts a time span to the chunk's clock.
func (c *Chunk) Ticks(d time.Duration) int {
	return int(float64(d) * (float64(c.TicksPerSecond) / 1e9))
}

// Event adds an event at a time after the chunk's start, and gives its offset in the chunk.
func (c *Chunk) Event(typeName string, at time.Duration, values ...any) int {
	offset := 68 + len(c.events)
	c.events = append(c.events, sized(Encode(c.ids[typeName], startTicks+c.Ticks(at), Encode(values...)))...)
	return offset
}

const startTicks = 1 << 40

func sized(body []byte) []byte {
	if n := len(body) + 1; n < 0x80 {
		return append([]byte{byte(n)}, body...)
	}
	n := len(body) + 4
	return append([]byte{byte(n) | 0x80, byte(n>>7) | 0x80, byte(n>>14) | 0x80, byte(n >> 21)}, body...)
}

// Bytes lays the chunk out as async-profiler does: metadata, events, constants.
// That puts the events later than Event says, by Shift.
func (c *Chunk) Bytes() []byte {
	pools := Encode(1, 0, 0, 0, 1, len(c.pools)+1, c.ids["Frame"], 0) // one pool is always empty
	for _, name := range slices.Sorted(maps.Keys(c.pools)) {
		pools = append(append(pools, Encode(c.ids[name], len(c.pools[name]))...), slices.Concat(c.pools[name]...)...)
	}
	metadata, checkpoint := c.metadata(), sized(pools)
	at := int64(68 + len(metadata) + len(c.events))
	b := []byte("FLR\x00\x00\x02\x00\x01")
	for _, v := range []int64{at + int64(len(checkpoint)), at, 68, c.Start.UnixNano(), int64(c.Duration), startTicks, c.TicksPerSecond} {
		b = binary.BigEndian.AppendUint64(b, uint64(v))
	}
	return slices.Concat(b, []byte{0, 0, 0, 1}, metadata, c.events, checkpoint)
}

// Shift is the size of the metadata.
func (c *Chunk) Shift() int { return len(c.metadata()) }

func (c *Chunk) metadata() []byte {
	var table []string
	element := func(name string, children []Raw, attributes ...string) (b Raw) {
		for i, text := range append([]string{name}, attributes...) {
			if !slices.Contains(table, text) {
				table = append(table, text)
			}
			if b = append(b, Encode(slices.Index(table, text))...); i == 0 {
				b = append(b, Encode(len(attributes)/2)...)
			}
		}
		return Encode(b, len(children), slices.Concat(children...))
	}
	var classes []Raw
	for _, class := range c.classes {
		var fields, notes []Raw
		for _, field := range class[1:] {
			name, typeName, _ := strings.Cut(field, " ")
			if notes = nil; name == "duration" {
				notes = []Raw{element("annotation", nil, "class", strconv.Itoa(c.ids["jdk.jfr.Timespan"]), "value", "TICKS")}
			}
			fields = append(fields, element("field", notes, "name", name, "class", strconv.Itoa(c.ids[strings.TrimLeft(typeName, "*[]")]),
				"constantPool", strconv.FormatBool(strings.Contains(typeName, "*")), "dimension", strconv.Itoa(strings.Count(typeName, "["))))
		}
		attributes := []string{"name", class[0], "id", strconv.Itoa(c.ids[class[0]]), "simpleType", strconv.FormatBool(class[0] == "Symbol")}
		if c.isEvent[class[0]] {
			attributes = append(attributes, "superType", "jdk.jfr.Event")
		}
		classes = append(classes, element("class", fields, attributes...))
	}
	root := element("root", []Raw{element("metadata", classes)})
	b := Encode(0, 0, 0, 1, len(table))
	for _, text := range table {
		b = append(b, Encode(text)...)
	}
	return sized(append(b, root...))
}

// File writes the parts to a new file and gives its path.
func File(t testing.TB, parts ...[]byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.jfr")
	if err := os.WriteFile(path, slices.Concat(parts...), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
