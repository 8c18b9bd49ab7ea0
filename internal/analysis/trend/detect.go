package trend

import (
	"math"
	"slices"

	"github.com/perfrun/perfrun/internal/analysis/stats"
)

// shortestWindow is the length down to which a history is searched for changes that later went away.
const shortestWindow = 24

// stepShare is the part of alpha that the search for steps adds. The rank tests use far less than they may.
const stepShare = 0.25

// detector finds the positions at which a metric's values start a new level.
type detector struct {
	alpha     float64 // the accepted chance of finding one in values that have none
	minEffect float64
}

func (d detector) changes(values []float64) []int {
	if len(values) < jumpRuns {
		return nil
	}
	found := d.divide(values, 0)
	for {
		bounds := slices.Concat([]int{0}, found, []int{len(values)})
		weakest, least := -1, d.minEffect
		for i := range found {
			from, to := bounds[i], bounds[i+2]
			// Other changes pull a split off its place, so it is placed again between its neighbours.
			found[i] = from + refineSplit(values[from:to], found[i]-from)
			bounds[i+1] = found[i]
			size := math.Abs(stats.Relative(stats.Median(values[from:found[i]]), stats.Median(values[found[i]:to])))
			if !hasChange(values[from:to]) {
				size = 0 // it was only the effect of a neighbouring change
			}
			if size < least || size == 0 {
				weakest, least = i, size
			}
		}
		if weakest < 0 {
			return found
		}
		found = slices.Delete(found, weakest, weakest+1)
	}
}

func hasChange(values []float64) bool {
	if _, p := bestSplit(values); p <= stats.Alpha || jump(values) > 0 {
		return true
	}
	_, p := bestStep(values)
	return p <= stats.Alpha
}

// divide splits at the clearest change, and then each part likewise.
func (d detector) divide(values []float64, offset int) []int {
	at, p := bestStep(values)
	if p > d.alpha*stepShare {
		if at = d.search(values); at == 0 {
			return nil
		}
		at = refineSplit(values, at)
	}
	return slices.Concat(d.divide(values[:at], offset), []int{offset + at}, d.divide(values[at:], offset+at))
}

// search tests the whole, and then ever shorter overlapping windows, which
// share the other half of alpha. It returns 0 if there is no change.
func (d detector) search(values []float64) int {
	n := len(values)
	if n < 2*shortestLevel || slices.Min(values) == slices.Max(values) {
		return 0
	}
	var sizes []int
	for size := n / 2; size >= shortestWindow; size /= 2 {
		sizes = append(sizes, size)
	}
	alpha := d.alpha
	if len(sizes) > 0 {
		alpha /= 2
	}
	if at, p := bestSplit(values); p <= alpha {
		return at
	}
	for _, size := range sizes {
		windows := 2*n/size - 1
		best, least := 0, alpha/float64(len(sizes)*windows)
		for i := range windows {
			from := i * (n - size) / (windows - 1)
			if at, p := bestSplit(values[from : from+size]); p <= least {
				best, least = from+at, p
			}
		}
		if best > 0 {
			return best
		}
	}
	return jump(values)
}

// refineSplit moves a split, by a few runs at most, to where the values lie closest
// to the levels around it. That names the revisions better than ranks do.
func refineSplit(values []float64, at int) int {
	from, to := max(0, at-shortestWindow/2), min(len(values), at+shortestWindow/2)
	before, after := stats.Median(values[from:at]), stats.Median(values[at:to])
	best, least, cost := at, math.Inf(1), 0.0
	for i := from; i < to; i++ {
		if i >= shortestLevel && i <= len(values)-shortestLevel && (cost < least || cost == least && i == at) {
			best, least = i, cost
		}
		cost += math.Abs(values[i]-before) - math.Abs(values[i]-after)
	}
	return best
}
