package result

// Netty summarises a recording's allocator events; File has all of it.
type Netty struct {
	File     string        `json:"file"`
	Figures  []NettyFigure `json:"figures"`          // by kind of event, such as "chunk allocations"
	Groups   []NettyFigure `json:"groups,omitempty"` // allocations, by allocator and kind of memory
	Sizes    []NettyFigure `json:"bufferSizes,omitempty"`
	Threads  []NettyFigure `json:"threadPools,omitempty"` // of buffers if they were recorded, else of chunks
	Splits   []NettySplit  `json:"splits,omitempty"`
	Findings []string      `json:"findings,omitempty"`
}

// NettyFigure counts allocator events that were recorded. Without Window.Messages, the figures per message are 0.
type NettyFigure struct {
	Name            string  `json:"name"`
	Count           int64   `json:"count"`
	Bytes           int64   `json:"bytes"`
	PerSecond       float64 `json:"perSecond"`
	PerMessage      float64 `json:"perMessage"`
	BytesPerMessage float64 `json:"bytesPerMessage"`
}

// Plus adds events of the same window, and keeps f's name.
func (f NettyFigure) Plus(g NettyFigure) NettyFigure {
	return NettyFigure{f.Name, f.Count + g.Count, f.Bytes + g.Bytes, f.PerSecond + g.PerSecond, f.PerMessage + g.PerMessage, f.BytesPerMessage + g.BytesPerMessage}
}

// A NettySplit divides one of the Figures into parts that add up to it, the most bytes first.
type NettySplit struct {
	Figure string        `json:"figure"`
	By     SplitBy       `json:"by"`
	Parts  []NettyFigure `json:"parts"`
}

// OtherParts names the sum of the parts that a long split leaves out.
const OtherParts = "all others"

// SplitBy is what the parts of a split differ in.
type SplitBy string

// The ways to split.
const (
	ByAllocator  SplitBy = "allocator" // with heap or direct memory, and pooled or one-off chunks
	ByThreadPool SplitBy = "threadPool"
	ByCallSite   SplitBy = "callSite"
)

// Words is the way to split as a page says it.
func (by SplitBy) Words() string {
	switch by {
	case ByThreadPool:
		return "thread pool"
	case ByCallSite:
		return "call site"
	}
	return string(by)
}
