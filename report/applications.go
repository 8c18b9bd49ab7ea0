package report

import (
	"fmt"

	"github.com/perfrun/perfrun/internal/render/chart"
	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result/metric"
)

// applicationsSection has the figures of each application, if their processing differs.
func applicationsSection(r *run) page.Section {
	section := page.Section{Title: "Applications"}
	count := r.Workload.ApplicationsApart()
	if count == 0 || len(r.Metrics) == 0 {
		return section
	}
	curves := chart.Chart{
		Title: "Latency of each application",
		X:     chart.Axis{Scale: chart.Percentile}, Y: chart.Axis{Scale: chart.Logarithmic, Unit: metric.Seconds},
		Note: "Latency ends when a consumer takes a message up. It includes the wait behind earlier messages, and not the message's own processing.",
	}
	table := page.Table{Columns: []string{"Application", "Processing", "Delivered", "p50", "p99", "Max", "Longest gap"}}
	for app := range count {
		row := []page.Cell{page.Word(fmt.Sprint(app)), page.Word(r.Workload.Processing.Of(app).String())}
		for _, name := range []string{"throughput.delivered", "latency.p50", "latency.p99", "latency.max", "delivery.longestGap"} {
			row = append(row, page.Metric(r.Metrics, metric.OfApplication(app, name)))
		}
		table.Add(row...)
		if app < chart.Colors {
			series := chart.Series{Name: fmt.Sprint("application ", app)}
			for _, point := range r.Timings[metric.OfApplication(app, "latency")].Curve {
				series.Points = append(series.Points, chart.Point{X: point.Percentile, Y: point.Seconds})
			}
			curves.Series = append(curves.Series, series)
		}
	}
	if count > chart.Colors {
		curves.Note += fmt.Sprintf(" The first %d applications are drawn.", chart.Colors)
	}
	if !curves.Empty() {
		section.Add(page.Charts{curves})
	}
	section.Add(table.Folded(shownRows)...)
	return section
}
