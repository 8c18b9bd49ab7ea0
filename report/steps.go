package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/perfrun/perfrun/internal/render/chart"
	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
)

func stepsSection(r *run) page.Section {
	section, noun := page.Section{Title: "Steps"}, "Step"
	if r.Workload.Rate.Mode == scenario.RateFind {
		section.Title, noun = "Probes", "Probe"
	}
	through, throughput := "Delivered", metric.Throughput(r.Delivery.NotChecked)
	if r.Delivery.NotChecked {
		through = "Published"
	}
	table := page.Table{Columns: []string{noun, "Rate", through, "p50", "p99", "Max", "Own lag", "Held", "Why not"}}
	for i, step := range r.Steps {
		held := page.Word("no").In(page.Bad)
		if step.Held {
			held = page.Word("yes").In(page.Good)
		}
		name := strconv.Itoa(i + 1)
		if step.Confirmation {
			name += ", confirming"
		}
		table.Add(page.Word(name), page.Number(metric.PerSecond.Format(step.Rate)),
			page.Metric(step.Metrics, throughput), page.Metric(step.Metrics, "latency.p50"),
			page.Metric(step.Metrics, "latency.p99"), page.Metric(step.Metrics, "latency.max"), page.Metric(step.Metrics, "lag.share"), held, page.Word(step.Reason))
	}
	curve := chart.Chart{
		Title: "Latency against " + strings.ToLower(through) + " throughput",
		X:     chart.Axis{Unit: metric.PerSecond}, Y: chart.Axis{Scale: chart.Logarithmic, Unit: metric.Seconds},
		Series: []chart.Series{
			{Name: "p50", Style: chart.LineAndDots, Points: stepPoints(r.Steps, throughput, "latency.p50", true)},
			{Name: "p99", Style: chart.LineAndDots, Points: stepPoints(r.Steps, throughput, "latency.p99", true)},
			{Name: "p99, rate not held", Color: 5, Style: chart.Dots, Points: stepPoints(r.Steps, throughput, "latency.p99", false)},
		},
	}
	if !curve.Empty() {
		section.Add(page.Charts{curve})
	}
	section.Add(table.Compact())
	return section
}

func stepPoints(steps []result.Step, throughput, name string, held bool) []chart.Point {
	var points []chart.Point
	for _, step := range steps {
		delivered, hasRate := step.Metrics[throughput]
		if latency, ok := step.Metrics[name]; ok && hasRate && step.Held == held {
			label := metric.PerSecond.Format(delivered) + " " + strings.TrimPrefix(throughput, "throughput.") + " of " + metric.PerSecond.Format(step.Rate)
			points = append(points, chart.Point{X: delivered, Y: latency, Label: label})
		}
	}
	slices.SortStableFunc(points, func(a, b chart.Point) int { return cmp.Compare(a.X, b.X) })
	return points
}
