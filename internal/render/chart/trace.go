package chart

import (
	"cmp"
	"math"
	"slices"
)

const maxBuckets = 400

// ThinnedNote is for a chart that leaves points out.
const ThinnedNote = "Each stretch of this long run is drawn as its lowest and highest sample."

// Trace collects any number of points in bounded memory. Once there are too
// many to draw, it keeps the lowest and highest of each stretch, so no peak or
// dip is averaged away, and no gap is closed. The zero value is ready.
type Trace struct {
	buckets []bucket
	halved  int // a full bucket stands for 1<<halved points
}

type bucket struct {
	low, high Point
	gaps      []Point // the first and the last that have no data
	count     int
}

func bucketOf(point Point) bucket {
	b := bucket{low: point, high: point, count: 1}
	if point.missing() {
		b.gaps = []Point{point}
	}
	return b
}

// Add appends a point; y is NaN where there is no data.
func (t *Trace) Add(x, y float64) {
	single := bucketOf(Point{X: x, Y: y})
	if last := len(t.buckets) - 1; last >= 0 && t.buckets[last].count < 1<<t.halved {
		t.buckets[last] = t.buckets[last].merge(single)
		return
	}
	if len(t.buckets) == maxBuckets {
		for i := range maxBuckets / 2 {
			t.buckets[i] = t.buckets[2*i].merge(t.buckets[2*i+1])
		}
		t.buckets = t.buckets[:maxBuckets/2]
		t.halved++
	}
	t.buckets = append(t.buckets, single)
}

func (b bucket) merge(other bucket) bucket {
	if b.low.missing() || other.low.Y < b.low.Y {
		b.low = other.low
	}
	if b.high.missing() || other.high.Y > b.high.Y {
		b.high = other.high
	}
	if b.gaps == nil {
		b.gaps = other.gaps
	} else if other.gaps != nil {
		b.gaps = []Point{b.gaps[0], other.gaps[len(other.gaps)-1]}
	}
	b.count += other.count
	return b
}

// Points returns what is to be drawn.
func (t *Trace) Points() []Point {
	var points []Point
	for _, b := range t.buckets {
		own := slices.Clone(b.gaps)
		if !b.high.missing() {
			own = append(own, b.high)
			if b.low.X != b.high.X {
				own = append(own, b.low)
			}
		}
		slices.SortStableFunc(own, func(a, b Point) int { return cmp.Compare(a.X, b.X) })
		points = append(points, own...)
	}
	return points
}

// Peak is the highest value added, or -Inf without data.
func (t *Trace) Peak() float64 {
	peak := math.Inf(-1)
	for _, b := range t.buckets {
		if b.high.Y > peak {
			peak = b.high.Y
		}
	}
	return peak
}

// Thinned reports whether points have been left out.
func (t *Trace) Thinned() bool { return t.halved > 0 }
