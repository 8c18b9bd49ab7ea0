package trend

import (
	"math"
	"slices"

	"github.com/perfrun/perfrun/internal/analysis/stats"
)

// worthTesting is the size, in standard errors of independent noise, from which a step is proposed.
const worthTesting = 3

// propose lists the places where a level may start, generously.
func propose(values []float64) []int {
	// A running median keeps levels, and takes out what is too short to be one.
	const span = 2*shortestLevel - 1
	sums, moves := make([]float64, len(values)+1), make([]float64, 0, len(values))
	for i := range values {
		from := min(max(0, i-span/2), len(values)-span)
		sums[i+1] = sums[i] + stats.Median(values[from:from+span]) - values[0]
		if i > 0 {
			moves = append(moves, math.Abs(values[i]-values[i-1]))
		}
	}
	// The median move from one night to the next is about one standard deviation, whatever the levels are.
	// Without noise, the floor keeps rounding errors out.
	noise := max(stats.Median(moves), 1e-9*slices.Max(moves))
	return divide(sums, 0, len(values), worthTesting*noise)
}

// divide splits at the clearest step, and then each part likewise. It compares
// stretches of several lengths, since a level that returns cancels out in long ones.
func divide(sums []float64, from, to int, least float64) []int {
	best, clearest := 0, least
	for at := from + shortestLevel; at <= to-shortestLevel; at++ {
		for length := shortestLevel; length < 2*(to-from); length *= 2 {
			for _, reach := range [][2]int{{length, length}, {length, 4 * length}, {4 * length, length}} {
				start, end := max(from, at-reach[0]), min(to, at+reach[1])
				before, after := float64(at-start), float64(end-at)
				step := (sums[end]-sums[at])/after - (sums[at]-sums[start])/before
				if size := math.Abs(step) / math.Sqrt(1/before+1/after); size > clearest {
					best, clearest = at, size
				}
			}
		}
	}
	if best == 0 {
		return nil
	}
	return slices.Concat(divide(sums, from, best, least), []int{best}, divide(sums, best, to, least))
}
