package trend

import (
	"math"
	"slices"

	"github.com/perfrun/perfrun/internal/analysis/stats"
)

const (
	// shortestLevel keeps one or two outlying runs from counting as a change.
	shortestLevel = 3
	// exactUpTo is the size of the smaller part up to which the normal
	// approximation overstates small p-values by orders of magnitude.
	exactUpTo = 24
)

// bestSplit finds where a rank test best tells earlier values from later
// ones. Its p-value is multiplied by the number of places tried.
func bestSplit(values []float64) (at int, p float64) {
	n := len(values)
	type candidate struct {
		at   int
		u, z float64
	}
	// z favours the middle, where more runs allow a larger one, so parts of each size compete among themselves first.
	var best [4]candidate
	rankSum := 0.0
	for i, rank := range stats.Ranks(values) {
		rankSum += rank
		before, after := float64(i+1), float64(n-i-1)
		smaller := int(min(before, after))
		if smaller < shortestLevel {
			continue
		}
		u := rankSum - before*(before+1)/2
		u = min(u, before*after-u)
		z := (before*after/2 - u) / math.Sqrt(before*after*float64(n+1)/12)
		size, _ := slices.BinarySearch([]int{5, 11, exactUpTo}, smaller)
		if z > best[size].z {
			best[size] = candidate{i + 1, u, z}
		}
	}
	p = 1
	for _, c := range best {
		single := math.Erfc(c.z / math.Sqrt2)
		if smaller := min(c.at, n-c.at); smaller <= exactUpTo && c.z > 2.5 {
			single = stats.ExactP(smaller, n-smaller, int(math.Ceil(c.u)))
		}
		if adjusted := single * float64(places(n)); c.at > 0 && adjusted < p {
			at, p = c.at, adjusted
		}
	}
	return at, p
}

func places(n int) int { return n - 2*shortestLevel + 1 }

// jumpRuns is the shortest series in which a jump counts.
const jumpRuns = 8

// jump finds a change so large that it need not wait for the rank test, which ignores
// size: the two levels lie further apart than twice the range of the longer one.
func jump(values []float64) (at int) {
	n := len(values)
	if n < jumpRuns {
		return 0
	}
	// Further from either end, the rank test finds any such change.
	const reach = 8
	for at := shortestLevel; at <= n-shortestLevel; at++ {
		if min(at, n-at) > reach {
			continue
		}
		long, short := values[:at], values[at:]
		if len(long) < len(short) {
			long, short = short, long
		}
		low, high := slices.Min(long), slices.Max(long)
		if gap := max(slices.Min(short)-high, low-slices.Max(short)); gap > 2*(high-low) {
			return at
		}
	}
	return 0
}
