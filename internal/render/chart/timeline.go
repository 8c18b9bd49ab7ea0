package chart

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const pointsPerMark = 4

// A Timeline is the X axis that the charts of one run share, in seconds. Their page gives them one cursor and one selection.
type Timeline struct {
	// Stripes are stretches to be seen on every chart, in order of From. They may be many.
	Stripes []Band
	// MostPoints, unless 0, bounds each line by keeping the lowest and highest of each stretch. It bounds the marks too.
	MostPoints int

	xs    []float64 // the lowest and the highest
	drawn string    // the stripes, once a chart has needed them
}

// Include widens the axis to a moment.
func (t *Timeline) Include(x float64) {
	switch {
	case Point{X: x}.missing():
	case t.xs == nil:
		t.xs = []float64{x, x}
	default:
		t.xs[0], t.xs[1] = min(t.xs[0], x), max(t.xs[1], x)
	}
}

// Cover widens the axis to a chart's points, if the chart is on it.
func (t *Timeline) Cover(c Chart) {
	for _, series := range c.Series {
		for _, point := range series.Points {
			if c.Timeline == t {
				t.Include(point.X)
			}
		}
	}
}

// stripes is one path for all of them, in which those that touch on a screen are joined.
func (t *Timeline) stripes(x ruler) string {
	const narrowest = 0.15
	if t.drawn != "" {
		return t.drawn
	}
	var path strings.Builder
	for i := 0; i < len(t.Stripes); {
		from := percent(x.position(t.Stripes[i].From))
		to := from + narrowest
		for ; i < len(t.Stripes) && percent(x.position(t.Stripes[i].From)) <= to; i++ {
			to = max(to, percent(x.position(t.Stripes[i].To)))
		}
		fmt.Fprintf(&path, "M%[1]g 0L%[1]g 100L%.4[2]g 100L%.4[2]g 0z", from, to)
	}
	t.drawn = path.String()
	return t.drawn
}

// thin applies MostPoints to a series.
func (t *Timeline) thin(series Series) (points []Point, thinned bool) {
	if t == nil || t.MostPoints < 2 || series.Style == Dots || len(series.Points) <= t.MostPoints {
		return series.Points, false
	}
	var trace Trace
	for stretch := range slices.Chunk(series.Points, (2*len(series.Points)-1)/t.MostPoints+1) {
		all := bucketOf(stretch[0])
		for _, point := range stretch[1:] {
			all = all.merge(bucketOf(point))
		}
		trace.buckets = append(trace.buckets, all)
	}
	return trace.Points(), true
}

// thinMarks applies MostPoints to marks, each of which takes the room of several points.
func (t *Timeline) thinMarks(marks []Mark) (kept []Mark, note string) {
	if t == nil || t.MostPoints < pointsPerMark || len(marks) <= t.MostPoints/pointsPerMark {
		return marks, ""
	}
	marks = slices.SortedStableFunc(slices.Values(marks), func(a, b Mark) int { return cmp.Compare(a.At, b.At) })
	for some := range slices.Chunk(marks, (len(marks)-1)/(t.MostPoints/pointsPerMark)+1) {
		kept = append(kept, some[len(some)-1]) // the last mark of a run is often what ended it
	}
	return kept, fmt.Sprintf("Of %d faults, exits and events, %d are marked.", len(marks), len(kept))
}
