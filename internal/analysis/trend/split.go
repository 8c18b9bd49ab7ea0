package trend

import (
	"cmp"
	"math"
	"slices"
)

const (
	// shortestLevel keeps one or two odd nights from counting as a change.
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
	for i, rank := range ranks(values) {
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
			single = 2 * exactTail(smaller, n-smaller, int(math.Ceil(c.u)))
		}
		if adjusted := single * float64(places(n)); c.at > 0 && adjusted < p {
			at, p = c.at, adjusted
		}
	}
	return at, p
}

func places(n int) int { return n - 2*shortestLevel + 1 }

// ranks count from 1; equal values share theirs.
func ranks(values []float64) []float64 {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	ranked := make([]float64, len(values))
	for first := 0; first < len(order); {
		end := first + 1
		for end < len(order) && values[order[end]] == values[order[first]] {
			end++
		}
		for _, i := range order[first:end] {
			ranked[i] = float64(first+end+1) / 2
		}
		first = end
	}
	return ranked
}

// exactTail is the chance that Mann-Whitney's U is at most u. It expands the
// Gaussian binomial coefficient, which takes k*u steps however long the history is.
func exactTail(k, m, u int) float64 {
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
	return sum * scale
}

// jumpRuns is the shortest series in which a jump counts.
const jumpRuns = 8

// jump finds a change too plain to wait for a rank test, which is blind to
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
