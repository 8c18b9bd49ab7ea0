package scrape

import (
	"maps"
	"math"
	"slices"
)

// counts is a counter, which has only a count, or the observations of a histogram or summary.
type counts struct {
	count, sum float64
	buckets    map[float64]float64 // by upper bound, each without those below it
}

func (c *counts) add(other counts) {
	c.count, c.sum = c.count+other.count, c.sum+other.sum
	for bound, n := range other.buckets {
		c.addBucket(bound, n)
	}
}

func (c *counts) addBucket(bound, n float64) {
	if c.buckets == nil {
		c.buckets = map[float64]float64{}
	}
	c.buckets[bound] += n
}

// since is the growth from earlier, both with cumulative buckets as a page has them.
// If anything fell, the whole was reset, and has grown from zero.
func (c counts) since(earlier counts) counts {
	fell := c.count < earlier.count
	for bound, n := range c.buckets {
		fell = fell || n < earlier.buckets[bound]
	}
	if fell {
		earlier = counts{}
	}
	grown, below := counts{count: c.count - earlier.count, sum: c.sum - earlier.sum}, 0.0
	for _, bound := range slices.Sorted(maps.Keys(c.buckets)) {
		upTo := max(c.buckets[bound]-earlier.buckets[bound], below) // a page is no snapshot, so its buckets can disagree
		grown.addBucket(bound, upTo-below)
		below = upTo
	}
	return grown
}

// quantile interpolates within a bucket, as Prometheus does. It is NaN without observations.
// If it lies above every bound, the value is the highest bound, and beyond is set.
func (c counts) quantile(q float64) (value float64, beyond bool) {
	bounds, total := slices.Sorted(maps.Keys(c.buckets)), 0.0
	for _, bound := range bounds {
		total += c.buckets[bound]
	}
	var below, lower float64
	for i, bound := range bounds {
		if i == 0 {
			lower = min(bound, 0)
		}
		n := c.buckets[bound]
		switch {
		case n <= 0 || below+n < q*total:
			below, lower = below+n, bound
		case math.IsInf(bound, 1):
			return lower, true
		default:
			return lower + (bound-lower)*(q*total-below)/n, false
		}
	}
	return math.NaN(), false
}

// combine makes one figure of several. It is NaN if there are none.
func combine(how string, values []float64) float64 {
	var sum float64
	for _, value := range values {
		sum += value
	}
	switch {
	case len(values) == 0:
		return math.NaN()
	case how == "max":
		return slices.Max(values)
	case how == "min":
		return slices.Min(values)
	case how == "mean":
		return sum / float64(len(values))
	}
	return sum
}
