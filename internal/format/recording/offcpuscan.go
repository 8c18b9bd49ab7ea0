package recording

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/perfrun/perfrun/internal/format/jfrfile"
	"github.com/perfrun/perfrun/internal/format/recording/offcpu"
	"github.com/perfrun/perfrun/internal/result"
)

// An offCPUEvent is a kind of event that shows a thread off the CPU.
type offCPUEvent uint8

const (
	wallSample offCPUEvent = iota + 1
	parkEvent
	enterEvent
	notifyEvent
	sleepEvent
	fileEvent
	socketEvent
	offCPUEventKinds
)

var offCPUEvents = map[string]offCPUEvent{
	"profiler.WallClockSample": wallSample, "jdk.ExecutionSample": wallSample,
	"jdk.ThreadPark": parkEvent, "jdk.JavaMonitorEnter": enterEvent, "jdk.JavaMonitorWait": notifyEvent, "jdk.ThreadSleep": sleepEvent,
	"jdk.FileRead": fileEvent, "jdk.FileWrite": fileEvent, "jdk.FileForce": fileEvent,
	"jdk.SocketRead": socketEvent, "jdk.SocketWrite": socketEvent,
}

// eventReasons lacks the kinds whose reason only the stack tells.
var eventReasons = [offCPUEventKinds]result.WaitReason{
	enterEvent: result.WaitLock, notifyEvent: result.WaitThread, sleepEvent: result.WaitSleep, fileEvent: result.WaitDisk, socketEvent: result.WaitNetwork,
}

// defaultWallInterval is async-profiler's.
const defaultWallInterval = 50 * time.Millisecond

// A span is the part of one event that lies in the window, in Unix nanoseconds.
type span struct {
	from, to      int64
	stack, thread uint32
	event         offCPUEvent
}

type threadIdentity struct {
	name string
	id   int64
}

// offCPUScan collects the waits of a window. It reads chunks in order, as the first gives the samples' interval.
type offCPUScan struct {
	from, to int64
	table    *stackTable
	stacks   map[int64]offcpu.Stack

	threads   []threadIdentity
	threadIDs map[threadIdentity]uint32

	settings map[string]int64 // async-profiler's intervals
	sampled  tally            // with the kind of event in place of a class
	spans    []span
}

func newOffCPUScan(window Extent) *offCPUScan {
	return &offCPUScan{
		from: window.Start.UnixNano(), to: window.End.UnixNano(), table: newStackTable(),
		stacks: map[int64]offcpu.Stack{}, threadIDs: map[threadIdentity]uint32{}, settings: map[string]int64{},
	}
}

// The places in a Row of a wait's fields.
const (
	offStart = iota
	offDuration
	offStack
	offThread
	offState
	offSamples
	offTimeSpan
)

type offCPUReader struct {
	event         offCPUEvent
	plan          *jfrfile.Plan
	stack, thread *jfrfile.Field
	sleeping      int64 // the pool key of that thread state, or -1
	onlyWall      bool  // its samples are never those of the CPU sampler
}

func newOffCPUReader(c *jfrfile.Chunk, t *jfrfile.Type, event offCPUEvent) *offCPUReader {
	thread := "eventThread"
	if event == wallSample {
		thread = "sampledThread"
	}
	r := &offCPUReader{
		event: event, stack: t.Field("stackTrace"), thread: t.Field(thread), sleeping: -1, onlyWall: t.Name == "profiler.WallClockSample",
		plan: t.Plan("startTime", "duration", "stackTrace", thread, "state", "samples", "timeSpan"),
	}
	c.Constants(t.Field("state"), func(key uint64, state jfrfile.Value) {
		if state.Text() == "STATE_SLEEPING" {
			r.sleeping = int64(key)
		}
	})
	return r
}

func (s *offCPUScan) read(ctx context.Context, c *jfrfile.Chunk) {
	ofProfiler := isProfilerChunk(c)
	readers := make([]*offCPUReader, len(c.Types()))
	for i, t := range c.Types() {
		if event := offCPUEvents[t.ModernName()]; event > wallSample || event == wallSample && ofProfiler {
			readers[i] = newOffCPUReader(c, t, event)
		}
	}
	names := resolver{table: s.table, chunk: c}
	stacks, threads := map[int64]int64{}, map[int64]uint32{}
	var row jfrfile.Row
	for e := c.Events(ctx); e.Next(); {
		r := readers[e.Type.Index]
		if r == nil && ofProfiler && e.Type.Name == "jdk.ActiveSetting" {
			s.takeSetting(e.Value())
		}
		if r == nil || !e.Read(r.plan, &row) {
			continue
		}
		running := r.event == wallSample && row[offState] != r.sleeping
		if running && !r.onlyWall {
			continue
		}
		start, length := c.Nanos(row[offStart]), c.Timespan(row[offDuration])
		samples, interval := max(1, row[offSamples]), s.interval()
		if r.event == wallSample {
			// One event stands for a row of samples of a thread that did not run. Newer versions say how long that took.
			length = cmp.Or(c.Timespan(row[offTimeSpan]), (samples-1)*interval) + interval
		}
		from, to := max(start, s.from), min(start+length, s.to)
		if to <= from {
			continue
		}
		stack, ok := stacks[row[offStack]]
		if !ok {
			stack = noFrame
			if id, ok := names.stack(r.stack, uint64(row[offStack])); ok {
				stack = int64(id)
			}
			stacks[row[offStack]] = stack
		}
		thread, ok := threads[row[offThread]]
		if !ok {
			thread = s.threadID(c.Constant(r.thread, uint64(row[offThread])))
			threads[row[offThread]] = thread
		}
		switch inside := float64(samples) * float64(to-from) / float64(length); {
		case stack == noFrame:
		case running && !s.stack(stack).Syncs: // a sync takes the signal only as it returns, and so seems to run
		case r.event == wallSample:
			s.sampled.add(sampleKey{stack: stack, thread: int64(thread), class: int64(wallSample)}, amount{max(1, int64(inside+0.5)), int64(inside*float64(interval) + 0.5)})
		default:
			s.spans = append(s.spans, span{from, to, uint32(stack), thread, r.event})
		}
	}
}

func (s *offCPUScan) takeSetting(setting jfrfile.Value) {
	switch name, value := setting.Get("name").Text(), setting.Get("value").Text(); {
	case name == "wall", name == "interval":
		s.settings[name], _ = strconv.ParseInt(value, 10, 64) // 0 is the default
	case name == "event" && value == "wall":
		s.settings["event=wall"] = 1
	}
}

// interval is the time that a wall-clock sample stands for.
func (s *offCPUScan) interval() int64 {
	return cmp.Or(max(0, s.settings["wall"]), max(0, s.settings["interval"])*s.settings["event=wall"], int64(defaultWallInterval))
}

// threadID is the same in the chunks of both writers. A virtual thread has no id in the kernel.
func (s *offCPUScan) threadID(thread jfrfile.Value) uint32 {
	identity := threadIdentity{threadName(thread), cmp.Or(thread.Get("osThreadId").Int(), -thread.Get("javaThreadId").Int())}
	id, ok := s.threadIDs[identity]
	if !ok {
		id = uint32(len(s.threads))
		s.threads, s.threadIDs[identity] = append(s.threads, identity), id
	}
	return id
}
