package compare

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/resulttest"
)

// cpuProfile has so many samples of 10 ms in each function.
func cpuProfile(t *testing.T, samples map[string]int64) []byte {
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}}, PeriodType: &profile.ValueType{}}
	for _, name := range slices.Sorted(maps.Keys(samples)) {
		id := uint64(len(p.Function) + 1)
		function := &profile.Function{ID: id, Name: name}
		location := &profile.Location{ID: id, Line: []profile.Line{{Function: function}}}
		p.Function, p.Location = append(p.Function, function), append(p.Location, location)
		p.Sample = append(p.Sample, &profile.Sample{Location: []*profile.Location{location}, Value: []int64{samples[name], samples[name] * 1e7}})
	}
	var data bytes.Buffer
	if err := p.Write(&data); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

// sampled is 6 runs of a broker that spends half its time in one function, and a share more in a planted one.
func sampled(t *testing.T, random *rand.Rand, base bool, planted float64, change func(run int, samples map[string]int64)) *Side {
	dir := t.TempDir()
	for i := range 6 {
		r, samples := resulttest.Passed(), map[string]int64{}
		inPairs(base)(i, r)
		r.Metrics["cpu.perMessage.broker"] *= 1 + planted
		r.Metrics["cpu.perMessage"] *= 1 + planted
		for range 300 {
			switch at := random.Float64() * (1 + planted); {
			case at > 1:
				samples["planted"]++
			case at > 0.5:
				samples["syscall"]++
			default:
				samples[fmt.Sprint("small", int(at*60))]++
			}
		}
		change(i, samples)
		r.Components[0].Profiles = []result.Profile{{Views: []result.ProfileView{{View: "cpu", Pprof: "cpu.pb.gz"}}}}
		write(t, filepath.Join(resulttest.Write(t, filepath.Join(dir, fmt.Sprint(i)), r), "cpu.pb.gz"), cpuProfile(t, samples))
	}
	return must(Load(dir))
}

func TestMovesAreTestedAgainstTheirNoise(t *testing.T) {
	const trials = 20
	random, asIs := rand.New(rand.NewPCG(1, 1)), func(int, map[string]int64) {}
	var found, falselyFound int
	for range trials {
		base := sampled(t, random, true, 0, asIs)
		c := judged(t, base, sampled(t, random, false, 0.03, asIs))
		if c.Culprit != nil && c.Culprit.Function == "planted" && c.Profiles[0].BySelf[0].Name == "planted" {
			found++
		}
		if c.Unexplained() != (c.Culprit == nil) {
			t.Errorf("unexplained, with the culprit %+v", c.Culprit)
		}
		p, m := c.Profiles[0], c.Metrics["cpu.perMessage.broker"]
		if math.Abs(p.BaseTotal/m.Base.Center/1e9-1) > 1e-9 || math.Abs(p.CandidateTotal/p.BaseTotal-1.03) > 1e-9 {
			t.Fatalf("the profile goes from %v to %v, and the metric from %v by %s", p.BaseTotal, p.CandidateTotal, m.Base.Center, m.Change)
		}
		falselyFound += len(judged(t, base, sampled(t, random, false, 0, asIs)).Profiles[0].significant())
	}
	if found < trials-1 || falselyFound > 2 {
		t.Errorf("in %d trials, the planted function was first in %d, and %d moved with nothing planted", trials, found, falselyFound)
	}
}

func TestTooFewSamplesNameNoFunction(t *testing.T) {
	random, few := rand.New(rand.NewPCG(3, 3)), func(_ int, samples map[string]int64) { samples["planted"] = min(samples["planted"], 1) }
	if c := judged(t, sampled(t, random, true, 0, few), sampled(t, random, false, 0.03, few)); c.Verdict != Regressed || !c.Unexplained() {
		t.Errorf("%s, with the culprit %+v", c.Verdict, c.Culprit)
	}
}

func TestACostThatMovesFromRunToRunIsNoise(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	inlined := func(runs ...int) func(int, map[string]int64) {
		return func(run int, samples map[string]int64) {
			if slices.Contains(runs, run) {
				samples["caller"], samples["syscall"] = samples["syscall"], 0
			}
		}
	}
	for moved, candidate := range map[int][]int{0: {0, 1, 2, 3}, 2: {0, 1, 2, 3, 4, 5}} {
		base := sampled(t, random, true, 0, inlined([]int{0, 1}[:2-moved]...))
		if got := judged(t, base, sampled(t, random, false, 0, inlined(candidate...))).Profiles[0].significant(); len(got) != moved {
			t.Errorf("want %d moves: %+v", moved, got)
		}
	}
}
