package recording

import (
	"fmt"
	"maps"
	"slices"

	"github.com/perfrun/perfrun/internal/result/metric"
)

const (
	// A load is judged in tenths. Something that happens in this many of
	// them is no warm-up or shutdown effect.
	parts       = 10
	steadyParts = 6
	// manyBuffers is the least number of buffers on which a share is judged.
	manyBuffers = 1000
	// notableGrowth is more than a pool takes while it finds its size.
	notableGrowth = 32 << 20
	// largeBuffer is below the largest buffer that Netty's allocators pool by default.
	largeBuffer = 512 << 10
)

type findings []Finding

func (f *findings) add(kind, format string, args ...any) {
	*f = append(*f, Finding{kind, fmt.Sprintf(format, args...)})
}

func (t *nettyTotals) findings(n *Netty) []Finding {
	found := findings{}
	if n.Events == 0 {
		found.add("no-events", "No Netty allocator events: %s.", t.whyNone())
		return found
	}
	for _, key := range slices.SortedFunc(maps.Keys(t.series), seriesKey.compare) {
		found.judgeChunks(key, t.series[key][1:], n)
	}
	found.judgeOneOffs(n)
	found.judgeBuffers(n, t.enabled(freeBuffer) || n.BufferFrees.Count > 0)
	if slices.ContainsFunc(n.LiveChunks, func(live LiveChunks) bool {
		return slices.ContainsFunc(live.Points, func(p LivePoint) bool { return p.Bytes < 0 })
	}) {
		found.add("earlier-chunks", "Chunks from before the recording were freed, so live bytes show the change since its start and fall below zero.")
	}
	if n.BufferAllocations.Count == 0 && !t.enabled(allocateBuffer) {
		found.add("no-buffer-events", "Buffers were not recorded. For their counts, sizes and threads, record with netty-allocations.jfc, at the cost of one event a buffer.")
	}
	return found
}

func (t *nettyTotals) enabled(kind nettyKind) bool {
	for key, s := range t.facts.settings {
		if k, ok := nettyKindOf(key[0]); ok && k == kind && key[1] == "enabled" && s.value == "true" {
			return true
		}
	}
	return false
}

func (t *nettyTotals) whyNone() string {
	anyEnabled := false
	for kind := range nettyKinds {
		anyEnabled = anyEnabled || t.enabled(kind)
	}
	switch {
	case !t.hasJDK:
		return "async-profiler wrote this recording alone, and only the JDK's recorder takes custom events; add jfrsync with pulsar.jfc or netty-allocations.jfc"
	case !slices.Contains(t.declared[:], true):
		return "the JVM never registered their types. Netty has them from 4.2.4 on (Pulsar 4 is on Netty 4.1), unless -Dio.netty.jfr.enabled=false is set or the program has not used its allocators"
	case anyEnabled:
		return "they were enabled, but none happened in this time. A warm pool needs no new chunks; netty-allocations.jfc records every buffer too"
	}
	return "Netty registered them, but they seem not to have been enabled; record with pulsar.jfc, or netty-allocations.jfc for every buffer"
}

func (f *findings) judgeChunks(key seriesKey, steps []chunkFlow, n *Netty) {
	// A load need not fill the recording, so the quiet ends are left out; but
	// what happens in under a quarter of it is a burst.
	active, quiet := steps, func(step chunkFlow) bool { return step.pooledNew+step.pooledFreed == 0 }
	for len(active) > 0 && quiet(active[0]) {
		active = active[1:]
	}
	for len(active) > 0 && quiet(active[len(active)-1]) {
		active = active[:len(active)-1]
	}
	if 4*len(active) < len(steps) {
		return
	}
	span := n.Seconds * float64(len(active)) / float64(len(steps))
	var byPart [parts]chunkFlow
	var all chunkFlow
	for i, step := range active {
		byPart[i*parts/len(active)].add(step)
		all.add(step)
	}
	churning, growing := 0, 0
	for _, part := range byPart {
		if part.pooledNew > 0 && part.pooledFreed > 0 {
			churning++
		}
		if part.pooledBytes > 0 {
			growing++
		}
	}
	if churning >= steadyParts {
		f.add("chunk-churn", "%s allocates and frees pooled %s chunks all through %s of load (%s allocated, %s freed). Under a steady load a pool should settle and reuse them.",
			key.allocator, key.memory, seconds(span), count(all.pooledNew), count(all.pooledFreed))
	}
	if growing >= steadyParts && all.pooledBytes >= notableGrowth && all.pooledFreed*2 < all.pooledNew {
		f.add("chunk-growth", "%s keeps taking %s memory: its pooled chunks grew by %s, steadily over %s. Look for a backlog or a leak.",
			key.allocator, key.memory, size(all.pooledBytes), seconds(span))
	}
}

func (f *findings) judgeOneOffs(n *Netty) {
	var chunks, buffers amount
	for _, g := range n.Groups {
		if g.Chunk == "one-off" && g.Event == nettyEvents[allocateChunk].name {
			chunks.add(amount{g.Count, g.Bytes})
		}
		if g.Chunk == "one-off" && g.Event == nettyEvents[allocateBuffer].name {
			buffers.add(amount{g.Count, g.Bytes})
		}
	}
	if chunks.samples == 0 {
		chunks = buffers
	}
	if chunks.samples == 0 {
		return
	}
	average, which := ratio(chunks.value, chunks.samples), "too large for the pool"
	if average < largeBuffer {
		which = "that the pool could not serve"
	}
	f.add("one-off-chunks", "Buffers %s took a one-off chunk each: %s of them, %s on average and %s in all. Each is allocated and freed outside the pool.",
		which, count(chunks.samples), metric.Bytes.Format(average), size(chunks.value))
}

func (f *findings) judgeBuffers(n *Netty, freesRecorded bool) {
	allocated := n.BufferAllocations.Count
	if allocated < manyBuffers {
		return
	}
	if share := ratio(n.Reallocations.Count, allocated); share >= 0.05 {
		f.add("reallocations", "%s of buffer allocations regrow a buffer, and each copies its contents. Allocate those at their final size.", percent(share))
	}
	// A reallocation brings an AllocateBuffer with no FreeBuffer of its own.
	if held := allocated - n.BufferFrees.Count - n.Reallocations.Count; freesRecorded && held >= manyBuffers && ratio(held, allocated) >= 0.1 {
		f.add("buffers-held", "%s more buffers were allocated than freed (%s). They are queued, cached or leaked.", count(held), percent(ratio(held, allocated)))
	}
	var shared int64
	for _, g := range n.Groups {
		if g.Event == nettyEvents[allocateBuffer].name && g.Allocator == "AdaptiveByteBufAllocator" && g.Scope == "shared" {
			shared += g.Count
		}
	}
	if share := ratio(shared, allocated); share >= 0.5 {
		f.add("shared-magazines", "%s of buffers come from the adaptive allocator's shared magazines, where threads can contend. Event loop threads get magazines of their own.", percent(share))
	}
}
