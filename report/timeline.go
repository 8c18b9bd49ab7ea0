package report

import (
	"slices"
	"time"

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
		if intended := intendedRate(r); len(intended) > 0 {
			throughput.Series = slices.Insert(throughput.Series, 0, chart.Series{Name: "intended", Color: 4, Points: intended})
			throughput.Note += " The intended rate is exact, and each point of the others is the mean of the second before it."
		}
		if len(r.Spikes) > 0 {
			throughput.Note += " Amber stripes are spikes."
		}
		if t.sent.Thinned() {
			throughput.Note += " " + chart.ThinnedNote
		}
		backlog := t.chart("Backlog", metric.Count, chart.Series{Name: "acknowledged, not yet received", Points: t.backlog.Points()})
		latency := latencyChart(t, "Latency, end to end", &t.latency)
		latency.Series = append(append(latency.Series, eventDots(t)...), t.spikes)
		throughput.Whole, backlog.Whole = true, true
		if section.Add(page.Charts{throughput}); !r.Delivery.NotChecked {
			section.Add(page.Charts{backlog})
		}
		section.Add(page.Charts{latency})
		// It is not in older runs, nor in those whose broker does not acknowledge.
		if publish := latencyChart(t, "Publish latency, until the acknowledgement", &t.publish); !publish.Empty() {
			section.Add(page.Charts{publish})
		}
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

// intendedRate draws a shape, as far as the run got. It has a point each second too, for the read-out.
func intendedRate(r *run) []chart.Point {
	curve := r.Workload.Shape.Curve()
	if curve == nil || r.Window == nil {
		return nil
	}
	var trace chart.Trace
	start := r.timeline.seconds(r.Window.From)
	add := func(at time.Duration, rate float64) {
		if x := start + at.Seconds(); x <= r.timeline.last {
			trace.Add(x, rate)
		}
	}
	step := max(time.Second, curve.Length()/200)
	for _, p := range curve {
		for at := p.Start; at < p.Start+p.Length; at += step {
			add(at, curve.Rate(at))
		}
		add(p.Start+p.Length, p.To)
	}
	return trace.Points()
}

func latencyChart(t *timeline, title string, l *latencyTrace) chart.Chart {
	c := t.chart(title, metric.Seconds,
		chart.Series{Name: "max", Color: 3, Points: l.max.Points()},
		chart.Series{Name: "p99", Color: 2, Points: l.p99.Points()},
		chart.Series{Name: "p50", Color: 1, Points: l.p50.Points()})
	c.Y.Scale, c.Whole = chart.Logarithmic, true
	return c
}
