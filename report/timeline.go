package report

import (
	"cmp"
	"slices"

	"github.com/perfrun/perfrun/internal/render/chart"
	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

func timelineSection(r *run) page.Section {
	section, t := page.Section{Title: "Over time"}, r.timeline
	if t.err != nil {
		section.Add(page.Note{Tone: page.Warn, Title: "Incomplete", Text: result.SamplesFile + " could not be read to its end: " + t.err.Error()})
	}
	if t.samples > 0 {
		throughput := t.chart("Throughput", metric.PerSecond,
			chart.Series{Name: "sent", Color: 8, Points: t.sent.Points()},
			chart.Series{Name: "published", Color: 2, Points: t.published.Points()},
			chart.Series{Name: "delivered", Color: 1, Points: t.delivered.Points()})
		throughput.Note = "Time counts from " + t.originName + ". Delivered and backlog are the slowest application's."
		if t.sent.Thinned() {
			throughput.Note += " Each stretch of this long run is drawn as its lowest and highest sample."
		}
		backlog := t.chart("Backlog", metric.Count, chart.Series{Name: "acknowledged, not yet received", Points: t.backlog.Points()})
		latency := t.chart("Latency, end to end", metric.Seconds,
			chart.Series{Name: "max", Color: 3, Points: t.max.Points()},
			chart.Series{Name: "p99", Color: 2, Points: t.p99.Points()},
			chart.Series{Name: "p50", Color: 1, Points: t.p50.Points()},
			chart.Series{Name: "GC pause", Color: 4, Style: chart.Dots, Points: gcPauses(r)})
		latency.Y.Scale = chart.Logarithmic
		section.Add(page.Charts{throughput}, page.Charts{backlog}, page.Charts{latency})
	}
	var facts page.Facts
	for _, figure := range [][2]string{
		{"Payload delivered", "throughput.bytes"}, {"Largest backlog", "backlog.max"}, {"Longest delivery gap", "delivery.longestGap"},
	} {
		if _, ok := r.Metrics[figure[1]]; ok {
			facts = append(facts, page.Fact{Name: figure[0], Value: page.Metric(r.Metrics, figure[1])})
		}
	}
	section.Add(page.Tiles(facts))
	return section
}

// gcPauses puts each pause at the height of its length, beside the latency it may explain.
func gcPauses(r *run) []chart.Point {
	const most = 200
	var points []chart.Point
	for _, component := range r.Components {
		for _, profile := range component.Profiles {
			for _, pause := range profile.GCPauses {
				points = append(points, chart.Point{X: r.timeline.seconds(pause.At), Y: pause.Seconds, Label: component.Name})
			}
		}
	}
	slices.SortStableFunc(points, func(a, b chart.Point) int { return cmp.Compare(a.X, b.X) })
	var longest []chart.Point
	for stretch := range slices.Chunk(points, len(points)/most+1) {
		longest = append(longest, slices.MaxFunc(stretch, func(a, b chart.Point) int { return cmp.Compare(a.Y, b.Y) }))
	}
	return longest
}
