package goprof

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"
	"unsafe"

	"github.com/google/pprof/profile"
)

const samplesPerSecond = 100

// readProfile gives the runtime's CPU samples, whose time stamps runtime/pprof drops. The runtime keeps this
// function for outside callers (go.dev/issue/67401). A new pprof profile each second would need no such link,
// but allocates megabytes each time, which would show in the process's allocation figures and GC pauses.
//
//go:linkname readProfile runtime/pprof.readProfile
func readProfile() (data []uint64, tags []unsafe.Pointer, eof bool)

// cpuProfile takes the samples of runtime/pprof's CPU profile, and keeps their times.
type cpuProfile struct {
	started time.Time
	reader  sync.WaitGroup

	zero    uint64 // the runtime's clock at the start
	indexes map[string]int
	stacks  [][]uintptr
	times   [][]int32 // by stack
	key     []byte
}

// firstWrite is a writer that tells when it is first used.
type firstWrite struct {
	once sync.Once
	done chan struct{}
}

func (w *firstWrite) Write(b []byte) (int, error) {
	w.once.Do(func() { close(w.done) })
	return len(b), nil
}

func startCPUProfile() (*cpuProfile, error) {
	// The samples can have only one reader. A pprof profile that is begun keeps all others out
	// until it is stopped, and its own reader leaves, writing it, once sampling is off.
	finished := &firstWrite{done: make(chan struct{})}
	if err := pprof.StartCPUProfile(finished); err != nil {
		return nil, err
	}
	runtime.SetCPUProfileRate(0)
	<-finished.done
	c := &cpuProfile{indexes: map[string]int{}, started: time.Now()}
	runtime.SetCPUProfileRate(samplesPerSecond)
	c.reader.Go(c.read)
	return c, nil
}

// read takes records of a length, a time, a count and a stack. The first has only the rate.
func (c *cpuProfile) read() {
	const header = 3
	for {
		data, _, eof := readProfile()
		if len(data) == 0 && !eof {
			time.Sleep(100 * time.Millisecond) // on macOS it does not block
		}
		for ; len(data) >= header && data[0] >= header && data[0] <= uint64(len(data)); data = data[data[0]:] {
			switch at, count, stack := data[1], data[2], data[header:data[0]]; {
			case c.zero == 0:
				c.zero = at
			case count == 0 && len(stack) == 1: // so many did not fit into the runtime's buffer
				c.add(at, stack[0], nil)
			default:
				c.add(at, count, stack)
			}
		}
		if eof {
			return
		}
	}
}

func (c *cpuProfile) add(at, count uint64, stack []uint64) {
	c.key = c.key[:0]
	for _, pc := range stack {
		c.key = binary.LittleEndian.AppendUint64(c.key, pc)
	}
	i, ok := c.indexes[string(c.key)]
	if !ok {
		pcs := make([]uintptr, len(stack))
		for n, pc := range stack {
			pcs[n] = uintptr(pc)
		}
		i, c.stacks, c.times = len(c.stacks), append(c.stacks, pcs), append(c.times, nil)
		c.indexes[string(c.key)] = i
	}
	for range count {
		c.times[i] = append(c.times[i], int32(time.Duration(max(at, c.zero)-c.zero).Milliseconds()))
	}
}

// stop gives the profile in pprof's format, and its Recording.Times.
func (c *cpuProfile) stop() ([]byte, [][]int32) {
	runtime.SetCPUProfileRate(0)
	c.reader.Wait()
	pprof.StopCPUProfile()
	cpu := &profile.ValueType{Type: "cpu", Unit: "nanoseconds"}
	p := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, cpu}, PeriodType: cpu, Period: int64(time.Second / samplesPerSecond),
		TimeNanos: c.started.UnixNano(), DurationNanos: int64(time.Since(c.started)),
		Mapping: []*profile.Mapping{{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true}},
	}
	table := locations{profile: p, byLine: map[profile.Line]*profile.Location{}, functions: map[string]*profile.Function{}}
	for i, stack := range c.stacks {
		count := int64(len(c.times[i]))
		p.Sample = append(p.Sample, &profile.Sample{Location: table.of(stack), Value: []int64{count, count * p.Period}})
	}
	var out bytes.Buffer
	_ = p.Write(&out) // a Buffer does not fail
	return out.Bytes(), c.times
}

// locations adds each function and line to a profile once.
type locations struct {
	profile   *profile.Profile
	byLine    map[profile.Line]*profile.Location
	functions map[string]*profile.Function
}

func (l *locations) of(stack []uintptr) (all []*profile.Location) {
	if len(stack) == 0 {
		return append(all, l.at(runtime.Frame{Function: "runtime/pprof.lostProfileEvent"}))
	}
	for frames, more := runtime.CallersFrames(stack), true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); frame.Function != "runtime.goexit" || len(all) == 0 {
			all = append(all, l.at(frame))
		}
	}
	return all
}

func (l *locations) at(frame runtime.Frame) *profile.Location {
	p := l.profile
	if l.functions[frame.Function] == nil {
		function := &profile.Function{ID: uint64(len(p.Function) + 1), Name: frame.Function, SystemName: frame.Function, Filename: frame.File}
		l.functions[frame.Function], p.Function = function, append(p.Function, function)
	}
	line := profile.Line{Function: l.functions[frame.Function], Line: int64(frame.Line)}
	if l.byLine[line] == nil {
		location := &profile.Location{ID: uint64(len(p.Location) + 1), Mapping: p.Mapping[0], Line: []profile.Line{line}}
		l.byLine[line], p.Location = location, append(p.Location, location)
	}
	return l.byLine[line]
}
