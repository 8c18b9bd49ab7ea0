package stats

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	moremath "github.com/aclements/go-moremath/stats"
)

// byCounting is the U test's p-value from every way to deal the values to two sides.
func byCounting(a, b []float64) float64 {
	all := slices.Concat(a, b)
	balance := func(first uint) (sum int) {
		for i, x := range all {
			for j, y := range all {
				if first>>i&1 == 1 && first>>j&1 == 0 && x != y {
					sum += int(math.Copysign(1, x-y))
				}
			}
		}
		return sum
	}
	observed := balance(1<<len(a) - 1)
	var extreme, total float64
	for deal := range uint(1) << len(all) {
		if bits.OnesCount(deal) == len(a) {
			total++
			if got := balance(deal); observed == 0 || observed > 0 && got >= observed || observed < 0 && got <= observed {
				extreme++
			}
		}
	}
	return min(1, 2*extreme/total)
}

func TestPIsExactWithTiesAndUnequalSides(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 300 {
		distinct := 2 + random.IntN(12)
		draw := func() []float64 {
			values := make([]float64, 1+random.IntN(6))
			for i := range values {
				values[i] = float64(random.IntN(distinct))
			}
			return values
		}
		a, b := draw(), draw()
		if got, want := P(a, b), byCounting(a, b); math.Abs(got-want) > 1e-9 {
			t.Errorf("P(%v, %v) = %g, want %g", a, b, got, want)
		}
	}
}

func TestKnownValues(t *testing.T) {
	ps := []float64{0.04, 0.01, 0.03}
	for name, c := range map[string][2][]float64{
		"Holm":      {Holm(ps), {0.06, 0.03, 0.06}},
		"BH":        {BenjaminiHochberg(ps), {0.04, 0.03, 0.04}},
		"LeastP":    {{LeastP(1, 1), LeastP(3, 3), LeastP(5, 5), LeastP(1, 39)}, {1, 0.1, 2.0 / 252, 0.05}},
		"MinRuns":   {{float64(MinRuns(1)), float64(MinRuns(4)), float64(MinRuns(7))}, {4, 5, 6}},
		"criticalU": {{float64(criticalU(4, 4)), float64(criticalU(5, 5)), float64(criticalU(10, 10)), float64(criticalU(20, 20))}, {0, 2, 23, 127}},
		"MoreOften": {{MoreOften(0, 10, 4, 10), MoreOften(3, 5, 0, 5)}, {210.0 / 4845, 1}},
	} {
		if !slices.EqualFunc(c[0], c[1], func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
			t.Errorf("%s: got %v, want %v", name, c[0], c[1])
		}
	}
}

func TestExactPAgreesWithAnotherMethod(t *testing.T) {
	for _, c := range [][3]int{{3, 5, 0}, {3, 40, 17}, {7, 7, 11}, {12, 60, 150}, {24, 100, 700}} {
		got, want := ExactP(c[0], c[1], c[2]), 2*moremath.UDist{N1: c[0], N2: c[1]}.CDF(float64(c[2]))
		if math.Abs(got/want-1) > 1e-6 {
			t.Errorf("%v: got %g, want %g", c, got, want)
		}
	}
}
