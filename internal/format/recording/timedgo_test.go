package recording

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/render/flame"
	"github.com/perfrun/perfrun/internal/result"
)

func TestAGoProfilesTimesEndWithTheWindow(t *testing.T) {
	zero, count := time.Unix(1e9, 0), &profile.ValueType{Type: "samples", Unit: "count"}
	part := func(from, length time.Duration) *profile.Profile {
		p := &profile.Profile{SampleType: []*profile.ValueType{count}, PeriodType: count, Mapping: []*profile.Mapping{{ID: 1}}}
		p.TimeNanos, p.DurationNanos = zero.Add(from*time.Second).UnixNano(), int64(length*time.Second)
		p.Sample = []*profile.Sample{{Value: []int64{1}, Location: []*profile.Location{addLocation(p, frame{name: "main.run"})}}}
		return p
	}
	for name, test := range map[string]struct {
		parts []*profile.Profile
		times [][]int32
		want  time.Duration
	}{
		"timed":  {[]*profile.Profile{part(0, 20)}, [][]int32{{500}}, 2100 * time.Millisecond},
		"sliced": {[]*profile.Profile{part(0, 1), part(1, 1), part(2, 1), part(3, 1)}, nil, 2 * time.Second},
	} {
		p := RunProfile{
			Profile: result.Profile{SampleTimes: "times", From: zero, To: zero.Add(20 * time.Second)},
			Dir:     t.TempDir(), Zero: zero, Measured: &result.Window{From: zero, To: zero.Add(2100 * time.Millisecond)},
		}
		content, err := EncodeSampleTimes(test.parts, test.times, 0)
		if err != nil || os.WriteFile(filepath.Join(p.Dir, "times"), content, 0o644) != nil {
			t.Fatal(err)
		}
		if timed, err := p.ReadTimed(t.Context(), nil); err != nil || timed[CPU].Stretch != (flame.Stretch{To: test.want}) {
			t.Errorf("%s: %+v, %v", name, timed[CPU], err)
		}
	}
}
