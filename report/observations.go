package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/perfrun/perfrun/internal/render/chart"
	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/render/termtext"
)

// shownSeries is how many charts are shown at once; the others are folded.
const shownSeries = 6

// observationsSection shows the metrics, series and events of any observer.
func observationsSection(r *run) page.Section {
	section := page.Section{Title: "Observations"}
	metrics := page.Table{Columns: []string{"Metric", "Value", "Better", "Meaning"}}
	for _, d := range r.MetricDefinitions {
		if value, ok := r.Metrics[d.Name]; ok {
			metrics.Add(page.Word(d.Name), page.Number(d.Unit.Format(value)), page.Word(d.Better()), page.Word(d.Description))
		}
	}
	section.Add(metrics.Folded(shownRows)...)
	charts := seriesCharts(r)
	shown := min(len(charts), shownSeries)
	section.Add(charts[:shown]...)
	section.Add(page.Fold{Summary: termtext.Count(len(charts)-shown, "more chart"), Blocks: charts[shown:]})
	if len(r.Events) > 0 {
		section.Add(eventTable(r.timeline))
	}
	return section
}

// seriesCharts draws the series of one name and unit together, as many to a chart as there are colours.
func seriesCharts(r *run) (blocks []page.Block) {
	var charts []chart.Chart
	for _, series := range r.Series {
		var trace chart.Trace
		for _, reading := range series.Readings {
			if reading.AfterGap {
				trace.Add(r.timeline.seconds(reading.At), math.NaN())
			}
			trace.Add(r.timeline.seconds(reading.At), reading.Value)
		}
		line := chart.Series{Name: cmp.Or(series.Component, series.Name), Points: trace.Points()}
		if len(line.Points) == 1 {
			line.Style = chart.Dots
		}
		i := slices.IndexFunc(charts, func(c chart.Chart) bool {
			return c.Title == series.Name && c.Y.Unit == series.Unit && len(c.Series) < chart.Colors
		})
		if i < 0 {
			i, charts = len(charts), append(charts, r.timeline.chart(series.Name, series.Unit))
		}
		charts[i].Series = append(charts[i].Series, line)
	}
	for _, c := range charts {
		blocks = append(blocks, page.Charts{c})
	}
	return blocks
}
