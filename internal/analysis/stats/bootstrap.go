package stats

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"
)

const resamples = 2000

// middles are the positions, in the sorted sample, of the two middle values of a resample.
type middles [2]int

func (m middles) median(sorted []float64) float64 { return sorted[m[0]]/2 + sorted[m[1]]/2 }

// bootstrap bounds the relative change of the median between two sorted samples.
func bootstrap(base, candidate []float64) (low, high float64) {
	type outcome struct {
		change float64
		count  int
	}
	draws := resample(len(base), len(candidate))
	outcomes := make([]outcome, 0, len(draws))
	for draw, count := range draws {
		outcomes = append(outcomes, outcome{Relative(draw[0].median(base), draw[1].median(candidate)), count})
	}
	slices.SortFunc(outcomes, func(a, b outcome) int { return cmp.Compare(a.change, b.change) })
	nth := func(rank int) float64 {
		i := 0
		for ; rank >= outcomes[i].count; i++ {
			rank -= outcomes[i].count
		}
		return outcomes[i].change
	}
	const tail = int(resamples * Alpha / 2)
	return nth(tail), nth(resamples - 1 - tail)
}

// resampled keeps the answers of resample, which are the same for every metric of a comparison.
var resampled sync.Map

// resample counts how often each pair of medians is drawn from samples of these sizes.
func resample(n, m int) map[[2]middles]int {
	if known, ok := resampled.Load([2]int{n, m}); ok {
		return known.(map[[2]middles]int)
	}
	random := rand.New(rand.NewPCG(1, 1)) // the same runs always give the same interval
	draw := func(size int) middles {
		positions := make([]int, size)
		for i := range positions {
			positions[i] = random.IntN(size)
		}
		slices.Sort(positions)
		return middles{positions[(size-1)/2], positions[size/2]}
	}
	draws := map[[2]middles]int{}
	for range resamples {
		draws[[2]middles{draw(n), draw(m)}]++
	}
	resampled.Store([2]int{n, m}, draws)
	return draws
}
