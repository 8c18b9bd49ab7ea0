package profile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/observe/jvm"
	"github.com/perfrun/perfrun/internal/result"
)

func (g *goRecorder) report(_ context.Context, window *result.Window) []analysis {
	if window == nil || g.Instance == nil {
		return nil
	}
	if len(g.recording.CPU) == 0 {
		g.warn("%s left no profile, which a Go program can give only while it runs and answers on its pprof endpoint: %v", g.Name, g.failure)
		return nil
	}
	a := analysis{Profile: result.Profile{Name: g.Name, Runtime: runtimeGo, Recorder: "pprof", Sampler: "the Go runtime"}}
	a.From, a.To = g.recording.From, g.recording.To
	if g.exact {
		a.From, a.To = a.From.Add(-g.Offset), a.To.Add(-g.Offset)
	}
	if beyond := window.From.Sub(a.From) + a.To.Sub(window.To); beyond > time.Second {
		a.Notes = append(a.Notes, fmt.Sprintf("a Go profile cannot be cut, so this one includes %s outside the window, when no message moved", beyond.Round(100*time.Millisecond)))
	}
	if err := errors.Join(os.MkdirAll(g.Dir, 0o755), g.addCPU(&a), g.addSampleTimes(&a), g.addCumulative(&a)); err != nil {
		g.warnAndNote(&a, "its profiles could not be analysed: %v", err)
	}
	if g.exact {
		a.allocated, a.sawGC = new(float64(g.recording.Allocated)), true
	} else if g.failure != nil {
		a.allocated = nil // of a part of the window
	}
	for _, pause := range g.recording.Pauses {
		if pause.At = pause.At.Add(-g.Offset); !pause.At.Before(window.From) && pause.At.Before(window.To) {
			a.GCPauses = append(a.GCPauses, pause)
		}
	}
	switch streamed := g.recording.Streamed; {
	case streamed.Failed > 0 && streamed.Sent > 0:
		g.warn("%s: %d of %d uploads to Pyroscope failed: %s; its whole profiles are in the run directory", g.Name, streamed.Failed, streamed.Failed+streamed.Sent, streamed.Error)
	case streamed.Failed > 0:
		g.run.Notify(fmt.Sprintf("%s could not stream to Pyroscope (%s); uploading its profiles from here", g.Name, streamed.Error))
	}
	g.addStalls(&a)
	a.streamed = g.recording.Streamed.Sent > 0
	return []analysis{a}
}

func (g *goRecorder) addCPU(a *analysis) error {
	var parts []*pprof.Profile
	for _, content := range g.recording.CPU {
		part, err := pprof.ParseData(content)
		if err != nil {
			return fmt.Errorf("the CPU profile: %w", err)
		}
		parts = append(parts, part)
	}
	merged, err := pprof.Merge(parts)
	if err != nil {
		return err
	}
	if !g.exact {
		a.Notes = append(a.Notes, fmt.Sprintf("its CPU profile was taken in %d slices, with short gaps between them and at most the last one reaching past the window", len(parts)))
	}
	if g.failure != nil {
		g.warnAndNote(a, "its CPU profile covers %s of the window, since it did not always answer: %v", time.Duration(merged.DurationNanos).Round(time.Second), g.failure)
	}
	if len(merged.Sample) == 0 {
		g.warnAndNote(a, "its CPU profile has no samples: it was probably idle, or the window is too short for 100 samples a second; raise the rate or the duration")
		return nil
	}
	a.Unnamed = unnamedShare(merged)
	return g.addView(a, "cpu", readable(merged))
}

// profilersOwn matches the allocating and waiting that taking profiles does.
var profilersOwn = regexp.MustCompile(`^(runtime|net/http)/pprof\.|/internal/agent/goprof\.|/internal/observe/pyroscope\.|/pyroscope-go`)

// readable undoes the linker's escaping of dots, as in nats%2ego.
func readable(p *pprof.Profile) *pprof.Profile {
	for _, function := range p.Function {
		function.Name = strings.ReplaceAll(function.Name, "%2e", ".")
	}
	return p
}

// unnamedShare counts the samples with a frame in C code, for which the Go runtime has no name.
func unnamedShare(p *pprof.Profile) *result.Unnamed {
	unnamed := func(l *pprof.Location) bool {
		return len(l.Line) == 0 || l.Line[0].Function.Name == "" || l.Line[0].Function.Name == "runtime._ExternalCode"
	}
	var all, without float64
	for _, sample := range p.Sample {
		if all += float64(sample.Value[0]); slices.ContainsFunc(sample.Location, unnamed) {
			without += float64(sample.Value[0])
		}
	}
	return &result.Unnamed{Share: without / max(all, 1)}
}

func (g *goRecorder) addCumulative(a *analysis) error {
	for _, view := range []struct{ name, switchedOnBy string }{
		{"alloc", "MemProfileRate"}, {"mutex", "SetMutexProfileFraction"}, {"block", "SetBlockProfileRate"},
	} {
		before, errBefore := pprof.ParseData(g.recording.Before[view.name])
		after, errAfter := pprof.ParseData(g.recording.After[view.name])
		if errBefore != nil || errAfter != nil {
			g.warnAndNote(a, "it has no %s profile, since its pprof endpoint gave none at the window's start or end", view.name)
			continue
		}
		if len(after.Sample) == 0 && !jvm.IsPerfrun(g.Target) {
			g.warnAndNote(a, "its %s profile is empty, probably because the program does not use runtime.%s", view.name, view.switchedOnBy)
			continue
		}
		p, restarted, err := growth(before, after)
		if err != nil {
			return err
		}
		if restarted {
			a.Notes = append(a.Notes, fmt.Sprintf("it restarted, so its %s profile covers only the time since then", view.name))
			g.failure = errors.New("it restarted")
		}
		p.TimeNanos, p.DurationNanos = a.From.UnixNano(), int64(a.To.Sub(a.From))
		p.FilterSamplesByName(nil, profilersOwn, nil, nil)
		if err := g.addView(a, view.name, readable(p.Compact())); err != nil {
			return err
		}
		switch view.name {
		case "alloc":
			a.allocated = a.sampledAllocation()
		case "block":
			if err := g.addOffCPU(a, p); err != nil {
				return err
			}
		}
		if a.view(view.name) == nil {
			a.Notes = append(a.Notes, fmt.Sprintf("it has no %s profile, since too little of that happened in the window to be sampled", view.name))
		}
	}
	return nil
}

// growth subtracts two profiles that count from the start of a process. If a count
// fell, they are of different processes, and the later one stands alone.
func growth(before, after *pprof.Profile) (p *pprof.Profile, restarted bool, err error) {
	for _, p := range []*pprof.Profile{before, after} {
		if len(p.SampleType) < 2 {
			return nil, false, errors.New("its pprof endpoint gave a profile of an unknown kind")
		}
		// A heap profile goes on to the bytes in use, which do not add up over time.
		p.SampleType, p.DefaultSampleType = p.SampleType[:2], p.SampleType[1].Type
		for _, sample := range p.Sample {
			sample.Value = sample.Value[:2]
		}
	}
	before.Scale(-1)
	if p, err = pprof.Merge([]*pprof.Profile{after, before}); err != nil {
		return nil, false, err
	}
	if slices.ContainsFunc(p.Sample, func(s *pprof.Sample) bool { return s.Value[0] < 0 }) {
		return after, true, nil
	}
	// Delays are converted from ticks anew each time, so rounding leaves tiny differences where nothing happened.
	p.Sample = slices.DeleteFunc(p.Sample, func(s *pprof.Sample) bool { return s.Value[0] == 0 || s.Value[1] <= 0 })
	return p.Compact(), false, nil
}
