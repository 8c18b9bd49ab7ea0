// Package stats measures how far one set of runs lies from another, assuming
// nothing about the shape of their noise.
package stats

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/aclements/go-moremath/stats"
	"golang.org/x/perf/benchmath"
)

// Alpha is the accepted chance of a false finding; intervals have a confidence of 1 - Alpha.
const Alpha = 0.05

const resamples = 2000

// Median is the middle of values, which are not empty.
func Median(values []float64) float64 { return middle(slices.Sorted(slices.Values(values))) }

func middle(sorted []float64) float64 {
	return sorted[(len(sorted)-1)/2]/2 + sorted[len(sorted)/2]/2
}

// Relative is the change from one value to another as a share of the first. From zero it is infinite.
func Relative(from, to float64) float64 {
	if from == to {
		return 0
	}
	return (to - from) / math.Abs(from)
}

// P is the two-sided p-value of the Mann-Whitney U test.
func P(a, b []float64) float64 {
	// With ties, the distribution of U is lopsided, and benchmath reads only
	// its lower tail. That is the right one when the lower sample comes first.
	balance := 0
	for _, x := range a {
		for _, y := range b {
			switch {
			case x > y:
				balance++
			case x < y:
				balance--
			}
		}
	}
	if balance > 0 {
		a, b = b, a
	}
	sample := func(values []float64) *benchmath.Sample {
		return benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds)
	}
	return min(1, benchmath.AssumeNothing.Compare(sample(a), sample(b)).P)
}

// LeastP is the p-value of samples of these sizes that do not overlap at all.
func LeastP(n, m int) float64 {
	p := 2.0
	for i := 1; i <= min(n, m); i++ {
		p *= float64(i) / float64(max(n, m)+i)
	}
	return min(1, p)
}

// Interval bounds the relative change of the median. It needs LeastP to be at
// most Alpha: fewer runs cannot give this confidence by any method that
// assumes nothing.
//
// A bootstrap alone is too narrow for a handful of runs, so it is widened to
// hold the interval of the rank test, which is exact at any size.
func Interval(base, candidate []float64) (low, high float64) {
	base, candidate = slices.Sorted(slices.Values(base)), slices.Sorted(slices.Values(candidate))
	random := rand.New(rand.NewPCG(1, 1)) // the same runs always give the same interval
	changes := make([]float64, resamples)
	drawn := make([]int, max(len(base), len(candidate)))
	for i := range changes {
		changes[i] = Relative(resampledMedian(base, drawn, random), resampledMedian(candidate, drawn, random))
	}
	slices.Sort(changes)
	const tail = int(resamples * Alpha / 2)

	pairs := make([]float64, 0, len(base)*len(candidate))
	for _, from := range base {
		for _, to := range candidate {
			pairs = append(pairs, Relative(from, to))
		}
	}
	slices.Sort(pairs)
	skip := criticalU(len(base), len(candidate))
	return min(changes[tail], pairs[skip]), max(changes[resamples-1-tail], pairs[len(pairs)-1-skip])
}

// resampledMedian counts how often each value is drawn, which spares sorting the draws.
func resampledMedian(sorted []float64, drawn []int, random *rand.Rand) float64 {
	n := len(sorted)
	clear(drawn)
	for range n {
		drawn[random.IntN(n)]++
	}
	nth := func(rank int) float64 {
		i := 0
		for ; rank >= drawn[i]; i++ {
			rank -= drawn[i]
		}
		return sorted[i]
	}
	return nth((n-1)/2)/2 + nth(n/2)/2
}

// criticalU is the largest U that is still significant.
func criticalU(n, m int) int {
	pairs := float64(n * m)
	u := max(0, int(pairs/2-0.5-Z(Alpha)*math.Sqrt(pairs*float64(n+m+1)/12)))
	if min(n, m) > 10 {
		return u // the normal approximation is close enough
	}
	exact := stats.UDist{N1: n, N2: m}
	for exact.CDF(float64(u+1)) <= Alpha/2 {
		u++
	}
	for u > 0 && exact.CDF(float64(u)) > Alpha/2 {
		u--
	}
	return u
}

// Z is the number of standard errors that a two-sided test at alpha asks for.
func Z(alpha float64) float64 { return math.Sqrt2 * math.Erfinv(1-alpha) }
