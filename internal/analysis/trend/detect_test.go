package trend

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/result/resulttest"
)

var gatedDetector = detector{falseChance / float64(len(compare.DefaultGates)), compare.DefaultMinEffect}

// stretch is so many runs at one level.
type stretch struct {
	runs  int
	level float64
}

func simulate(random *rand.Rand, draw func(*rand.Rand) float64, noise float64, stretches ...stretch) []float64 {
	var values []float64
	for _, s := range stretches {
		for range s.runs {
			values = append(values, s.level*math.Exp(noise*draw(random)))
		}
	}
	return values
}

func TestFalseAlarmsInASteadyHistory(t *testing.T) {
	t.Parallel()
	for name, draw := range resulttest.Noises {
		for _, runs := range []int{8, 15, 40, 200} {
			const trials = 400
			random, alarms := rand.New(rand.NewPCG(1, uint64(runs))), 0
			for range trials {
				found := 0
				for range compare.DefaultGates {
					// At 20% noise the minimum effect hides nothing.
					found += len(gatedDetector.changes(simulate(random, draw, 0.2, stretch{runs, 100})))
				}
				alarms += min(found, 1)
			}
			t.Logf("%s, %d runs: %.1f%% have a false change", name, runs, 100*float64(alarms)/trials)
			if alarms > trials/20 {
				t.Error("that is above 5%")
			}
		}
	}
}

func TestDetection(t *testing.T) {
	t.Parallel()
	for name, stretches := range map[string][]stretch{
		"5% for 10 runs after 30":        {{30, 100}, {10, 105}},
		"5% for 10 runs after 300":       {{300, 100}, {10, 105}},
		"30% for 3 runs after 10":        {{10, 100}, {3, 70}},
		"10% for 15 runs, then undone":   {{100, 100}, {15, 110}, {100, 100}},
		"a relapse":                      {{10, 100}, {7, 150}, {8, 100}, {5, 150}},
		"a quick relapse":                {{10, 100}, {4, 150}, {4, 100}, {4, 150}},
		"two steps close together":       {{20, 100}, {4, 120}, {4, 145}},
		"three steps of 8% the same way": {{20, 100}, {20, 108}, {20, 117}, {20, 126}},
	} {
		var want []int
		end := 0
		for _, s := range stretches[:len(stretches)-1] {
			end += s.runs
			want = append(want, end)
		}
		for shape, draw := range resulttest.Noises {
			const trials = 200
			random, near, exact := rand.New(rand.NewPCG(2, 0)), 0, 0
			for range trials {
				got := gatedDetector.changes(simulate(random, draw, 0.02, stretches...))
				if slices.EqualFunc(got, want, func(a, b int) bool { return max(a-b, b-a) <= 2 }) {
					near++
				}
				if slices.Equal(got, want) {
					exact++
				}
			}
			t.Logf("%s, %s: %.1f%% found within two runs, %.1f%% exactly", name, shape, 100*float64(near)/trials, 100*float64(exact)/trials)
			least := 85
			if strings.HasPrefix(name, "5%") {
				least = 70 // ten nights at 2.5 times the noise are hard to tell from drift
			}
			if near < trials*least/100 {
				t.Errorf("that is below %d%%", least)
			}
		}
	}
}

func TestASteadyClimbIsNotTakenForDrift(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 0))
	for range 50 {
		values := simulate(random, resulttest.Noises["normal"], 0.02, stretch{60, 100})
		for night := range 30 {
			values[30+night] *= 1 + 0.01*float64(night)
		}
		if len(gatedDetector.changes(values)) == 0 {
			t.Fatalf("1%% more each night for 30 nights is no change in %v", values)
		}
	}
}

func TestValuesWithoutNoise(t *testing.T) {
	for _, c := range []struct {
		values []float64
		want   []int
	}{
		{[]float64{0, 0, 0, 0, 0, 0, 0, 0}, nil},
		{[]float64{0, 0, 0, 0, 0, 4, 4, 4}, []int{5}},
		{[]float64{.1, .1, .1, .3, .3, .3, .3, .1, .1, .1}, []int{3, 7}},
		{[]float64{1, 2, 1, 1, 2, 2, 1, 1, 1, 2, 1, 1, 2, 2, 2}, nil},
	} {
		if got := gatedDetector.changes(c.values); !slices.Equal(got, c.want) {
			t.Errorf("%v: changes at %v", c.values, got)
		}
	}
}

func TestWhatIsNoChange(t *testing.T) {
	for name, stretches := range map[string][]stretch{
		"one run":                  {{1, 100}},
		"two odd nights":           {{30, 100}, {2, 300}, {30, 100}},
		"one odd night at the end": {{30, 100}, {1, 300}},
		"below the minimum effect": {{50, 100}, {50, 101}},
	} {
		if got := gatedDetector.changes(simulate(rand.New(rand.NewPCG(3, 0)), resulttest.Noises["normal"], 0.002, stretches...)); len(got) > 0 {
			t.Errorf("%s: found changes at %v", name, got)
		}
	}
}
