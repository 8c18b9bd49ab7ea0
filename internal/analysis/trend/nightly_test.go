package trend

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/resulttest"
	"github.com/perfrun/perfrun/internal/result/runs"
)

var (
	histories = flag.Int("histories", 8, "how many histories of each kind to simulate")
	seed      = flag.Uint64("seed", 1, "the seed of the simulated histories")
)

// machine is a kind of noise between nights. Its standard deviation is 5%.
type machine struct {
	name        string
	shape       string
	correlation float64 // of one night with the next
	repeats     int     // which scatter by a further 1%
}

var machines = []machine{
	{"independent", "normal", 0, 1},
	{"five repeats", "normal", 0, 5},
	{"autocorrelated", "normal", 0.5, 1},
	{"autocorrelated, five repeats", "normal", 0.5, 5},
	{"heavy tails", "Student's t(3)", 0, 1},
	{"autocorrelated, heavy tails", "Student's t(3)", 0.5, 1},
	{"outliers", "one run in ten far out", 0, 1},
}

var simulatedGates = append([]string{"cpu.perMessage.broker", "cpu.perMessage.proxy", "cpu.perMessage.store"}, compare.DefaultGates...)

// history makes the runs of so many nights, laid out as by --repeat. Each metric has its own noise, times factor.
func (m machine) history(random *rand.Rand, nights int, factor func(metric string, night int) float64) (all []runs.Run) {
	draw, state := resulttest.Noises[m.shape], map[string]float64{}
	for _, name := range simulatedGates {
		state[name] = draw(random)
	}
	for night := range nights {
		for _, name := range simulatedGates {
			state[name] = m.correlation*state[name] + math.Sqrt(1-m.correlation*m.correlation)*draw(random)
		}
		for repeat := range m.repeats {
			r := &result.Result{Status: result.Passed, Metrics: map[string]float64{}}
			r.Started = resulttest.At(0).AddDate(0, 0, night).Add(time.Duration(repeat) * time.Minute)
			for _, name := range simulatedGates {
				r.Metrics[name] = factor(name, night) * math.Exp(0.05*state[name])
				if m.repeats > 1 {
					r.Metrics[name] *= 1 + 0.01*random.NormFloat64()
				}
			}
			all = append(all, runs.Run{Dir: fmt.Sprintf("history/night-%d/%d", night, repeat+1), Result: r})
		}
	}
	return all
}

// look judges the first nights of a history as Analyze does, less the reading of files.
func (m machine) look(all []runs.Run, nights int) *Trend {
	all = all[:nights*m.repeats]
	series := &Series{runs: all, Runs: len(all), nights: nightsOf(all, "history")}
	series.Nights = len(series.nights)
	found := &Trend{Series: []*Series{series}, options: defaults}
	found.judge(all[len(all)-1].Result.Started)
	return found
}

func TestRedNightsWhenNothingChanged(t *testing.T) {
	t.Parallel()
	const nights = 90
	mean := 0.0
	for i, m := range machines {
		random, red, alarmed := rand.New(rand.NewPCG(*seed, uint64(i))), 0, 0
		for range *histories {
			all, before := m.history(random, nights, func(string, int) float64 { return 1 }), red
			for night := range nights {
				if m.look(all, night+1).ExitCode != exit.Passed {
					red++
				}
			}
			alarmed += min(1, red-before)
		}
		share := 100 * float64(red) / float64(nights**histories)
		t.Logf("%s: %.2f%% of nights are red; %d of %d histories have one", m.name, share, alarmed, *histories)
		// One false change is red for up to eight nights, so a few histories tell only the mean over all kinds.
		if mean += share / float64(len(machines)); share >= 2 && *histories >= 100 {
			t.Error("that is not under 2%")
		}
	}
	if mean >= 2 {
		t.Errorf("%.2f%% of all nights are red", mean)
	}
}

func TestNightsUntilAStepIsRed(t *testing.T) {
	t.Parallel()
	const steady, wait = 30, 20
	for i, m := range []machine{machines[0], machines[2], machines[4]} {
		for _, metric := range []string{"latency.p99", "cpu.perMessage.proxy"} {
			// A step of 10% is twice the noise, and autocorrelation can hide it.
			for _, step := range []struct {
				size  float64
				share int // of the histories, in percent, in which it must be found
			}{{1.1, 20}, {1.2, 85}, {1.5, 99}} {
				random := rand.New(rand.NewPCG(*seed, uint64(100+i)))
				var took []int
				for range *histories {
					all := m.history(random, steady+wait, func(name string, night int) float64 {
						if name == metric && night >= steady {
							return step.size
						}
						return 1
					})
					nights := 1
					for nights <= wait && !slices.ContainsFunc(m.look(all, steady+nights).Failures, func(f compare.Finding) bool { return f.Metric == metric }) {
						nights++
					}
					took = append(took, nights)
				}
				slices.Sort(took)
				found, _ := slices.BinarySearch(took, wait+1)
				t.Logf("%s, %s +%.0f%%: %d%% red within %d nights; the median night is %d, where %d is never",
					m.name, metric, 100*(step.size-1), 100*found/len(took), wait, took[len(took)/2], wait+1)
				if found < len(took)*step.share/100 || step.size == 1.5 && took[len(took)/2] > shortestLevel {
					t.Error("that is too few, or too late")
				}
			}
		}
	}
}

func TestASeriesThatClimbsFromItsFirstNightIsRed(t *testing.T) {
	t.Parallel()
	const wait = 20
	for _, perNight := range []float64{1.05, 1.1, 1.3} {
		random := rand.New(rand.NewPCG(*seed, 200))
		for range 8 {
			all := machines[0].history(random, wait, func(name string, night int) float64 {
				if name == "latency.p99" {
					return math.Pow(perNight, float64(night))
				}
				return 1
			})
			nights := fewestNights
			for nights <= wait && machines[0].look(all, nights).ExitCode != exit.Failed {
				nights++
			}
			if nights > wait {
				t.Errorf("%v times worse each night is green for %d nights", perNight, wait)
			}
		}
	}
}
