package recording

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

// maxAllocators bounds the series of live bytes. Netty has three allocators.
const maxAllocators = 16

type groupKey struct {
	kind                            nettyKind
	allocator, memory, chunk, scope string
}

type seriesKey struct{ allocator, memory string }

func (k seriesKey) compare(other seriesKey) int {
	return cmp.Or(cmp.Compare(k.allocator, other.allocator), cmp.Compare(k.memory, other.memory))
}

type poolTotals struct {
	threads map[string]bool
	events  [nettyKinds]amount
}

// nettyTotals adds up chunks by name.
type nettyTotals struct {
	timeline   timeline
	groups     map[groupKey]*amount
	sizes      [sizeClasses]amount
	pools      map[string]*poolTotals
	sites      map[siteKey]*amount
	series     map[seriesKey][]chunkFlow // [0] is all that came before the window
	allocators map[string]bool
	facts      *facts
	declared   [nettyKinds]bool
	hasJDK     bool // some chunk was written by the JDK
}

func newNettyTotals(line timeline) *nettyTotals {
	return &nettyTotals{
		timeline: line, groups: map[groupKey]*amount{}, pools: map[string]*poolTotals{}, sites: map[siteKey]*amount{},
		series: map[seriesKey][]chunkFlow{}, allocators: map[string]bool{}, facts: newFacts(),
	}
}

func (t *nettyTotals) merge(s *nettyScan) {
	t.facts.merge(s.facts)
	t.hasJDK = t.hasJDK || !isProfilerChunk(s.chunk)
	for i, a := range s.sizes {
		t.sizes[i].add(a)
	}
	for _, r := range s.readers {
		if r != nil {
			t.declared[r.kind] = true
			t.mergeGroups(s, r)
			t.mergeThreads(s, r)
			t.mergeSteps(s, r)
			t.mergeSites(s, r)
		}
	}
}

func (t *nettyTotals) allocator(s *nettyScan, r *nettyReader, key int64) string {
	class := javaName(clip(s.chunk.Constant(r.typ.Field("allocatorType"), uint64(key)).Get("name").Text()))
	name := cmp.Or(class[strings.LastIndexByte(class, '.')+1:], "unknown")
	if !t.allocators[name] && len(t.allocators) >= maxAllocators {
		return "other"
	}
	t.allocators[name] = true
	return name
}

func memoryName(direct bool) string {
	if direct {
		return "direct"
	}
	return "heap"
}

func (t *nettyTotals) mergeGroups(s *nettyScan, r *nettyReader) {
	either := func(field string, set bool, yes, no string) string {
		switch {
		case r.typ.Field(field) == nil:
			return ""
		case set:
			return yes
		}
		return no
	}
	event := nettyEvents[r.kind]
	for key, byFlags := range r.allocators.all {
		allocator := t.allocator(s, r, key)
		for flags, a := range byFlags {
			if a.samples > 0 {
				entry(t.groups, groupKey{
					r.kind, allocator, memoryName(flags&isDirect != 0),
					either(event.pooled, flags&isPooled != 0, "pooled", "one-off"),
					either(event.threadLocal, flags&isThreadLocal != 0, "thread-local", "shared"),
				}).add(a)
			}
		}
	}
}

func (t *nettyTotals) mergeThreads(s *nettyScan, r *nettyReader) {
	for key, a := range r.threads.all {
		name := threadName(s.chunk.Constant(r.typ.Field("eventThread"), uint64(key)))
		pool := entry(t.pools, result.PoolOf(name))
		if pool.threads == nil {
			pool.threads = map[string]bool{}
		}
		pool.threads[name] = true
		pool.events[r.kind].add(*a)
	}
}

func (t *nettyTotals) mergeSteps(s *nettyScan, r *nettyReader) {
	for key, flow := range r.steps {
		name := seriesKey{t.allocator(s, r, key.allocator), memoryName(key.direct != 0)}
		if t.series[name] == nil {
			t.series[name] = make([]chunkFlow, t.timeline.steps+1)
		}
		t.series[name][key.step+1].add(*flow)
	}
}

func (f *chunkFlow) add(other chunkFlow) {
	f.bytes += other.bytes
	f.pooledBytes += other.pooledBytes
	f.pooledNew += other.pooledNew
	f.pooledFreed += other.pooledFreed
}

func (n *Netty) flow(a amount) Flow {
	f := Flow{Count: a.samples, Bytes: a.value}
	if n.Seconds > 0 {
		f.PerSecond, f.BytesPerSecond = float64(f.Count)/n.Seconds, float64(f.Bytes)/n.Seconds
	}
	if n.Messages > 0 {
		f.PerMessage, f.BytesPerMessage = new(ratio(f.Count, n.Messages)), new(ratio(f.Bytes, n.Messages))
	}
	return f
}

func (n *Netty) totals() [nettyKinds]*Flow {
	return [...]*Flow{&n.BufferAllocations, &n.BufferFrees, &n.Reallocations, &n.ChunkAllocations, &n.ChunkFrees, &n.ChunkReturns}
}

func (t *nettyTotals) summary(window Extent, messages int64) *Netty {
	n := &Netty{Extent: window, Messages: messages, Groups: []NettyGroup{}, ThreadPools: []ThreadPool{}, LiveChunks: []LiveChunks{}}
	var sums [nettyKinds]amount
	for _, key := range slices.SortedFunc(maps.Keys(t.groups), func(a, b groupKey) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.allocator, b.allocator), cmp.Compare(a.memory, b.memory),
			cmp.Compare(b.chunk, a.chunk), cmp.Compare(b.scope, a.scope))
	}) {
		a := *t.groups[key]
		sums[key.kind].add(a)
		n.Events += a.samples
		n.Groups = append(n.Groups, NettyGroup{nettyEvents[key.kind].name, key.allocator, key.memory, key.chunk, key.scope, n.flow(a)})
	}
	for kind, total := range n.totals() {
		*total = n.flow(sums[kind])
	}
	for i, a := range t.sizes {
		class := SizeClass{"over 1 MiB", 0, n.flow(a)}
		if i < sizeClasses-1 {
			class.UpTo = 64 << (2 * i)
			class.Label = "up to " + metric.Bytes.Format(float64(class.UpTo))
		}
		n.BufferSizes = append(n.BufferSizes, class)
	}
	for name, pool := range t.pools {
		n.ThreadPools = append(n.ThreadPools, ThreadPool{
			name, len(pool.threads), n.flow(pool.events[allocateBuffer]), n.flow(pool.events[allocateChunk]), n.flow(pool.events[freeBuffer]), n.flow(pool.events[freeChunk]),
		})
	}
	slices.SortFunc(n.ThreadPools, func(a, b ThreadPool) int {
		return cmp.Or(cmp.Compare(b.Buffers.Count, a.Buffers.Count), cmp.Compare(b.Chunks.Count+b.ChunkFrees.Count, a.Chunks.Count+a.ChunkFrees.Count), cmp.Compare(a.Name, b.Name))
	})
	n.CallSites = t.callSites(n)
	for _, key := range slices.SortedFunc(maps.Keys(t.series), seriesKey.compare) {
		n.LiveChunks = append(n.LiveChunks, t.live(key, window))
	}
	return n
}

func (t *nettyTotals) live(key seriesKey, window Extent) LiveChunks {
	live := LiveChunks{Allocator: key.allocator, Memory: key.memory}
	for i, flow := range t.series[key] {
		live.EndBytes += flow.bytes
		if i == 0 || live.EndBytes > live.PeakBytes {
			live.PeakBytes = live.EndBytes
		}
		at := window.Start.Add(min(time.Duration(int64(i)*t.timeline.step), window.End.Sub(window.Start)))
		live.Points = append(live.Points, LivePoint{at, live.EndBytes})
	}
	return live
}
