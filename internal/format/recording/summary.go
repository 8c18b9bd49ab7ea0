package recording

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/format/jfrfile"
)

// Summary is what a recording holds.
type Summary struct {
	Extent
	JVM    JVM              `json:"jvm,omitzero"`
	Chunks int              `json:"chunks"`
	Events map[string]int64 `json:"events"`
	// Settings are the JDK's last effective settings, by event name and setting.
	Settings map[string]map[string]string `json:"settings"`
	// ProfilerSettings are async-profiler's: version, engine, event, interval and more.
	ProfilerSettings map[string]string `json:"profilerSettings"`
	GC               GC                `json:"gc"`
	// SampleView is what the figures below are of: cpu, or wall when there is no other.
	SampleView     View          `json:"sampleView,omitempty"`
	Samples        int64         `json:"samples"`
	HottestMethods []Method      `json:"hottestMethods"`
	UnnamedNative  UnnamedNative `json:"unnamedNative"`
}

// JVM describes the recorded process. Its arguments are left out, since they
// often carry secrets.
type JVM struct {
	Name    string    `json:"name"`
	Version string    `json:"version"`
	PID     int64     `json:"pid"`
	Started time.Time `json:"started,omitzero"`
}

type setting struct {
	at    time.Time
	value string
}

// facts are the few events that a summary decodes in full.
type facts struct {
	jvm         JVM
	settings    map[[2]string]setting // by event and name; async-profiler's have no event
	pauses      []Pause
	collections []Pause
	safepoints  []Pause // of concurrent cycles
	concurrent  bool
	lostBytes   int64
}

func newFacts() *facts { return &facts{settings: map[[2]string]setting{}} }

func isFact(t *jfrfile.Type) bool {
	switch t.ModernName() {
	case "jdk.JVMInformation", "jdk.ActiveSetting", "jdk.GCPhasePause", "jdk.GarbageCollection", "jdk.GCConfiguration", "jdk.ExecuteVMOperation", "jdk.DataLoss":
		return true
	}
	return false
}

func (f *facts) take(c *jfrfile.Chunk, e *jfrfile.Events, byProfiler bool) {
	if !e.Whole() {
		return
	}
	v := e.Value()
	text := func(field string) string { return clip(v.Get(field).Text()) }
	switch start := jsonSafe(v.Get("startTime").Time()); e.Type.ModernName() {
	case "jdk.JVMInformation":
		f.jvm = JVM{text("jvmName"), text("jvmVersion"), v.Get("pid").Int(), jsonSafe(v.Get("jvmStartTime").Time())}
	case "jdk.DataLoss":
		f.lostBytes += v.Get("amount").Int()
	case "jdk.GCPhasePause":
		f.pauses = append(f.pauses, Pause{Start: start, Seconds: v.Get("duration").Duration().Seconds(), Name: text("name"), gcID: v.Get("gcId").Int()})
	case "jdk.GarbageCollection":
		f.collections = append(f.collections, Pause{start, v.Get("sumOfPauses").Duration().Seconds(), "All pauses of a collection", text("name"), text("cause"), v.Get("gcId").Int()})
	case "jdk.GCConfiguration":
		f.concurrent = concurrentCollector.MatchString(text("oldCollector"))
	case "jdk.ExecuteVMOperation":
		if name := text("operation"); cycleOperation.MatchString(name) {
			f.safepoints = append(f.safepoints, Pause{Start: start, Seconds: v.Get("duration").Duration().Seconds(), Name: name})
		}
	case "jdk.ActiveSetting":
		switch target := c.TypeByID(v.Get("id").Int()); {
		case target == nil:
		case !byProfiler:
			f.set([2]string{target.Name, text("name")}, setting{start, text("value")})
		case text("name") != "enabled": // async-profiler repeats this one for each kind of sample
			f.set([2]string{"", text("name")}, setting{start, text("value")})
		}
	}
}

// jsonSafe blanks a damaged time whose year JSON could not hold.
func jsonSafe(t time.Time) time.Time {
	if t.Year() < 1970 || t.Year() > 9999 {
		return time.Time{}
	}
	return t
}

func (f *facts) set(key [2]string, s setting) {
	if !s.at.Before(f.settings[key].at) {
		f.settings[key] = s
	}
}

func (f *facts) merge(other *facts) {
	if other.jvm.Name != "" {
		f.jvm = other.jvm
	}
	for key, s := range other.settings {
		f.set(key, s)
	}
	f.pauses, f.collections = append(f.pauses, other.pauses...), append(f.collections, other.collections...)
	f.safepoints, f.concurrent = append(f.safepoints, other.safepoints...), f.concurrent || other.concurrent
	f.lostBytes += other.lostBytes
}

func (f *facts) warnings() []string {
	if f.lostBytes == 0 {
		return nil
	}
	return []string{fmt.Sprintf("the JVM dropped %d bytes of events that it could not write in time, so counts are too low; raise memorysize in -XX:FlightRecorderOptions", f.lostBytes)}
}

// Summarize reads a whole recording once.
func Summarize(ctx context.Context, path string) (*Summary, error) {
	file, err := jfrfile.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	s := &Summary{
		Chunks: file.Chunks(), Events: map[string]int64{},
		Settings: map[string]map[string]string{}, ProfilerSettings: map[string]string{},
	}
	all, table := newFacts(), newStackTable()
	err = file.Each(ctx, func(c *jfrfile.Chunk) func() error {
		counts, found, samples := scanSummary(ctx, c)
		named := table.resolve(samples)
		return func() error {
			for i, count := range counts {
				if count > 0 {
					s.Events[c.Types()[i].Name] += count
				}
			}
			all.merge(found)
			table.add(named)
			return nil
		}
	})
	if err != nil {
		return nil, err
	}
	s.Extent, s.JVM, s.GC = extentOf(file), all.jvm, all.gc()
	s.Warnings = append(s.Warnings, all.warnings()...)
	for key, setting := range all.settings {
		switch event, name := key[0], key[1]; {
		case event == "":
			s.ProfilerSettings[name] = setting.value
		case s.Settings[event] == nil:
			s.Settings[event] = map[string]string{name: setting.value}
		default:
			s.Settings[event][name] = setting.value
		}
	}
	s.addSamples(table)
	return s, nil
}

func scanSummary(ctx context.Context, c *jfrfile.Chunk) ([]int64, *facts, *chunkSamples) {
	counts, found, samples := make([]int64, len(c.Types())), newFacts(), newChunkSamples(c, fromAnySampler, false)
	decoded, byProfiler := make([]bool, len(counts)), isProfilerChunk(c)
	for i, t := range c.Types() {
		decoded[i] = isFact(t)
	}
	for e := c.Events(ctx); e.Next(); {
		counts[e.Type.Index]++
		if decoded[e.Type.Index] {
			found.take(c, e, byProfiler)
		} else {
			samples.take(e)
		}
	}
	return counts, found, samples
}

// largestFirst lists the keys of a map by falling value, then by name.
func largestFirst(counts map[string]int64) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
}
