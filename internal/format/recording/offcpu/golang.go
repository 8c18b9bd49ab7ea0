package offcpu

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/result"
)

// FromBlockProfile makes the view of a Go program. Its mutex profile is not added, since that has the same waits again.
func FromBlockProfile(block *profile.Profile, list *IdleList) (View, error) {
	if len(block.SampleType) != 2 || block.SampleType[0].Type != "contentions" || block.SampleType[1].Type != "delay" {
		return View{}, errors.New("it is not a block profile; a Go program gives one at /debug/pprof/block")
	}
	var waits []Wait
	for _, sample := range block.Sample {
		var frames []string
		for _, location := range slices.Backward(sample.Location) {
			for _, line := range slices.Backward(location.Line) {
				if line.Function != nil {
					frames = append(frames, strings.ReplaceAll(line.Function.Name, "%2e", "."))
				}
			}
		}
		if len(frames) == 0 || sample.Value[1] <= 0 {
			continue
		}
		if strings.HasSuffix(frames[len(frames)-1], "Unlock") {
			return View{}, errors.New("it is a mutex profile, which names the holders of locks; give the block profile, from /debug/pprof/block")
		}
		waits = append(waits, Wait{Stack: GoStack(frames), Count: sample.Value[0], Time: time.Duration(sample.Value[1])})
	}
	v := NewView(result.FromBlockProfile, waits, list, false)
	v.Profile.TimeNanos, v.Profile.DurationNanos = block.TimeNanos, block.DurationNanos
	return v, nil
}
