package stats

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/perfrun/perfrun/internal/result/resulttest"
)

// looks makes pairs on a machine whose speed varies by 20%, and calls look after each until that returns true.
func looks(random *rand.Rand, noise func(*rand.Rand) float64, factor float64, most int, look func(Paired) bool) bool {
	var base, candidate []float64
	for range most {
		machine := math.Exp(0.2 * random.NormFloat64())
		base, candidate = append(base, machine), append(candidate, machine*factor*math.Exp(0.01*noise(random)))
		if look(NewPaired(base, candidate)) {
			return true
		}
	}
	return false
}

func TestPairedIntervalHoldsAtEveryLook(t *testing.T) {
	const trials = 500
	for name, noise := range resulttest.Noises {
		random, missed, found := rand.New(rand.NewPCG(1, 2)), 0, 0
		for range trials {
			if looks(random, noise, 1.1, 60, func(p Paired) bool { low, high, ok := p.Interval(); return ok && (low > 0.1 || high < 0.1) }) {
				missed++
			}
			if looks(random, noise, 1.03, 10, func(p Paired) bool { return p.P() <= Alpha/4 }) {
				found++
			}
		}
		t.Logf("%s: the interval ever missed in %d of %d; three times the noise was found within 10 pairs in %d", name, missed, trials, found)
		if missed > Alpha*trials || found < 0.9*trials {
			t.Error(name)
		}
	}
}

func TestPairedTestAndIntervalAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		looks(random, (*rand.Rand).NormFloat64, 1.01, 20, func(p Paired) bool {
			if low, high, ok := p.Interval(); (ok && (low > 0 || high < 0)) != (p.P() < Alpha) {
				t.Fatalf("%+v has p %v and the interval %v to %v", p, p.P(), low, high)
			}
			return false
		})
	}
}

func TestPairedWithoutNoiseOrLogarithms(t *testing.T) {
	zeros, twos := make([]float64, 5), []float64{2, 2, 2, 2, 2}
	for _, c := range []struct {
		base, candidate []float64
		change          float64
	}{{zeros, zeros, 0}, {twos, twos, 0}, {twos, zeros, -1}, {zeros, twos, math.Inf(1)}} {
		p := NewPaired(c.base, c.candidate)
		if low, high, ok := p.Interval(); !ok || low != c.change || high != c.change || (p.P() < Alpha) != (c.change != 0) {
			t.Errorf("%v to %v: %v to %v, p %v", c.base, c.candidate, low, high, p.P())
		}
	}
	if MinPairs(1) != 4 || MinPairs(4) != 5 {
		t.Error(MinPairs(1), MinPairs(4))
	}
}
