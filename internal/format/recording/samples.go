package recording

import (
	"math/bits"

	"github.com/perfrun/perfrun/internal/format/jfrfile"
)

// A source is a kind of sample; a set of them is their sum.
type source uint32

const (
	fromCPUEngine   source = 1 << iota // async-profiler's CPU engines
	fromCPUTime                        // the CPU-time sampler of JDK 25
	fromRunning                        // the JDK's sampler, and old async-profiler
	fromNativeCall                     // the JDK's samples of threads in native methods
	fromSleeping                       // wall-clock samples of waiting threads
	fromWallRunning                    // wall-clock samples of running threads
	fromTLAB
	fromAllocationSample
	fromLock
	fromMalloc
	fromNettyChunk
	sources = iota

	fromAnySampler = fromCPUEngine | fromCPUTime | fromRunning | fromNativeCall | fromSleeping | fromWallRunning
)

// A sampleEvent says which fields of an event type make a sample.
type sampleEvent struct {
	sources                source // all that it can turn out to be
	awake                  source
	class, value, weighted string
}

var sampleEvents = map[string]sampleEvent{
	"jdk.ExecutionSample":             {sources: fromCPUEngine | fromRunning | fromSleeping, awake: fromRunning},
	"profiler.WallClockSample":        {sources: fromWallRunning | fromSleeping, awake: fromWallRunning, weighted: "samples"},
	"jdk.NativeMethodSample":          {sources: fromNativeCall},
	"jdk.CPUTimeSample":               {sources: fromCPUTime},
	"jdk.ObjectAllocationInNewTLAB":   {sources: fromTLAB, class: "objectClass", value: "tlabSize"},
	"jdk.ObjectAllocationOutsideTLAB": {sources: fromTLAB, class: "objectClass", value: "allocationSize"},
	"jdk.ObjectAllocationSample":      {sources: fromAllocationSample, class: "objectClass", value: "weight"},
	"jdk.JavaMonitorEnter":            {sources: fromLock, class: "monitorClass", value: "duration"},
	"jdk.ThreadPark":                  {sources: fromLock, class: "parkedClass", value: "duration"},
	"profiler.Malloc":                 {sources: fromMalloc, value: "size"},
}

func sampleEventOf(t *jfrfile.Type) sampleEvent {
	if kind, ok := nettyKindOf(t.Name); ok && kind == allocateChunk {
		return sampleEvent{sources: fromNettyChunk, value: nettyEvents[kind].size}
	}
	return sampleEvents[t.ModernName()]
}

// The places in a Row of a sample's fields.
const (
	colStack = iota
	colThread
	colClass
	colValue
	colState
	colWeight
	colObjectSize
)

// A sampleReader reads the samples of one event type in one chunk.
type sampleReader struct {
	sampleEvent
	plan                        *jfrfile.Plan
	stackField, thread, classOf *jfrfile.Field
	// The pool keys of two thread states, or -1.
	defaultState, sleepingState int64
}

// fewStacks is as many as a tally holds in the processor's cache.
const fewStacks = 4096

// chunkSamples adds up the wanted samples of one chunk, still by pool key.
type chunkSamples struct {
	chunk   *jfrfile.Chunk
	wanted  source
	readers []*sampleReader // by type index
	tally   tally
	row     jfrfile.Row

	// Once the tally is large, plain samples whose stack has a small key go to
	// the lane of their source.
	lanes     [sources]lane
	laneLimit int64
}

func newChunkSamples(c *jfrfile.Chunk, wanted source, byThread bool) *chunkSamples {
	s := &chunkSamples{chunk: c, wanted: wanted, readers: make([]*sampleReader, len(c.Types()))}
	s.laneLimit = min(c.Size()/8, 1<<20)
	for i, t := range c.Types() {
		if event := sampleEventOf(t); event.sources&wanted != 0 {
			s.readers[i] = newSampleReader(c, t, event, byThread)
		}
	}
	return s
}

func newSampleReader(c *jfrfile.Chunk, t *jfrfile.Type, event sampleEvent, byThread bool) *sampleReader {
	thread := ""
	if byThread {
		if thread = "sampledThread"; t.Field(thread) == nil {
			thread = "eventThread"
		}
	}
	r := &sampleReader{
		sampleEvent: event, defaultState: -1, sleepingState: -1,
		plan:       t.Plan("stackTrace", thread, event.class, event.value, "state", event.weighted, "allocationSize"),
		stackField: t.Field("stackTrace"), thread: t.Field(thread), classOf: t.Field(event.class),
	}
	c.Constants(t.Field("state"), func(key uint64, state jfrfile.Value) {
		switch state.Text() {
		case "STATE_DEFAULT":
			r.defaultState = int64(key)
		case "STATE_SLEEPING":
			r.sleepingState = int64(key)
		}
	})
	return r
}

// take counts the current event if it is a wanted sample.
func (s *chunkSamples) take(e *jfrfile.Events) {
	r, row := s.readers[e.Type.Index], &s.row
	if r == nil || !e.Read(r.plan, row) {
		return
	}
	from, a := r.sources, amount{1, row[colValue]}
	switch {
	case r.awake == 0:
		if a.value == 0 { // async-profiler may give no TLAB size
			a.value = row[colObjectSize]
		}
	case row[colState] == r.sleepingState:
		from = fromSleeping
	case row[colState] == r.defaultState && r.sources&fromCPUEngine != 0:
		from = fromCPUEngine
	default:
		from = r.awake
	}
	if r.weighted != "" {
		a.samples = row[colWeight]
	}
	switch stack := row[colStack]; {
	case from&s.wanted == 0:
	case len(s.tally.entries) >= fewStacks && r.thread == nil && a == amount{samples: 1} && r.value == "" && stack >= 0 && stack < s.laneLimit:
		s.lanes[bits.TrailingZeros32(uint32(from))].add(int32(stack), int32(e.Type.Index))
	default:
		s.tally.add(sampleKey{stack, row[colThread], row[colClass], from, int32(e.Type.Index)}, a)
	}
}
