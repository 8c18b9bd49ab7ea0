package recording

import (
	"context"
	"time"

	"github.com/perfrun/perfrun/internal/format/jfrfile"
)

// NettyOptions adjust a Netty summary.
type NettyOptions struct {
	// Messages handled in the window gives per-message figures; 0 means unknown.
	Messages int64
	// From and To limit the counts to [From, To); a zero side is open. Unlike a
	// cut, this keeps the chunks allocated before From in the live bytes.
	From, To time.Time
	// Step is the time between points of the live bytes. By default there are
	// at most 600 points; a Step that would give over 100,000 is widened.
	Step time.Duration
}

// Netty is what Netty's allocators did.
type Netty struct {
	Extent
	Messages int64 `json:"messages,omitempty"`
	// Events counts the allocator events. When it is 0, Findings says why.
	Events int64 `json:"events"`

	BufferAllocations Flow `json:"bufferAllocations"`
	BufferFrees       Flow `json:"bufferFrees"`
	Reallocations     Flow `json:"reallocations"` // bytes are the new capacities
	ChunkAllocations  Flow `json:"chunkAllocations"`
	ChunkFrees        Flow `json:"chunkFrees"`
	ChunkReturns      Flow `json:"chunkReturns"`

	Groups      []NettyGroup `json:"groups"`
	BufferSizes []SizeClass  `json:"bufferSizes"`
	ThreadPools []ThreadPool `json:"threadPools"` // busiest first
	CallSites   []CallSite   `json:"callSites"`
	LiveChunks  []LiveChunks `json:"liveChunks"`
	Findings    []Finding    `json:"findings"`
}

// A Flow is a number of events and their bytes. The per-message figures are
// nil when the number of messages is unknown.
type Flow struct {
	Count           int64    `json:"count"`
	Bytes           int64    `json:"bytes"`
	PerSecond       float64  `json:"perSecond"`
	BytesPerSecond  float64  `json:"bytesPerSecond"`
	PerMessage      *float64 `json:"perMessage,omitempty"`
	BytesPerMessage *float64 `json:"bytesPerMessage,omitempty"`
}

// A NettyGroup is the events that agree in all that they say about their
// memory. Chunk and Scope are empty for events that do not say.
type NettyGroup struct {
	Event     string `json:"event"`           // AllocateBuffer, FreeChunk, ...
	Allocator string `json:"allocator"`       // AdaptiveByteBufAllocator, ...
	Memory    string `json:"memory"`          // heap or direct
	Chunk     string `json:"chunk,omitempty"` // pooled or one-off
	Scope     string `json:"scope,omitempty"` // thread-local or shared
	Flow
}

// A SizeClass is the buffers larger than the class before and at most UpTo
// bytes. The last class has no limit, and UpTo 0.
type SizeClass struct {
	Label string `json:"label"`
	UpTo  int64  `json:"upTo,omitempty"`
	Flow
}

// A ThreadPool is the threads whose names differ only in their last numbers.
type ThreadPool struct {
	Name    string `json:"name"`
	Threads int    `json:"threads"`
	Buffers Flow   `json:"bufferAllocations"`
	Chunks  Flow   `json:"chunkAllocations"`

	BufferFrees Flow `json:"bufferFrees"`
	ChunkFrees  Flow `json:"chunkFrees"`
}

// Of gives the pool's events of one kind, such as FreeChunk. Reallocations and returns are not counted by pool.
func (p ThreadPool) Of(event string) Flow {
	return map[string]Flow{"AllocateBuffer": p.Buffers, "AllocateChunk": p.Chunks, "FreeBuffer": p.BufferFrees, "FreeChunk": p.ChunkFrees}[event]
}

// LiveChunks is chunk bytes allocated minus freed since the recording began,
// for one allocator and kind of memory. Chunks from before are not in it, so
// freeing them can take it below zero.
type LiveChunks struct {
	Allocator string      `json:"allocator"`
	Memory    string      `json:"memory"`
	PeakBytes int64       `json:"peakBytes"` // the highest point
	EndBytes  int64       `json:"endBytes"`
	Points    []LivePoint `json:"points"` // the same times in every series
}

// A LivePoint counts all events before Time.
type LivePoint struct {
	Time  time.Time `json:"time"`
	Bytes int64     `json:"bytes"`
}

// A Finding is something that stands out, in words.
type Finding struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

// SummarizeNetty reads a recording's io.netty events.
func SummarizeNetty(ctx context.Context, path string, options NettyOptions) (*Netty, error) {
	file, err := jfrfile.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	window := extentOf(file).within(options.From, options.To)
	totals := newNettyTotals(newTimeline(window, options))
	err = file.Each(ctx, func(c *jfrfile.Chunk) func() error {
		scan := scanNetty(ctx, c, totals.timeline)
		return func() error { totals.merge(scan); return nil }
	})
	if err != nil {
		return nil, err
	}
	window.Warnings = append(file.Warnings(), totals.facts.warnings()...)
	n := totals.summary(window, options.Messages)
	n.Findings = totals.findings(n)
	return n, nil
}

// A timeline divides a window into steps.
type timeline struct {
	from, to    int64 // which events count; may be open
	start, step int64
	steps       int64
}

func newTimeline(window Extent, options NettyOptions) timeline {
	length := int64(window.End.Sub(window.Start))
	t := timeline{start: window.Start.UnixNano(), step: max(int64(options.Step), length/100_000+1)}
	t.from, t.to = jfrfile.Bounds(options.From, options.To)
	if options.Step <= 0 {
		for t.step = int64(time.Millisecond); length/t.step >= 600; {
			t.step *= 10
		}
	}
	t.steps = max(1, (length+t.step-1)/t.step)
	return t
}

// index is the step that a time falls in, and -1 before the window.
func (t timeline) index(nanos int64) int64 {
	if nanos < t.from {
		return -1
	}
	return min(max(nanos-t.start, 0)/t.step, t.steps-1)
}
