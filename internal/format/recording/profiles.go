package recording

import (
	"context"
	"fmt"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/format/jfrfile"
)

// A View is one way of weighing stacks.
type View string

// The views.
const (
	CPU       View = "cpu"
	Wall      View = "wall"
	Alloc     View = "alloc"
	Lock      View = "lock"
	NativeMem View = "nativemem"

	NettyChunks View = "netty-chunks"
	OffCPU      View = "offcpu"
)

// Views lists all views.
func Views() []View { return []View{CPU, Wall, Alloc, Lock, OffCPU, NativeMem, NettyChunks} }

// A tier is one way to fill a view. A view takes the first tier that has
// samples: adding up two samplers would count the same time twice.
type tier struct {
	needs, takes source
	note         string
	standIn      bool // used only when the view is asked for by name
}

const allWall = fromRunning | fromNativeCall | fromSleeping | fromWallRunning

var views = map[View]struct {
	valueType, unit string // beside the count of samples
	tiers           []tier
	remedy          string
}{
	CPU: {tiers: []tier{
		{needs: fromCPUEngine}, {needs: fromCPUTime}, {needs: fromRunning},
		{needs: fromWallRunning, note: "no CPU sampler ran; these are the wall-clock samples of running threads"},
	}, remedy: "record with async-profiler's event=cpu or the JDK's jdk.ExecutionSample, while the program is busy"},
	Wall: {tiers: []tier{
		{needs: fromSleeping | fromWallRunning, takes: allWall},
		{needs: allWall, standIn: true, note: "no sample is of a waiting thread; to see waiting, record with async-profiler's wall option"},
	}, remedy: "record with async-profiler's wall option"},
	Alloc: {"alloc_space", "bytes", []tier{{needs: fromTLAB}, {needs: fromAllocationSample}},
		"record with async-profiler's alloc option or the JDK's jdk.ObjectAllocationSample"},
	Lock: {"delay", "nanoseconds", []tier{{needs: fromLock}},
		"no thread waited longer than the threshold, or async-profiler's lock option and the JDK's jdk.JavaMonitorEnter were off"},
	NativeMem: {"malloc_space", "bytes", []tier{{needs: fromMalloc}}, "record with async-profiler's nativemem option"},
	OffCPU: {"delay", "nanoseconds", nil, // ReadOffCPU fills it
		"record with async-profiler's wall option, or with the JDK's jdk.ThreadPark and jdk.JavaMonitorEnter and a threshold that the waits exceed"},
	NettyChunks: {"chunk_space", "bytes", []tier{{needs: fromNettyChunk}},
		"Netty allocated no chunk in this time, as with a warm pool, or io.netty.AllocateChunk was not recorded with stackTrace on, which needs Netty 4.2.4 or later"},
}

// Remedy says what to do about a recording with no samples for this view.
func (v View) Remedy() string { return views[v].remedy }

func (v View) sources() (all source) {
	for _, t := range views[v].tiers {
		all |= t.needs | t.takes
	}
	return all
}

func (v View) pick(present source) (tier, bool) {
	for _, t := range views[v].tiers {
		if t.needs&present != 0 {
			t.takes |= t.needs
			return t, true
		}
	}
	return tier{}, false
}

// ProfileOptions choose what Profiles reads.
type ProfileOptions struct {
	Views    []View   // none means all that the recording has, but for offcpu, which takes a pass of its own
	ByThread bool     // adds each thread's name as the root frame
	Idle     []string // rules for offcpu, to put before the shipped ones
}

// Profiles reads several views in one pass. A view with no samples is absent
// from the result. Each profile counts "samples"; all but cpu and wall
// have a second, default value in bytes or nanoseconds. Notes on their accuracy are in Comments.
func Profiles(ctx context.Context, path string, options ProfileOptions) (profiles map[View]*profile.Profile, warnings []string, err error) {
	if slices.Equal(options.Views, []View{OffCPU}) {
		view, warnings, err := ReadOffCPU(ctx, path, OffCPUOptions{Idle: options.Idle, ByThread: options.ByThread})
		if view == nil {
			return nil, warnings, err
		}
		return map[View]*profile.Profile{OffCPU: view.Profile}, warnings, nil
	}
	asked := options.Views
	if len(asked) == 0 {
		asked = slices.DeleteFunc(Views(), func(v View) bool { return v == OffCPU })
	}
	var wanted source
	for _, view := range asked {
		if view.sources() == 0 {
			return nil, nil, fmt.Errorf("view %q is unknown, or must be read alone", view)
		}
		wanted |= view.sources()
	}
	file, err := jfrfile.Open(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	table := newStackTable()
	err = file.Each(ctx, func(c *jfrfile.Chunk) func() error {
		samples := newChunkSamples(c, wanted, options.ByThread)
		for e := c.Events(ctx); e.Next(); {
			samples.take(e)
		}
		named := table.resolve(samples)
		return func() error { table.add(named); return nil }
	})
	if err != nil {
		return nil, nil, err
	}
	if table.largerThan(maxFrames) {
		return nil, nil, jfrfile.Invalidf("the distinct stacks of %s have more than %d frames; cut it to a shorter window", path, maxFrames)
	}
	extent := extentOf(file)
	profiles = map[View]*profile.Profile{}
	for _, view := range asked {
		if t, ok := view.pick(table.present); ok && (!t.standIn || slices.Contains(options.Views, view)) {
			if both := fromTLAB | fromAllocationSample; view == Alloc && table.present&both == both {
				t.note = "jdk.ObjectAllocationSample events are left out: the TLAB events count the same bytes"
			}
			profiles[view] = table.profile(view, t, extent)
		}
	}
	return profiles, extent.Warnings, nil
}

// maxFrames keeps a profile near 1 GiB: threads and classes repeat each stack.
const maxFrames = 1 << 27

func (t *stackTable) largerThan(frames int) bool {
	depths := make([]int, len(t.stacks))
	var ids []uint32
	for _, e := range t.samples.entries {
		if depths[e.stack] == 0 {
			ids = t.appendFrames(ids[:0], e.stack)
			depths[e.stack] = len(ids)
		}
		frames -= depths[e.stack]
	}
	return frames < 0
}

func (t *stackTable) profile(view View, chosen tier, extent Extent) *profile.Profile {
	p := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}},
		PeriodType: &profile.ValueType{Type: string(view), Unit: "count"}, Period: 1,
		TimeNanos: extent.Start.UnixNano(), DurationNanos: int64(extent.End.Sub(extent.Start)),
		// Says that all is named, so that pprof does not look for a binary.
		Mapping: []*profile.Mapping{{ID: 1, HasFunctions: true}},
	}
	if v := views[view]; v.valueType != "" {
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: v.valueType, Unit: v.unit})
	}
	p.DefaultSampleType = p.SampleType[len(p.SampleType)-1].Type
	if chosen.note != "" {
		p.Comments = []string{chosen.note}
	}
	locations := make([]*profile.Location, len(t.frames))
	var ids []uint32
	for _, e := range t.samples.entries {
		if e.source&chosen.takes == 0 {
			continue
		}
		if ids = ids[:0]; e.class != noFrame {
			ids = append(ids, uint32(e.class))
		}
		if ids = t.appendFrames(ids, e.stack); e.thread != noFrame {
			ids = append(ids, uint32(e.thread))
		}
		sample := &profile.Sample{Location: make([]*profile.Location, len(ids)), Value: []int64{e.samples, e.value}[:len(p.SampleType)]}
		for i, id := range ids {
			if locations[id] == nil {
				locations[id] = addLocation(p, t.frames[id])
			}
			sample.Location[i] = locations[id]
		}
		p.Sample = append(p.Sample, sample)
	}
	if view == NettyChunks {
		endInCallSites(p)
	}
	return p
}

func addLocation(p *profile.Profile, f frame) *profile.Location {
	id := uint64(len(p.Location) + 1)
	function := &profile.Function{ID: id, Name: f.name, Filename: f.library}
	location := &profile.Location{ID: id, Mapping: p.Mapping[0], Line: []profile.Line{{Function: function}}}
	p.Function, p.Location = append(p.Function, function), append(p.Location, location)
	return location
}
