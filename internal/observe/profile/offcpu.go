package profile

import (
	"bytes"
	"context"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/format/recording"
	"github.com/perfrun/perfrun/internal/format/recording/offcpu"
	"github.com/perfrun/perfrun/internal/newfile"
	"github.com/perfrun/perfrun/internal/result"
)

func (j *jfrRecorder) addOffCPU(ctx context.Context, a *analysis, whole string, from, to time.Time) error {
	options := recording.OffCPUOptions{From: recording.At(from), To: recording.At(to), Idle: j.plan.profiling.IdleWaits}
	view, _, err := recording.ReadOffCPU(ctx, whole, options)
	switch {
	case err != nil:
		return err
	case view == nil:
		a.Notes = append(a.Notes, "it has no off-CPU view, since no wait was recorded; for wall-clock samples, set profiling.wallInterval to 20ms")
		return nil
	case view.Summary.Source == result.FromEvents && hasOption(j.plan.options, "lock"):
		a.Notes = append(a.Notes, "its off-CPU view lacks waits for futures and queues, since async-profiler's lock option turns the JDK's jdk.ThreadPark off; set profiling.wallInterval to see them")
	}
	return j.addOffCPUView(a, *view)
}

func (g *goRecorder) addOffCPU(a *analysis, block *pprof.Profile) error {
	if len(block.Sample) == 0 {
		return nil
	}
	list, err := offcpu.NewIdleList(g.Component.Profiling.IdleWaits)
	if err != nil {
		return err
	}
	view, err := offcpu.FromBlockProfile(block, list)
	if err != nil {
		return err
	}
	return g.addOffCPUView(a, view)
}

func (r replica) addOffCPUView(a *analysis, view offcpu.View) error {
	const name = string(recording.OffCPU)
	if a.OffCPU = &view.Summary; len(view.Profile.Sample) > 0 {
		return r.addView(a, name, view.Profile)
	}
	// There is nothing to draw, but compare needs the empty profile to show a wait that only the other side has.
	var file bytes.Buffer
	if err := view.Profile.Write(&file); err != nil {
		return err
	}
	path, inResult := r.file(a.Name + ".measurement." + name + ".pprof")
	a.Views = append(a.Views, result.ProfileView{View: name, Pprof: inResult, Unit: "s"})
	return newfile.Replace(path, file.Bytes())
}
