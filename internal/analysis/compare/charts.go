package compare

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/perfrun/perfrun/internal/analysis/stats"
	"github.com/perfrun/perfrun/internal/render/chart"
	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

func (c *Comparison) dotSection() page.Section {
	section := page.Section{Title: "Each run"}
	var charts page.Charts
	for _, m := range c.ordered(true) {
		if m.pairs != nil {
			charts = append(charts, m.pairChart())
			continue
		}
		dots := chart.Chart{
			Title: m.name, X: chart.Axis{Scale: chart.Named, Names: []string{"base", "candidate"}}, Y: chart.Axis{Scale: chart.Tight, Unit: m.Unit},
		}
		for side, sample := range []*Sample{m.Base, m.Candidate} {
			if sample == nil {
				continue
			}
			const width = 0.5
			x := float64(side)
			series := chart.Series{Style: chart.Dots, Color: side + 1}
			for i, value := range sample.Values {
				along := (float64(i)+0.5)/float64(len(sample.Values)) - 0.5
				series.Points = append(series.Points, chart.Point{X: x + width*along, Y: value, Label: sample.runs[i]})
			}
			center := []chart.Point{{X: x - 0.6*width, Y: sample.Center}, {X: x + 0.6*width, Y: sample.Center}}
			dots.Series = append(dots.Series, chart.Series{Style: chart.Guide, Color: side + 1, Points: center}, series)
		}
		charts = append(charts, dots)
	}
	for pair := range slices.Chunk(charts, 2) {
		section.Add(pair)
	}
	if len(charts) > 0 && c.Pairs > 0 {
		section.Add(page.Text("The machine's speed moves both runs of a pair alike, so the gap between the lines is the change. The axes need not start at zero."))
	} else if len(charts) > 0 {
		section.Add(page.Text("A dot is a run, from the oldest on the left; a line is the side's value. The axes need not start at zero."))
	}
	return section
}

// pairChart has a line for each side, across the pairs.
func (m *Metric) pairChart() chart.Chart {
	lines := chart.Chart{Title: m.name, X: chart.Axis{Scale: chart.Named}, Y: chart.Axis{Scale: chart.Tight, Unit: m.Unit}}
	for i := range m.Base.Values {
		lines.X.Names = append(lines.X.Names, strconv.Itoa(i+1))
	}
	for side, sample := range []*Sample{m.Base, m.Candidate} {
		var points []chart.Point
		for i, value := range sample.Values {
			points = append(points, chart.Point{X: float64(i), Y: value, Label: sample.runs[i]})
		}
		lines.Series = append(lines.Series, chart.Series{Name: []string{"base", "candidate"}[side], Color: side + 1, Points: points},
			chart.Series{Style: chart.Dots, Color: side + 1, Points: points})
	}
	return lines
}

func (c *Comparison) percentileSection() page.Section {
	const maxCurves = 30
	curves := chart.Chart{
		Title: "End-to-end latency", Note: "A faint line is a run; a strong one is the median of a side.",
		X: chart.Axis{Scale: chart.Percentile}, Y: chart.Axis{Scale: chart.Logarithmic, Unit: metric.Seconds},
	}
	var medians []chart.Series
	for i, side := range c.sides() {
		var all [][]chart.Point
		for _, run := range side.measured {
			if curve := latencyCurve(run.Result); len(curve) > 0 {
				all = append(all, curve)
			}
		}
		for _, curve := range all[:min(len(all), maxCurves)] {
			curves.Series = append(curves.Series, chart.Series{Style: chart.Faint, Color: i + 1, Points: curve})
		}
		medians = append(medians, chart.Series{Name: side.role, Color: i + 1, Points: medianCurve(all)})
	}
	curves.Series = append(curves.Series, medians...)
	section := page.Section{Title: "Latency by percentile"}
	if !curves.Empty() {
		section.Add(page.Charts{curves})
	}
	return section
}

// latencyCurve falls back on the metrics for a result that has no curve.
func latencyCurve(r *result.Result) []chart.Point {
	var points []chart.Point
	for _, point := range r.Timings["latency"].Curve {
		points = append(points, chart.Point{X: point.Percentile, Y: point.Seconds})
	}
	if len(points) > 0 {
		return points
	}
	for _, p := range metric.Percentiles {
		if value, ok := r.Metrics["latency."+p.Name]; ok {
			points = append(points, chart.Point{X: p.Percent, Y: value})
		}
	}
	if value, ok := r.Metrics["latency.max"]; ok {
		points = append(points, chart.Point{X: 100, Y: value})
	}
	return points
}

// medianCurve reads every curve at the percentiles of the first.
func medianCurve(curves [][]chart.Point) []chart.Point {
	if len(curves) == 0 {
		return nil
	}
	var median []chart.Point
	for _, point := range curves[0] {
		var values []float64
		for _, curve := range curves {
			i, _ := slices.BinarySearchFunc(curve, point.X, func(p chart.Point, x float64) int { return cmp.Compare(p.X, x) })
			values = append(values, curve[min(i, len(curve)-1)].Y)
		}
		median = append(median, chart.Point{X: point.X, Y: stats.Median(values)})
	}
	return median
}
