package trend

import (
	"math"
	"slices"

	moremath "github.com/aclements/go-moremath/stats"
)

// stepLengths are the counts of nights that are tried on each side of a step.
var stepLengths = []int{shortestLevel, 5, 8}

// bestStep finds where the few values before and after stand most clearly apart. Unlike ranks, it weighs the size
// of a change, and is not misled by a level that returns. Its p-value is multiplied by the number of tests.
func bestStep(values []float64) (at int, p float64) {
	n, tests, least := len(values), 0, 1.0
	for i := shortestLevel; i <= n-shortestLevel; i++ {
		for _, before := range lengthsUpTo(i) {
			for _, after := range lengthsUpTo(n - i) {
				tests++
				if single := stepP(values[i-before:i], values[i:i+after]); single < least {
					at, least = i, single
				}
			}
		}
	}
	return at, min(1, least*float64(max(1, tests)))
}

func lengthsUpTo(most int) []int {
	if i, _ := slices.BinarySearch(stepLengths, most); i < len(stepLengths) {
		return append(stepLengths[:i:i], most)
	}
	return stepLengths
}

// stepP is from Student's t-test on the logarithms. That trusts the noise to be normal, so the levels must not overlap either.
func stepP(before, after []float64) float64 {
	if slices.Min(before) > slices.Min(after) {
		before, after = after, before
	}
	if slices.Min(before) <= 0 || slices.Max(before) >= slices.Min(after) {
		return 1
	}
	logs := func(values []float64) (sample moremath.Sample) {
		for _, value := range values {
			sample.Xs = append(sample.Xs, math.Log(value))
		}
		return sample
	}
	test, err := moremath.TwoSampleTTest(logs(before), logs(after), moremath.LocationDiffers)
	if err != nil {
		return 1 // without any noise there is no test; jump and the ranks remain
	}
	return test.P
}
