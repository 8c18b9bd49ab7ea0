package chart

import (
	"math"
	"slices"
	"testing"
)

func TestThinningKeepsPeaksAndGaps(t *testing.T) {
	var trace Trace
	for i := range 5000 {
		switch i {
		case 1234:
			trace.Add(float64(i), math.NaN())
		case 4321:
			trace.Add(float64(i), 99)
		default:
			trace.Add(float64(i), float64(i%7))
		}
	}
	again, _ := (&Timeline{MostPoints: 50}).thin(Series{Points: trace.Points()})
	for most, points := range map[int][]Point{2*maxBuckets + 1: trace.Points(), 51: again} {
		gap := slices.IndexFunc(points, Point.missing)
		if len(points) > most || gap < 0 || points[gap].X != 1234 || !slices.Contains(points, Point{X: 4321, Y: 99}) {
			t.Errorf("%d points for at most %d, with the gap at %d, or without the peak", len(points), most, gap)
		}
	}
}
