package profile

import (
	"context"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/format/recording"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
)

// addStalls reads what could explain a spike from a JVM's measured window.
func (j *jfrRecorder) addStalls(ctx context.Context, a *analysis, measurement string) (err error) {
	if j.plan.runtime != runtimeJVM || j.run.Paired {
		return nil
	}
	a.stalls, err = recording.Stalls(ctx, measurement)
	for i := range a.stalls {
		a.stalls[i].From -= int64(j.Offset)
		a.stalls[i].To -= int64(j.Offset)
	}
	return err
}

// waits are a profile's stalls and GC pauses. The safepoint in which a pause took place is no wait of its own.
func (a *analysis) waits() []measure.Wait {
	var pauses []measure.Wait
	for _, pause := range a.GCPauses {
		from := pause.At.UnixNano()
		pauses = append(pauses, measure.Wait{Cause: result.CauseGC, From: from, To: from + int64(pause.Seconds*float64(time.Second)), What: "paused to collect garbage"})
	}
	stalls := slices.DeleteFunc(a.stalls, func(w measure.Wait) bool {
		i, _ := slices.BinarySearchFunc(pauses, w.From, func(pause measure.Wait, at int64) int { return int(pause.To - at) })
		return w.Cause == result.CauseSafepoint && i < len(pauses) && 2*(min(w.To, pauses[i].To)-max(w.From, pauses[i].From)) > w.To-w.From
	})
	return append(stalls, pauses...)
}
