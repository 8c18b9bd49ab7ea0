package report

import (
	"fmt"

	"github.com/perfrun/perfrun/internal/render/chart"
	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
)

func percentilesSection(r *run) page.Section {
	section := page.Section{Title: "Latency"}
	curves := chart.Chart{
		Title: "Latency by percentile",
		X:     chart.Axis{Scale: chart.Percentile}, Y: chart.Axis{Scale: chart.Logarithmic, Unit: metric.Seconds},
		Note: "Each counts from the intended send time: to the first receipt, to the acknowledgement, and to the actual send.",
	}
	table := page.Table{Columns: []string{"Timing"}}
	var points []string
	for _, p := range metric.Percentiles {
		table.Columns, points = append(table.Columns, fmt.Sprint("p", p.Percent)), append(points, p.Name)
	}
	table.Columns, points = append(table.Columns, "Max", "Mean", "Count", "Overflow", "Negative"), append(points, "max", "mean")

	var notes []page.Block
	for _, kind := range [][2]string{{"latency", "End to end"}, {"publish", "Publish"}, {"lag", "Schedule lag"}} {
		name, title := kind[0], kind[1]
		timing, known := r.Timings[name]
		series := chart.Series{Name: title}
		for _, point := range timing.Curve {
			if timing.Count > 0 {
				series.Points = append(series.Points, chart.Point{X: point.Percentile, Y: point.Seconds})
			}
		}
		curves.Series = append(curves.Series, series)

		row, measured := []page.Cell{page.Word(title)}, timing.Count > 0
		for _, point := range points {
			cell := page.Metric(r.Metrics, name+"."+point)
			row, measured = append(row, cell), measured || cell != page.NoData
		}
		counts := []page.Cell{page.NoData, page.NoData, page.NoData}
		if known {
			counts = []page.Cell{page.Integer(timing.Count), suspect(timing.Overflow), suspect(timing.Negative)}
		}
		if measured {
			table.Add(append(row, counts...)...)
		}
		if timing.Overflow > 0 {
			notes = append(notes, page.Note{Tone: page.Warn, Title: title, Text: metric.Integer(timing.Overflow) +
				" values were above the histogram's range and are recorded at its top, so the highest figures are lower bounds."})
		}
		if timing.Negative > 0 {
			notes = append(notes, page.Note{Tone: page.Warn, Title: title, Text: metric.Integer(timing.Negative) +
				" values were negative and are recorded as zero, which happens when the agents' clocks disagree."})
		}
	}
	if !curves.Empty() {
		section.Add(page.Charts{curves})
	}
	section.Add(table)
	section.Add(notes...)
	section.Add(pacerFacts(r))
	return section
}

// pacerFacts says how much of the latency is perfrun's own.
func pacerFacts(r *run) page.Facts {
	if r.Pacer == nil {
		return nil
	}
	var own string
	if share, found := r.Metrics["lag.share"]; found {
		own = fmt.Sprintf("%s of the median (%s)", metric.Ratio.Format(share), metric.Seconds.Format(share*r.Metrics["latency.p50"]))
	}
	pacing := "each message at its own time"
	if r.Pacer.BatchInterval > 0 {
		pacing = "a batch every " + metric.Seconds.Format(r.Pacer.BatchInterval) + ", as the rate is too high to wake for each message"
	}
	if r.Workload.Rate.Mode == scenario.RateSteps { // figures over all steps would describe none of them
		own = "differs by step; see the table of steps"
	}
	if mode := r.Workload.Rate.Mode; (mode == scenario.RateSteps || mode == scenario.RateShape) && r.Pacer.BatchInterval > 0 {
		pacing = "at the highest rate, " + pacing
	}
	return facts("perfrun's own lag", own, "Pacing", pacing, "Timer", r.Pacer.Timer)
}

// suspect shows a count that should be zero.
func suspect(n int64) page.Cell {
	if n > 0 {
		return page.Integer(n).In(page.Warn)
	}
	return page.Integer(0)
}
