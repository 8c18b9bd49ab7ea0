package compare

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/perfrun/perfrun/internal/analysis/stats"
	"github.com/perfrun/perfrun/internal/result/resulttest"
)

var noises = resulttest.Noises

type experiment struct {
	runs          int
	noise, change float64 // the change is in the first metric alone, the hardest case for Holm's rule
	minEffect     float64
	draw          func(*rand.Rand) float64
}

// try judges four gated metrics with independent noise.
func (e experiment) try(random *rand.Rand) []*Metric {
	sample := func(level float64) *Sample {
		values := make([]float64, e.runs)
		for i := range values {
			values[i] = level * math.Exp(e.noise*e.draw(random))
		}
		return &Sample{Center: stats.Median(values), Values: values}
	}
	family := make([]*Metric, len(DefaultGates))
	for i := range family {
		family[i] = &Metric{Verdict: Inconclusive, MinEffect: e.minEffect, Base: sample(100), Candidate: sample(100)}
	}
	family[0].Candidate = sample(100 * (1 + e.change))
	judge(family, stats.Holm)
	return family
}

func (e experiment) rate(trials int, hit func([]*Metric) bool) float64 {
	random, hits := rand.New(rand.NewPCG(2026, uint64(e.runs))), 0
	for range trials {
		if hit(e.try(random)) {
			hits++
		}
	}
	return float64(hits) / float64(trials)
}

func TestFalseAlarmsOnIdenticalRevisions(t *testing.T) {
	t.Parallel()
	for name, draw := range noises {
		for _, runs := range []int{5, 10} {
			// At 20% noise the minimum effect hides nothing, and only the test is left.
			for _, noise := range []float64{0.02, 0.2} {
				rate := experiment{runs, noise, 0, DefaultMinEffect, draw}.rate(300, func(f []*Metric) bool {
					return f[0].Verdict == Regressed || f[1].Verdict == Regressed || f[2].Verdict == Regressed || f[3].Verdict == Regressed
				})
				t.Logf("%s, %d runs, %s noise: %.1f%% false alarms", name, runs, percent(noise), 100*rate)
				if rate > 0.05 {
					t.Error("that is above 5%")
				}
			}
		}
	}
}

func TestDetectionOfFivePercent(t *testing.T) {
	t.Parallel()
	for name, draw := range noises {
		rate := experiment{10, 0.02, 0.05, DefaultMinEffect, draw}.rate(300, func(f []*Metric) bool { return f[0].Verdict == Regressed })
		t.Logf("%s: %.1f%% detected", name, 100*rate)
		if rate < 0.9 {
			t.Error("that is below 90%")
		}
	}
}

// Were the interval too narrow, a real change would be called unchanged.
func TestIntervalHoldsTheTrueChangeWithFewRuns(t *testing.T) {
	t.Parallel()
	for name, draw := range noises {
		for _, runs := range []int{4, 5, 10} {
			random, covered, total := rand.New(rand.NewPCG(7, uint64(runs))), 0, 0
			for range 100 {
				for i, m := range (experiment{runs, 0.02, 0.05, DefaultMinEffect, draw}).try(random) {
					truth := Change([]float64{0.05, 0, 0, 0}[i])
					if total++; m.Interval.Low <= truth && truth <= m.Interval.High {
						covered++
					}
				}
			}
			t.Logf("%s, %d runs: %.1f%% covered", name, runs, 100*float64(covered)/float64(total))
			if covered*100 < total*94 {
				t.Error("that is not 95%")
			}
		}
	}
}

func TestTheAdvisedRunsMostlySettleIt(t *testing.T) {
	t.Parallel()
	for _, change := range []float64{0, 0.05} {
		random, asked, settled := rand.New(rand.NewPCG(11, 0)), 0, 0
		for asked < 40 {
			e := experiment{5, 0.02, change, DefaultMinEffect, noises["normal"]}
			if first := e.try(random)[0]; first.Verdict == Inconclusive {
				e.runs = min(first.RunsNeeded, 45)
				if asked++; e.try(random)[0].Verdict != Inconclusive {
					settled++
				}
			}
		}
		t.Logf("change of %s: %d of %d settled", percent(change), settled, asked)
		if settled*3 < asked*2 {
			t.Error("that is under two in three")
		}
	}
}

func TestFewRunsOfIdenticalRevisionsAreSeldomOverwhelming(t *testing.T) {
	t.Parallel()
	for name, draw := range noises {
		for runs := 1; runs <= 4; runs++ {
			const trials = 2000
			random, alarms := rand.New(rand.NewPCG(13, uint64(runs))), 0
			sample := func() (values []float64) {
				for range runs {
					values = append(values, math.Exp(0.3*draw(random)))
				}
				return values
			}
			for range trials * len(DefaultGates) {
				if base, candidate := sample(), sample(); stats.Overwhelming(base, candidate) && candidate[0] > base[0] {
					alarms++
				}
			}
			t.Logf("%s, %d runs, 30%% noise: %.2f%% false alarms", name, runs, 100*float64(alarms)/trials)
			if alarms > trials/100 {
				t.Error("that is above 1%")
			}
		}
	}
}
