// Package latency records times in HdrHistogram's buckets: microseconds, to
// three significant digits.
//
// The buckets are kept here, in pages made on first use, because an agent holds
// many histograms and hands each over every second, and most of each is empty.
package latency

import (
	"iter"
	"math"
	"math/bits"

	"github.com/perfrun/perfrun/internal/result"
)

const (
	pageBits  = 10
	pageSize  = 1 << pageBits
	valueBits = 32
	pageCount = valueBits - pageBits + 1
	// highest is the largest value with a bucket of its own: 71 minutes.
	highest = 1<<valueBits - 1
)

// Histogram counts times. A negative time counts as zero and one beyond the
// range as the largest, and both are tallied. It is not safe for concurrent use.
type Histogram struct {
	pages              [pageCount]*[pageSize]int64
	count, max         int64
	sum                float64
	overflow, negative int64
}

// New returns an empty histogram.
func New() *Histogram { return &Histogram{} }

func bucketOf(micros int64) int {
	shift := max(bits.Len64(uint64(micros))-pageBits-1, 0)
	return shift<<pageBits + int(micros>>shift)
}

// topOf is the largest value that falls in a bucket.
func topOf(bucket int) int64 {
	shift := max(bucket>>pageBits-1, 0)
	return int64(bucket-shift<<pageBits+1)<<shift - 1
}

// Record counts a time given in nanoseconds.
func (h *Histogram) Record(nanos int64) { h.RecordN(nanos, 1) }

// RecordN counts the same time n times.
func (h *Histogram) RecordN(nanos, n int64) {
	if n <= 0 {
		return
	}
	if nanos < 0 {
		h.negative += n
		nanos = 0
	}
	micros := int64((uint64(nanos) + 500) / 1000)
	h.max = max(h.max, micros)
	h.sum += float64(micros) * float64(n)
	if micros > highest {
		h.overflow += n
		micros = highest
	}
	h.add(bucketOf(micros), n)
}

func (h *Histogram) add(bucket int, n int64) {
	page := h.pages[bucket>>pageBits]
	if page == nil {
		page = new([pageSize]int64)
		h.pages[bucket>>pageBits] = page
	}
	page[bucket&(pageSize-1)] += n
	h.count += n
}

// buckets yields those in use with their counts, lowest first.
func (h *Histogram) buckets() iter.Seq2[int, int64] {
	return func(yield func(int, int64) bool) {
		for p, page := range h.pages {
			if page == nil {
				continue
			}
			for i, n := range page {
				if n != 0 && !yield(p<<pageBits+i, n) {
					return
				}
			}
		}
	}
}

// Merge adds other's counts, exactly.
func (h *Histogram) Merge(other *Histogram) {
	if other == nil {
		return
	}
	for bucket, n := range other.buckets() {
		h.add(bucket, n)
	}
	h.max = max(h.max, other.max)
	h.sum += other.sum
	h.overflow += other.overflow
	h.negative += other.negative
}

// Reset empties the histogram and keeps its memory.
func (h *Histogram) Reset() {
	for _, page := range h.pages {
		if page != nil {
			clear(page[:])
		}
	}
	*h = Histogram{pages: h.pages}
}

// Count is the number of times recorded, overflowing and negative ones included.
func (h *Histogram) Count() int64 { return h.count }

// Overflow counts the times beyond the range.
func (h *Histogram) Overflow() int64 { return h.overflow }

// Negative counts the times below zero, which only disagreeing clocks cause.
func (h *Histogram) Negative() int64 { return h.negative }

// Max is the longest time in seconds, to the microsecond even beyond the range.
func (h *Histogram) Max() float64 { return float64(h.max) / 1e6 }

// Mean is the average in seconds, or 0 when empty.
func (h *Histogram) Mean() float64 {
	if h.count == 0 {
		return 0
	}
	return h.sum / float64(h.count) / 1e6
}

// Percentile is the time in seconds that p percent (0 to 100) are at or below, or 0 when empty.
func (h *Histogram) Percentile(p float64) float64 {
	// The factor keeps 99.9% of 1000 at rank 999 despite binary fractions.
	rank := max(int64(math.Ceil(p/100*float64(h.count)*(1-1e-14))), 1)
	if rank > h.count-h.overflow {
		return h.Max()
	}
	for bucket, n := range h.buckets() {
		if rank -= n; rank <= 0 {
			return float64(min(topOf(bucket), h.max)) / 1e6
		}
	}
	return h.Max()
}

// Curve gives the percentiles from 0 to 100, evenly spaced on an axis of nines
// and only as far out as there are samples.
func (h *Histogram) Curve() []result.Point {
	if h.count == 0 {
		return nil
	}
	const pointsPerNine = 20
	var curve []result.Point
	for step := 0.0; ; step++ {
		above := math.Pow(10, -step/pointsPerNine)
		if above*float64(h.count) < 0.999 || above < 1e-9 {
			break
		}
		p := math.Round(100*(1-above)*1e10) / 1e10
		curve = append(curve, result.Point{Percentile: p, Seconds: h.Percentile(p)})
	}
	return append(curve, result.Point{Percentile: 100, Seconds: h.Max()})
}
