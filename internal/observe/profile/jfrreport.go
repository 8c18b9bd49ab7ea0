package profile

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/format/jfc"
	"github.com/perfrun/perfrun/internal/format/recording"
	"github.com/perfrun/perfrun/internal/result"
)

// manyUnnamed is the share of samples in unnamed musl frames that is worth a warning.
const manyUnnamed = 0.05

func (j *jfrRecorder) report(ctx context.Context, window *result.Window) (analyses []analysis) {
	if j.Instance == nil {
		return nil
	}
	notes := slices.Clip(j.plan.notes)
	if helpers := j.dropHelpers(window); helpers > 0 && j.helpersToo {
		notes = append(notes, fmt.Sprintf("helper JVMs got the profiler too, through JAVA_TOOL_OPTIONS, and their recordings (%d) were dropped; set profiling.jvmOptionsEnv to a variable that only its server reads", helpers))
		j.run.Notify(j.Name + ": " + notes[len(notes)-1])
	}
	if len(j.recordings) == 0 {
		j.warn("%s left no recording: %s", j.Name, j.whyNoRecording())
		return nil
	}
	if j.log != "" {
		j.warn("%s: async-profiler said: %s", j.Name, j.log)
	}
	for i, name := range j.names() {
		a := analysis{Profile: j.describe(j.recordings[i], name, notes)}
		if err := j.analyse(ctx, &a, j.recordings[i], window); err != nil {
			j.warnAndNote(&a, "its recording could not be analysed: %v", err)
		}
		analyses = append(analyses, a)
	}
	if c := j.plan.configuration; c != nil {
		if found := c.differences(j.recordings[0].jdk, j.plan.library != nil); len(found) > 0 {
			j.warnAndNote(&analyses[0], "JFR did not record as asked: %s", joinFirst(found, "; "))
		}
		for _, silence := range c.silent(j.recordings, j.plan.profiling.JFREvents) {
			// Without load, missing events do not mean that the configuration is wrong.
			if window != nil {
				j.warnAndNote(&analyses[0], "%s", silence)
			}
		}
	}
	return analyses
}

// dropHelpers deletes the recordings of processes that were gone before the window, or
// that came and went beside a longer one: set-up steps, probes and tools.
func (j *jfrRecorder) dropHelpers(window *result.Window) int {
	all := slices.Clone(j.recordings)
	j.recordings = slices.DeleteFunc(j.recordings, func(c *capture) bool {
		early := window != nil && c.to.Before(window.From.Add(j.Offset))
		helper := slices.ContainsFunc(all, func(other *capture) bool {
			beside := other.from.Before(c.from) && other.to.After(c.to) && (window == nil || c.to.Before(window.To.Add(j.Offset)))
			return beside || early && other.to.After(c.to)
		})
		if helper {
			_ = os.Remove(c.path)
		}
		return helper
	})
	return len(all) - len(j.recordings)
}

// names tells a replica's recordings apart: NAME, then NAME.restart-1, or NAME.process-2 for one at the same time.
func (j *jfrRecorder) names() []string {
	names, restarts := []string{j.Name}, 0
	for i, c := range j.recordings[1:] {
		if c.from.Before(j.recordings[i].to) {
			names = append(names, fmt.Sprintf("%s.process-%d", j.Name, i+2))
		} else {
			restarts++
			names = append(names, fmt.Sprintf("%s.restart-%d", j.Name, restarts))
		}
	}
	return names
}

func (j *jfrRecorder) whyNoRecording() string {
	switch program := j.plan.program; {
	case j.log != "":
		return "async-profiler said: " + j.log
	case j.plan.runtime == runtimeJVM:
		return "its JVM ended at once, or the profiler's options did not reach it; set profiling.jvmOptionsEnv to a variable that its start script passes to java"
	case program.OS != "linux":
		return "native programs can be profiled on Linux only; use --engine docker"
	case program.Static:
		return program.Binary + " is linked statically, so LD_PRELOAD cannot reach it; for a Go program, set pprof to the port of its /debug/pprof endpoint"
	}
	return "it ended within 5 s, or LD_PRELOAD did not reach it, as with a static or setuid program or a script that clears the environment"
}

func (j *jfrRecorder) describe(c *capture, name string, notes []string) result.Profile {
	p := result.Profile{Name: name, Runtime: j.plan.runtime, Recorder: "JFR", Sampler: "JFR", Salvaged: c.salvaged, Notes: notes, Options: j.plan.options}
	if j.plan.runtime == runtimeJVM {
		p.JVM = j.plan.program.JavaVersion
	}
	if configuration := j.plan.configuration; configuration != nil {
		p.Configurations = configuration.names
		_, p.Configuration = j.file(configurationFile)
	}
	if j.plan.library != nil {
		p.Sampler = c.profiler["jdk.ActiveRecording#engine"]
	}
	if version := c.profiler["jdk.ActiveRecording#version"]; version != "" {
		if p.Recorder = "async-profiler " + version; p.Configuration != "" {
			p.Recorder += " with JFR"
		}
	}
	return p
}

func (j *jfrRecorder) analyse(ctx context.Context, a *analysis, c *capture, window *result.Window) error {
	whole, wholeName := j.file(a.Name + ".jfr")
	if err := os.Rename(c.path, whole); err != nil {
		return err
	}
	a.Recording = wholeName
	if len(c.damage) > 0 {
		j.warnAndNote(a, "its recording is damaged: %s", joinFirst(c.damage, "; "))
	}
	if c.salvaged && len(c.profiler) == 0 && j.plan.library != nil {
		j.warnAndNote(a, "the JVM ended without finishing its recording, so the JDK's events were salvaged from its JFR repository; async-profiler's samples are lost, unless jfrConfigurations is []")
	} else if c.salvaged {
		j.warnAndNote(a, "the JVM ended without finishing its recording, which was salvaged but for its last seconds")
	}
	if window == nil {
		a.Notes = append(a.Notes, "nothing was measured, so there is only the whole recording")
		return nil
	}
	from, to := window.From.Add(j.Offset), window.To.Add(j.Offset)
	if !c.from.Before(to) || !c.to.After(from) {
		j.warnAndNote(a, "its recording, from %s to %s, lies outside the measured window", c.from.UTC().Format(time.TimeOnly), c.to.UTC().Format(time.TimeOnly))
		return nil
	}
	measurement, measurementName := j.file(a.Name + ".measurement.jfr")
	cut, err := recording.Cut(ctx, whole, measurement, recording.At(from), recording.At(to))
	if err != nil {
		return err
	}
	a.Measurement, a.From, a.To = measurementName, cut.Start.Add(-j.Offset), cut.End.Add(-j.Offset)
	a.byThread = viewsByThread(ctx, measurement)
	if err := j.addViews(ctx, a, c, measurement); err != nil {
		return err
	}
	if err := j.addOffCPU(ctx, a, whole, from, to); err != nil {
		return err
	}
	if err := j.addSummary(ctx, a, c, measurement); err != nil {
		return err
	}
	if err := j.addStalls(ctx, a, measurement); err != nil {
		return err
	}
	return j.addNetty(ctx, a, c, whole, window)
}

// sampledAllocations reports whether the recording would hold a sample, had the JVM allocated enough.
func (j *jfrRecorder) sampledAllocations(c *capture) bool {
	if j.plan.runtime != runtimeJVM || c.salvaged || len(c.damage) > 0 {
		return false
	}
	if j.plan.library != nil {
		return hasOption(j.plan.options, "alloc") && len(c.profiler) > 0 && j.log == ""
	}
	return c.jdk["jdk.ObjectAllocationSample#enabled"] == "true"
}

func (j *jfrRecorder) addViews(ctx context.Context, a *analysis, c *capture, measurement string) error {
	profiles, _, err := recording.Profiles(ctx, measurement, recording.ProfileOptions{})
	if err != nil {
		return err
	}
	for _, view := range recording.Views() {
		if p := profiles[view]; p != nil {
			if interval := c.interval(view); interval > 0 {
				p.PeriodType.Unit, p.Period = "nanoseconds", int64(interval)
			}
			if err := j.addView(a, string(view), p); err != nil {
				return err
			}
		}
	}
	if a.view("alloc") != nil || j.sampledAllocations(c) {
		a.allocated = a.sampledAllocation()
	}
	event := c.profiler["jdk.ActiveRecording#event"]
	switch sampling := event != "" || j.plan.library == nil; {
	case c.salvaged && len(c.profiler) == 0 && j.plan.library != nil:
	case sampling && a.view("cpu") == nil && a.view("wall") == nil, len(a.Views) == 0:
		j.warnAndNote(a, "its profile has no samples in the measured window: %s", j.whyNoSamples(c))
	case j.plan.profiling.PerfEvents && a.Sampler != "perf_events":
		j.warnAndNote(a, "perf events were asked for, but it was sampled with %s; set event=cpu or a counter such as event=cycles in asyncProfilerOptions", cmp.Or(a.Sampler, "none"))
	}
	return nil
}

func (j *jfrRecorder) whyNoSamples(c *capture) string {
	switch {
	case j.log != "":
		return "async-profiler said: " + j.log
	case hasOption(j.plan.options, "include") || hasOption(j.plan.options, "begin") || hasOption(j.plan.options, "filter"):
		return "asyncProfilerOptions probably filters them all out"
	case j.plan.library == nil && c.jdk["jdk.ExecutionSample#enabled"] != "true":
		return "jdk.ExecutionSample is off; add profile to jfrConfigurations"
	}
	return "it was probably idle, or the window is too short for the sampling interval; raise the rate or the duration"
}

// sawGC is false if a recording without pauses may just have missed them. A concurrent
// cycle can outlast it, and then shows only where every safepoint is recorded.
func sawGC(gc recording.GC, settings jfc.Settings) bool {
	everySafepoint := settings["jdk.ExecuteVMOperation#enabled"] == "true" && strings.TrimRight(settings["jdk.ExecuteVMOperation#threshold"], " nmus") == "0"
	return gc.Count > 0 || settings["jdk.GCPhasePause#enabled"] == "true" && (!gc.Concurrent || everySafepoint)
}

func (j *jfrRecorder) addSummary(ctx context.Context, a *analysis, c *capture, measurement string) error {
	summary, err := recording.Summarize(ctx, measurement)
	if err != nil {
		return err
	}
	a.sawGC = sawGC(summary.GC, c.jdk)
	for _, pause := range summary.GC.Pauses {
		a.GCPauses = append(a.GCPauses, result.Pause{At: pause.Start.Add(-j.Offset), Seconds: pause.Seconds})
	}
	if summary.Samples == 0 {
		return nil
	}
	a.Unnamed = &result.Unnamed{Share: summary.UnnamedNative.Share, Libraries: map[string]float64{}}
	for _, library := range summary.UnnamedNative.Libraries {
		a.Unnamed.Libraries[library.Library] = library.Share
		if strings.Contains(library.Library, "ld-musl") && library.Share >= manyUnnamed && (!j.plan.program.BareMusl || j.plan.image != "") {
			j.warnAndNote(a, "%.0f%% of its samples have a frame in musl without a name; its musl-dbg may be of another version than its musl", 100*library.Share)
		}
	}
	return nil
}
