package recording

import (
	"context"
	"math/bits"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/format/jfrfile"
)

type nettyKind int

const (
	allocateBuffer nettyKind = iota
	freeBuffer
	reallocateBuffer
	allocateChunk
	freeChunk
	returnChunk
	nettyKinds
)

var nettyEvents = [nettyKinds]struct{ name, size, pooled, threadLocal string }{
	{"AllocateBuffer", "size", "chunkPooled", "chunkThreadLocal"},
	{"FreeBuffer", "size", "", ""},
	{"ReallocateBuffer", "newCapacity", "", ""},
	{"AllocateChunk", "capacity", "pooled", "threadLocal"},
	{"FreeChunk", "capacity", "pooled", ""},
	{"ReturnChunk", "capacity", "", ""},
}

// nettyKindOf also knows the names of older builds, such as AllocateChunkEvent.
func nettyKindOf(typeName string) (nettyKind, bool) {
	short, prefixed := strings.CutPrefix(typeName, "io.netty.")
	short, suffixed := strings.CutSuffix(strings.TrimPrefix(short, "buffer."), "Event")
	for kind, event := range nettyEvents {
		if event.name == short && (prefixed || suffixed) {
			return nettyKind(kind), true
		}
	}
	return 0, false
}

// The places in a Row of an allocator event's fields.
const (
	nettyTime = iota
	nettyThread
	nettyAllocator
	nettySize
	nettyDirect
	nettyPooled
	nettyThreadLocal
)

// The bits of an event's flags.
const (
	isDirect = 1 << iota
	isPooled
	isThreadLocal
	flagValues
)

// sizeClasses are 64 B to 1 MiB in powers of four, and all that is larger.
const sizeClasses = 9

func sizeClass(size int64) int {
	return min(max(bits.Len64(uint64(max(size, 1)-1))-5, 0)/2, sizeClasses-1)
}

// A nettyReader adds up one event type of one chunk, by pool key.
type nettyReader struct {
	kind       nettyKind
	typ        *jfrfile.Type
	plan       *jfrfile.Plan
	stackPlan  *jfrfile.Plan // apart, since plan is full
	allocators keyed[[flagValues]amount]
	threads    keyed[amount]
	steps      map[stepKey]*chunkFlow
	stacks     map[stackKey]*amount
}

type stepKey struct{ allocator, direct, step int64 }

// chunkFlow is the chunks that came and went in one step of the timeline.
type chunkFlow struct {
	bytes, pooledBytes     int64 // allocated minus freed
	pooledNew, pooledFreed int64
}

// keyed is a map that remembers its last answer: events come in long runs of
// one thread and one allocator.
type keyed[T any] struct {
	all     map[int64]*T
	lastKey int64
	last    *T
}

func (k *keyed[T]) at(key int64) *T {
	if k.last == nil || key != k.lastKey {
		k.find(key)
	}
	return k.last
}

func (k *keyed[T]) find(key int64) {
	if k.all == nil {
		k.all = map[int64]*T{}
	}
	k.lastKey, k.last = key, entry(k.all, key)
}

// entry is the value for a key, made on first use.
func entry[K comparable, V any](m map[K]*V, key K) *V {
	v := m[key]
	if v == nil {
		v = new(V)
		m[key] = v
	}
	return v
}

type nettyScan struct {
	chunk   *jfrfile.Chunk
	readers []*nettyReader // by type index
	sizes   [sizeClasses]amount
	facts   *facts
}

func scanNetty(ctx context.Context, c *jfrfile.Chunk, line timeline) *nettyScan {
	s := &nettyScan{chunk: c, readers: make([]*nettyReader, len(c.Types())), facts: newFacts()}
	decoded, byProfiler := make([]bool, len(s.readers)), isProfilerChunk(c)
	windowed := line.from > 0 || line.to < 1<<63-1
	for i, t := range c.Types() {
		decoded[i] = slices.Contains([]string{"jdk.ActiveSetting", "jdk.DataLoss"}, t.Name)
		if kind, ok := nettyKindOf(t.Name); ok && t.IsEvent {
			event, start := nettyEvents[kind], ""
			if windowed || kind >= allocateChunk {
				start = "startTime"
			}
			s.readers[i] = &nettyReader{
				kind: kind, typ: t, steps: map[stepKey]*chunkFlow{}, stacks: map[stackKey]*amount{},
				plan: t.Plan(start, "eventThread", "allocatorType", event.size, "direct", event.pooled, event.threadLocal), stackPlan: t.Plan("stackTrace"),
			}
		}
	}
	var row, stack jfrfile.Row
	for e := c.Events(ctx); e.Next(); {
		r := s.readers[e.Type.Index]
		if r == nil {
			if decoded[e.Type.Index] {
				s.facts.take(c, e, byProfiler)
			}
			continue
		}
		if !e.Read(r.plan, &row) {
			continue
		}
		if windowed || r.kind >= allocateChunk {
			nanos := c.Nanos(row[nettyTime])
			if nanos >= line.to {
				continue
			}
			if r.kind == allocateChunk || r.kind == freeChunk {
				r.addStep(&row, line.index(nanos))
			}
			if nanos < line.from {
				continue
			}
		}
		one := amount{1, row[nettySize]}
		flags := row[nettyDirect]&1*isDirect | row[nettyPooled]&1*isPooled | row[nettyThreadLocal]&1*isThreadLocal
		r.allocators.at(row[nettyAllocator])[flags].add(one)
		if r.kind == allocateBuffer {
			s.sizes[sizeClass(one.value)].add(one)
		}
		if r.kind != reallocateBuffer && r.kind != returnChunk {
			r.threads.at(row[nettyThread]).add(one)
		}
		if (r.kind == allocateChunk || r.kind == freeChunk) && e.Read(r.stackPlan, &stack) {
			entry(r.stacks, stackKey{row[nettyAllocator], stack[0]}).add(one)
		}
	}
	return s
}

func (r *nettyReader) addStep(row *jfrfile.Row, step int64) {
	flow := entry(r.steps, stepKey{row[nettyAllocator], row[nettyDirect] & 1, step})
	size, pooled := row[nettySize], row[nettyPooled]&1
	if r.kind == freeChunk {
		size = -size
		flow.pooledFreed += pooled
	} else {
		flow.pooledNew += pooled
	}
	flow.bytes += size
	flow.pooledBytes += size * pooled
}
