package stats

import (
	"cmp"
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
)

// P is the two-sided p-value of the Mann-Whitney U test, which allows for ties.
func P(a, b []float64) float64 {
	// With ties, the distribution of U is lopsided, and benchmath reads only
	// its lower tail. That is the right one when the lower sample comes first.
	balance := 0
	for _, x := range a {
		for _, y := range b {
			balance += cmp.Compare(x, y)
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
func LeastP(n, m int) float64 { return ExactP(n, m, 0) }

// criticalU is the largest U that is still significant.
func criticalU(n, m int) int {
	pairs := float64(n * m)
	u := max(0, int(pairs/2-0.5-Z(Alpha)*math.Sqrt(pairs*float64(n+m+1)/12)))
	if min(n, m) > 10 {
		return u // the normal approximation is close enough
	}
	for ExactP(n, m, u+1) <= Alpha {
		u++
	}
	for u > 0 && ExactP(n, m, u) > Alpha {
		u--
	}
	return u
}

// ExactP is the two-sided p-value of a U of at most u, for samples of sizes n and m without ties.
// It expands the Gaussian binomial coefficient in min(n, m)*u steps. benchmath's method takes
// n*m*u, and so gives way to an approximation at sizes that a history soon reaches.
func ExactP(n, m, u int) float64 {
	k, m := min(n, m), max(n, m)
	chance := make([]float64, u+1)
	chance[0] = 1
	scale := 1.0
	for i := 1; i <= k; i++ {
		for j := u; j >= m+i; j-- {
			chance[j] -= chance[j-m-i]
		}
		for j := i; j <= u; j++ {
			chance[j] += chance[j-i]
		}
		scale *= float64(i) / float64(m+i)
	}
	sum := 0.0
	for _, c := range chance {
		sum += c
	}
	return min(1, 2*sum*scale)
}
