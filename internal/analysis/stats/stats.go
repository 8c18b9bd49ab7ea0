// Package stats measures how far one set of runs lies from another, assuming
// nothing about the shape of their noise.
package stats

import (
	"math"
	"slices"
)

// Alpha is the accepted chance of a false finding; intervals have a confidence of 1 - Alpha.
const Alpha = 0.05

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

// Interval bounds the relative change of the median. It needs LeastP to be at
// most Alpha: fewer runs cannot give this confidence by any method that
// assumes nothing.
//
// A bootstrap alone is too narrow for a handful of runs, so it is widened to
// hold the interval of the rank test, which is exact at any size.
func Interval(base, candidate []float64) (low, high float64) {
	base, candidate = slices.Sorted(slices.Values(base)), slices.Sorted(slices.Values(candidate))
	low, high = bootstrap(base, candidate)

	pairs := make([]float64, 0, len(base)*len(candidate))
	for _, from := range base {
		for _, to := range candidate {
			pairs = append(pairs, Relative(from, to))
		}
	}
	slices.Sort(pairs)
	skip := criticalU(len(base), len(candidate))
	return min(low, pairs[skip]), max(high, pairs[len(pairs)-1-skip])
}

// Z is the number of standard errors that a two-sided test at alpha asks for.
func Z(alpha float64) float64 { return math.Sqrt2 * math.Erfinv(1-alpha) }

// Overwhelming reports whether two samples lie so far apart that no test is needed: their nearest values differ
// by a larger factor than the base's own values do, and by one that grows as the runs get fewer. The candidate's
// spread is left out, or making some of its runs worse still would take the finding away.
func Overwhelming(base, candidate []float64) bool {
	a, b := base, candidate
	if slices.Min(a) > slices.Min(b) {
		a, b = b, a
	}
	if slices.Min(a) <= 0 {
		return false // no factor leads from zero
	}
	factors := []float64{20, 5, 2, 1.5} // for 1, 2, 3 and more runs
	least := factors[min(len(a), len(b), len(factors))-1]
	return slices.Min(b)/slices.Max(a) >= max(least, slices.Max(base)/slices.Min(base))
}
