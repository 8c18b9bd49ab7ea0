package recording

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/format/jfrfile"
	"github.com/perfrun/perfrun/internal/render/flame"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
)

// A Selection is a stretch of time to draw. In a run's own file, an offset counts from
// the zero of the run's charts, and an instant is on the run's clock.
type Selection struct {
	From, To Bound
	Only     bool // a page does not set it against the rest
}

// An axis places a file's time. Its stretches count from zero.
type axis struct {
	zero           time.Time // on the file's clock
	origin, run    string    // in words
	dir            string    // of the run
	selected, rest flame.Stretch
	goSamples      *flame.Timed // of a Go program, whose file has no times itself
	paired         bool
	round          time.Duration // see flame.Timed
}

// DrawSelection is Draw for a stretch of time. A page sets it against the rest, and the other formats hold it alone.
// about says which time that was.
func DrawSelection(ctx context.Context, r DrawRequest, s Selection) (write func(io.Writer) error, about string, warnings []string, err error) {
	if err := jfrfile.CheckOutput(r.Path, r.Output); err != nil {
		return nil, "", nil, err
	}
	r.View = cmp.Or(r.View, CPU)
	a, err := r.place(ctx, s)
	if err != nil {
		return nil, "", nil, err
	}
	selected, rest, share, warnings, err := r.split(ctx, a)
	if err != nil {
		return nil, "", warnings, err
	}
	selected.TimeNanos, selected.DurationNanos = a.zero.Add(a.selected.From).UnixNano(), int64(a.selected.Length())
	if selected.DefaultSampleType, err = flame.SampleType(selected, r.SampleType); err != nil {
		return nil, "", warnings, jfrfile.Invalidf("%s: %w", r.Path, err)
	}
	about = fmt.Sprintf("%s, counted from %s", describe(a.selected), a.origin)
	against := r.Format == "html" && !s.Only && share > 0 && share < 1
	if against && a.paired {
		against, warnings = false, append(warnings, OnlyInAPair)
	}
	if against {
		about += ", against the rest of " + describe(a.rest)
	}
	if len(selected.Sample) == 0 {
		warnings = append(warnings, fmt.Sprintf("no %s sample lies in that time; choose a longer one", r.View))
	}
	options := flame.Options{Title: filepath.Base(r.Path) + ": " + string(r.View), Subtitle: a.run + about, Report: reportFrom(r.Output, a.dir), Notes: warnings}
	warnings = slices.Concat(warnings, selected.Comments)
	var graph *flame.Graph
	switch {
	case r.Format == "collapsed":
		return func(w io.Writer) error { return flame.WriteCollapsed(w, selected, "") }, about, warnings, nil
	case r.Format == "pprof":
		return selected.Write, about, warnings, nil
	case against:
		graph, err = flame.NewSelection(selected, rest, share, float64(a.round)/float64(a.selected.Length()), options)
	default:
		graph, err = flame.New(selected, options)
	}
	if err != nil {
		return nil, "", warnings, jfrfile.Invalidf("%s: %w", r.Path, err)
	}
	return graph.WritePage, about, warnings, nil
}

// reportFrom is the path to a run's report from a page, if it is known where both are.
func reportFrom(output, dir string) string {
	path, err := filepath.Rel(runs.RealPath(filepath.Dir(output)), filepath.Join(dir, result.PageFile))
	if err != nil || dir == "" || output == "" || output == "-" {
		return ""
	}
	return path
}

func describe(s flame.Stretch) string {
	return fmt.Sprintf("%gs to %gs", float64(s.From.Milliseconds())/1000, float64(s.To.Milliseconds())/1000)
}

func (r DrawRequest) place(ctx context.Context, s Selection) (*axis, error) {
	run, p, err := findRunProfile(r.Path)
	if err != nil {
		return nil, jfrfile.Invalidf("%w", err)
	}
	a := &axis{origin: "the recording's start"}
	var all flame.Stretch
	if p != nil && p.SampleTimes != "" {
		timed, err := p.ReadTimed(ctx, nil)
		if err != nil {
			return nil, jfrfile.Invalidf("%w", err)
		}
		a.zero, a.goSamples, all = p.Zero, timed[CPU], timed[CPU].Stretch
	} else {
		start, end, err := spanOf(ctx, r.Path)
		if errors.Is(err, jfrfile.ErrNotJFR) {
			return nil, jfrfile.Invalidf("%s is not a JFR recording, so it has no times for --from and --to; give one, or a Go program's cpu.pprof in its run directory", r.Path)
		} else if err != nil {
			return nil, err
		}
		if a.zero = start; p != nil {
			offset, err := p.offset(ctx)
			if err != nil {
				return nil, jfrfile.Invalidf("the charts' time cannot be found in %s: %w; to count from its start, copy it out of the run directory", r.Path, err)
			}
			a.zero = p.Zero.Add(offset)
		}
		all = flame.Stretch{From: start.Sub(a.zero), To: end.Sub(a.zero)}
	}
	at := func(b Bound, open time.Duration) time.Duration {
		switch {
		case b == Bound{}:
			return open
		case p == nil:
			return b.resolve(a.zero, a.zero.Add(all.To)).Sub(a.zero)
		}
		return b.resolve(p.Zero, p.Zero).Sub(p.Zero)
	}
	window := all
	if p != nil {
		_, origin := run.Origin()
		a.dir, a.paired = p.Dir, run.Pair != nil
		a.origin, a.run, window = origin+", as on the report's charts", fmt.Sprintf("Run %s of %s: ", run.ID, run.Scenario), p.window().Within(all)
	}
	asked := flame.Stretch{From: at(s.From, window.From), To: at(s.To, window.To)}
	if a.selected = asked.Within(all); a.selected.Length() == 0 {
		return nil, jfrfile.Invalidf("%s is empty, or outside %s; choose a time within %s, counted from %s", describe(asked), r.Path, describe(all), a.origin)
	}
	if a.rest = all; a.selected.Within(window) == a.selected {
		a.rest = window
	}
	return a, nil
}

// split gives the selected samples, those of the rest, and the selection's share of the time.
func (r DrawRequest) split(ctx context.Context, a *axis) (selected, rest *profile.Profile, share float64, warnings []string, err error) {
	timed := a.goSamples
	switch {
	case timed != nil && (r.View != CPU || r.ByThread):
		return nil, nil, 0, nil, jfrfile.Invalidf("%s is a Go program's CPU profile, which has no other view and no threads; leave out --view and --threads", r.Path)
	case timed != nil:
		asked := a.selected
		if timed.Slices != nil && !slices.ContainsFunc(timed.Slices, func(s flame.Stretch) bool { return s.Within(asked).Length() > 0 }) {
			return nil, nil, 0, nil, jfrfile.Invalidf("nothing was recorded from %s, as the program was down or between two slices; choose another time", describe(asked))
		}
		if a.selected, a.rest = timed.Widen(asked), timed.Stretch; a.selected != asked {
			warnings = append(warnings, "this profile was taken in slices, so the time has grown to whole slices")
		}
	case slices.Contains(TimedViews(), r.View):
		var views map[View]*flame.Timed
		if views, warnings, err = ReadTimed(ctx, r.Path, TimedOptions{[]View{r.View}, r.ByThread, a.zero, a.rest}); err != nil {
			return nil, nil, 0, nil, err
		}
		timed = views[r.View]
	}
	if timed != nil {
		a.round = timed.Round
		selected, rest, share = timed.Split(a.selected)
		return selected, rest, share, warnings, nil
	}
	if selected, warnings, err = r.readCut(ctx, a.zero, a.selected); err != nil {
		return nil, nil, 0, nil, err
	}
	if r.View == Wall && len(selected.Sample) > 0 {
		warnings = append(warnings, "this async-profiler does not say how long a thread slept, so each sleep counts where it began; record with a newer one, or with its nobatch option")
	}
	all, _, err := r.readCut(ctx, a.zero, a.rest)
	if err != nil {
		return nil, nil, 0, warnings, err
	}
	// By subtracting, an event that reaches across an edge of the selection counts once.
	less := selected.Copy()
	less.Scale(-1)
	rest, err = profile.Merge([]*profile.Profile{all, less})
	return selected, rest, float64(a.selected.Length()) / float64(a.rest.Length()), warnings, err
}

// readCut reads any view of a stretch.
func (r DrawRequest) readCut(ctx context.Context, zero time.Time, s flame.Stretch) (*profile.Profile, []string, error) {
	if r.View == OffCPU { // in which a wait counts only for its part in the stretch
		view, warnings, err := ReadOffCPU(ctx, r.Path, OffCPUOptions{From: At(zero.Add(s.From)), To: At(zero.Add(s.To)), Idle: r.Idle, ByThread: r.ByThread})
		if err != nil {
			return nil, nil, err
		} else if view != nil {
			return view.Profile, warnings, nil
		}
	}
	dir, err := os.MkdirTemp("", "perfrun-flame-")
	if err != nil {
		return nil, nil, fmt.Errorf("cannot cut the recording: %w; set TMPDIR to a folder with room for it", err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	input := r.Path
	r.Path = filepath.Join(dir, "that time of "+filepath.Base(input))
	cut, err := Cut(ctx, input, r.Path, At(zero.Add(s.From)), At(zero.Add(s.To)))
	if err != nil {
		return nil, nil, err
	}
	p, warnings, err := r.readRecording(ctx)
	return p, slices.Concat(cut.Warnings, warnings), err
}
