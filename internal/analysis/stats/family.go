package stats

import (
	"cmp"
	"math"
	"slices"
)

// Holm adjusts p-values so that the chance of any false finding among them is at most Alpha.
func Holm(ps []float64) []float64 {
	adjusted, floor := make([]float64, len(ps)), 0.0
	for rank, i := range ascending(ps) {
		floor = max(floor, min(1, ps[i]*float64(len(ps)-rank)))
		adjusted[i] = floor
	}
	return adjusted
}

// BenjaminiHochberg adjusts p-values so that false ones are on average at most Alpha of the findings.
func BenjaminiHochberg(ps []float64) []float64 {
	adjusted, ceiling := make([]float64, len(ps)), 1.0
	for rank, i := range slices.Backward(ascending(ps)) {
		ceiling = min(ceiling, ps[i]*float64(len(ps))/float64(rank+1))
		adjusted[i] = ceiling
	}
	return adjusted
}

func ascending(values []float64) []int {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	return order
}

// MinRuns is the smallest count a side at which one of so many tests can be significant.
func MinRuns(tests int) int {
	n := 1
	for LeastP(n, n)*float64(max(1, tests)) > Alpha {
		n++
	}
	return n
}

// MoreOften is the p-value of Fisher's exact test that something happens more
// often in a second set of runs (hits of total) than in a first.
func MoreOften(firstHits, firstTotal, hits, total int) float64 {
	logChoose := func(n, k int) float64 {
		a, _ := math.Lgamma(float64(n + 1))
		b, _ := math.Lgamma(float64(k + 1))
		c, _ := math.Lgamma(float64(n - k + 1))
		return a - b - c
	}
	all, p := firstHits+hits, 0.0
	for k := hits; k <= min(all, total); k++ {
		p += math.Exp(logChoose(total, k) + logChoose(firstTotal, all-k) - logChoose(firstTotal+total, all))
	}
	return min(1, p)
}
