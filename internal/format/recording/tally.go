package recording

import (
	"math/rand/v2"
	"slices"
)

// A sampleKey is what sets samples apart inside one chunk: pool keys, and the
// kind of event with the index of its type.
type sampleKey struct {
	stack, thread, class int64
	source               source
	typeIndex            int32
}

type amount struct{ samples, value int64 }

func (a *amount) add(b amount) { a.samples, a.value = a.samples+b.samples, a.value+b.value }

type tallyEntry struct {
	sampleKey
	amount
}

// A tally adds up samples. It runs once an event, where a map takes several
// times as long, and it keeps first-seen order, which makes output repeatable.
type tally struct {
	entries []tallyEntry
	slots   []uint32 // an index into entries, plus 1
}

func (k *sampleKey) hash() uint64 {
	h := (uint64(k.stack) + hashSeed) * 0x9e3779b97f4a7c15
	h = (h ^ h>>32 ^ uint64(k.thread)) * 0xff51afd7ed558ccd
	h = (h ^ h>>32 ^ uint64(k.class) + uint64(k.source)) * 0x9e3779b97f4a7c15
	return h >> 32
}

// hashSeed keeps a crafted recording from aiming all its keys at one slot.
var hashSeed = rand.Uint64()

func (t *tally) add(key sampleKey, a amount) {
	if 2*len(t.entries) >= len(t.slots) {
		t.grow()
	}
	mask := uint64(len(t.slots) - 1)
	for i := key.hash() & mask; ; i = (i + 1) & mask {
		slot := t.slots[i]
		if slot == 0 {
			t.entries = append(t.entries, tallyEntry{key, a})
			t.slots[i] = uint32(len(t.entries))
			return
		}
		if e := &t.entries[slot-1]; e.stack == key.stack && e.thread == key.thread && e.class == key.class &&
			e.source == key.source && e.typeIndex == key.typeIndex {
			e.add(a)
			return
		}
	}
}

func (t *tally) grow() {
	t.slots = make([]uint32, max(1024, 2*len(t.slots)))
	mask := uint64(len(t.slots) - 1)
	for n := range t.entries {
		i := t.entries[n].hash() & mask
		for t.slots[i] != 0 {
			i = (i + 1) & mask
		}
		t.slots[i] = uint32(n + 1)
	}
}

// A lane counts samples in an array. With many stacks nearly every count misses
// the cache, so they are made in batches, where the misses overlap.
type lane struct {
	counts    []int64 // by stack key
	pending   []int32
	typeIndex int32
}

func (l *lane) add(stack, typeIndex int32) {
	if l.pending, l.typeIndex = append(l.pending, stack), typeIndex; len(l.pending) == 4096 {
		l.flush()
	}
}

func (l *lane) flush() {
	if len(l.pending) == 0 {
		return
	}
	if top := int(slices.Max(l.pending)); top >= len(l.counts) {
		l.counts = append(l.counts, make([]int64, top+1-len(l.counts))...)
	}
	counts := l.counts
	for _, stack := range l.pending {
		counts[stack]++
	}
	l.pending = l.pending[:0]
}

// distinct is the number of stacks counted.
func (l *lane) distinct() (n int) {
	l.flush()
	for _, count := range l.counts {
		if count != 0 {
			n++
		}
	}
	return n
}
