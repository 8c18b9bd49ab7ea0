package jfrfile

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/perfrun/perfrun/internal/format/jfrfile/jfrtest"
	"github.com/perfrun/perfrun/internal/format/jfrfile/keymap"
)

// anyWidth gives numbers of every encoded length, short ones more often.
func anyWidth(random *rand.Rand) uint64 { return random.Uint64() >> min(random.IntN(100), 63) }

func TestVarintsDecodeAndSkipAlike(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var values []uint64
		var data []byte
		for range random.IntN(40) {
			v := anyWidth(random)
			values, data = append(values, v), append(data, jfrtest.Encode(int(v))...)
			if !slices.Equal(appendVarint(nil, v), jfrtest.Encode(int(v))) {
				t.Fatalf("%#x is written as %x", v, appendVarint(nil, v))
			}
		}
		one := cursor{b: data}
		for n, want := range values {
			many := cursor{b: data}
			many.skipVarints(n + 1)
			if got := one.varint(); got != want || one.bad || many.p != one.p {
				t.Fatalf("%x: value %d is %#x at %d, skipped to %d; want %#x", data, n, got, one.p, many.p, want)
			}
		}
		if one.varint(); !one.bad {
			t.Fatal("read past the end")
		}
	}
}

func TestFastPathsAgreeWithValues(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	number := func() int { return int(anyWidth(random)) }
	c := jfrtest.New(120) // ids of one byte and of two
	c.EventType("test.Mixed", "a long", "text java.lang.String", "b int", "frames []Frame", "skipped long", "c boolean")
	c.EventType("test.Flat", "a long", "skipped long", "b int", "c boolean", "after long")
	const events = 20_000 // more than one buffer
	for range events / 2 {
		c.Event("test.Flat", 0, number(), number(), int(uint32(number())), random.IntN(2) == 0, number())
		frames := []any{random.IntN(8)}
		for range 4 * frames[0].(int) {
			frames = append(frames, number())
		}
		c.Event("test.Mixed", 0, number(), "text", int(uint32(number())), jfrtest.Encode(frames...), number(), random.IntN(2) == 0)
	}
	file, err := Open(t.Context(), jfrtest.File(t, c.Bytes()))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	seen := 0
	err = file.Sequentially(t.Context(), func(c *Chunk) error {
		var plans []*Plan
		for _, t := range c.Types() {
			plans = append(plans, t.Plan("c", "missing", "b", "a"))
		}
		var row Row
		for e := c.Events(t.Context()); e.Next(); seen++ {
			v := e.Value()
			if want := []int64{v.Get("c").Int(), 0, v.Get("b").Int(), v.Get("a").Int()}; !e.Read(plans[e.Type.Index], &row) || !slices.Equal(row[:4], want) {
				t.Fatalf("got %v, want %v", row, want)
			}
			var want []Frame
			for frame := range v.Get("frames").Elements {
				want = append(want, Frame{frame.Key("method"), frame.Key("type")})
			}
			if got := v.Get("frames").AppendFrames(nil); !slices.Equal(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
		e := c.Events(t.Context())
		if allocations := testing.AllocsPerRun(events/2, func() { _ = e.Next() && e.Read(plans[e.Type.Index], &row) }); allocations > 0 {
			t.Errorf("%v allocations an event", allocations)
		}
		return nil
	})
	if err != nil || seen != events || len(file.Warnings()) > 0 {
		t.Fatal(seen, file.Warnings(), err)
	}
}

func TestKeymapAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var m keymap.Map
	for _, expected := range []int{0, 3, 1000} {
		m.Reset()
		m.Expect(expected)
		want := map[uint64]uint32{}
		for i := range uint32(5000) {
			key := anyWidth(random)
			if i%2 == 0 {
				key = uint64(expected)<<24 + random.Uint64N(3000)
			}
			wantValue, wantOK := want[key]
			if value, ok := m.Get(key); ok != wantOK || ok && value != wantValue {
				t.Fatalf("key %d: %d, %v", key, value, ok)
			}
			m.Put(key, i)
			want[key] = i
		}
		if n := len(slices.Collect(m.Keys)); n != len(want) || m.Len() != n {
			t.Fatalf("%d keys, Len %d, want %d", n, m.Len(), len(want))
		}
	}
}
