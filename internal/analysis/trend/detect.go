package trend

import (
	"math"
	"slices"

	"github.com/perfrun/perfrun/internal/analysis/stats"
)

const (
	// shortestLevel keeps one or two outlying nights from counting as a change.
	shortestLevel = 3
	// fewestNights is the shortest history that is searched.
	fewestNights = 8
	// placeReach is how many nights a step may move, and be the same step.
	placeReach = 12
)

// detector finds the positions at which a metric's values start a new level.
type detector struct {
	alpha     float64 // the accepted chance of finding one in values that have none
	minEffect float64
}

// changes starts from too many steps, and drops the weakest until all that are left hold.
// Each is so tested between its neighbours, and no change hides another close by.
func (d detector) changes(values []float64) []int {
	if len(values) < fewestNights {
		return nil
	}
	scaled := logarithms(values)
	bounds := slices.Concat([]int{0}, propose(scaled), []int{len(values)})
	for len(bounds) > 2 {
		for i := 1; i < len(bounds)-1; i++ {
			// Other changes pull a step off its place, so it is placed again between its neighbours.
			from, to := bounds[i-1], bounds[i+1]
			bounds[i] = from + place(scaled[from:to], bounds[i]-from)
		}
		fitted := fitLevels(scaled, bounds)
		weakest, highest := 0, d.alpha
		for i := 1; i < len(bounds)-1; i++ {
			p := fitted.stepP(i)
			before, after := stats.Median(values[bounds[i-1]:bounds[i]]), stats.Median(values[bounds[i]:bounds[i+1]])
			if before == after || math.Abs(stats.Relative(before, after)) < d.minEffect {
				p += 2 * d.alpha // it cannot stay, but those that are weaker still go first
			}
			if p > highest {
				weakest, highest = i, p
			}
		}
		if weakest == 0 {
			break
		}
		bounds = slices.Delete(bounds, weakest, weakest+1)
	}
	return bounds[1 : len(bounds)-1]
}

// logarithms make noise that is a share of the level the same at every level. Values that reach zero stay as they are.
func logarithms(values []float64) []float64 {
	if slices.Min(values) <= 0 {
		return values
	}
	logs := make([]float64, len(values))
	for i, value := range values {
		logs[i] = math.Log(value)
	}
	return logs
}

// place moves a step, by a few nights at most, to where the values lie closest to the levels around it.
func place(values []float64, at int) int {
	from, to := max(0, at-placeReach), min(len(values), at+placeReach)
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
