package recording

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/format/jfrfile"
	"github.com/perfrun/perfrun/internal/render/flame"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
)

// A RunProfile is one of a run's profiles, on the time axis of the run's charts.
type RunProfile struct {
	result.Profile
	Dir  string
	Zero time.Time // of that axis, on the run's clock
	// Measured is the run's window. A Go profile goes on through a drain in which nothing moves.
	Measured *result.Window
}

// OnlyInAPair says why a time of a paired run is not set against the rest.
const OnlyInAPair = "A paired run is idle in the other run's turns, so a time is not set against the rest."

// File names what perfrun jfr flame takes for this profile's timed samples, relative to the run directory, if it has any.
func (p RunProfile) File() string {
	if i := slices.IndexFunc(p.Views, func(v result.ProfileView) bool { return v.View == string(CPU) }); p.SampleTimes != "" && i >= 0 {
		return p.Views[i].Pprof
	}
	// Only the whole recording has the wall-clock samples of threads that fell asleep before the window.
	if _, err := runs.FileIn(p.Dir, p.Recording); err == nil && p.Measurement != "" {
		return p.Recording
	}
	return p.Measurement
}

// window is in whole milliseconds, as a page and a command name times.
func (p RunProfile) window() flame.Stretch {
	stretch := func(from, to time.Time) flame.Stretch {
		return flame.Stretch{From: from.Sub(p.Zero).Truncate(time.Millisecond), To: to.Sub(p.Zero).Truncate(time.Millisecond)}
	}
	if p.SampleTimes == "" || p.Measured == nil {
		return stretch(p.From, p.To)
	}
	return stretch(p.From, p.To).Within(stretch(p.Measured.From, p.Measured.To))
}

// offset is how far the recording's clock is ahead of the run's: From is the start of the measurement's file, on the run's clock.
func (p RunProfile) offset(ctx context.Context) (time.Duration, error) {
	path, err := runs.FileIn(p.Dir, p.Measurement)
	if err != nil {
		return 0, err
	}
	start, _, err := spanOf(ctx, path)
	return start.Sub(p.From), err
}

func spanOf(ctx context.Context, path string) (start, end time.Time, err error) {
	file, err := jfrfile.Open(ctx, path)
	if err != nil {
		return start, end, err
	}
	defer file.Close()
	start, end = file.Span()
	return start, end, nil
}

// ReadTimed reads the measured window of those views that are asked for, by thread where there are threads.
func (p RunProfile) ReadTimed(ctx context.Context, views []View) (map[View]*flame.Timed, error) {
	if p.SampleTimes != "" {
		path, err := runs.FileIn(p.Dir, p.SampleTimes)
		if err != nil {
			return nil, err
		}
		timed, err := readSampleTimes(path, p.Zero, p.window())
		return map[View]*flame.Timed{CPU: timed}, err
	}
	offset, err := p.offset(ctx)
	if err != nil {
		return nil, err
	}
	path, err := runs.FileIn(p.Dir, p.File())
	if err != nil {
		return nil, err
	}
	timed, _, err := ReadTimed(ctx, path, TimedOptions{Views: views, ByThread: true, Zero: p.Zero.Add(offset), Window: p.window()})
	return timed, err
}

// findRunProfile gives the run and the profile that a file in components/NAME belongs to, or nil if it is of none.
func findRunProfile(path string) (*result.Result, *RunProfile, error) {
	path = runs.RealPath(path)
	dir := filepath.Dir(filepath.Dir(filepath.Dir(path)))
	name := filepath.ToSlash(filepath.Join(result.ComponentDir(filepath.Base(filepath.Dir(path))), filepath.Base(path)))
	if _, err := runs.FileIn(dir, result.File); err != nil || filepath.Join(dir, name) != path {
		return nil, nil, nil
	}
	r, err := result.Read(dir)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; to count from the recording's start, copy it out of the run directory", err)
	}
	zero, _ := r.Origin()
	for _, component := range r.Components {
		for _, profile := range component.Profiles {
			p := &RunProfile{profile, dir, zero, r.Window}
			if !zero.IsZero() && p.File() != "" && slices.Contains([]string{p.File(), p.Recording, p.Measurement}, name) {
				return r, p, nil
			}
		}
	}
	return nil, nil, nil
}
