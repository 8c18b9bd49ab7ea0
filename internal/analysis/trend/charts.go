package trend

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/perfrun/perfrun/internal/render/chart"
	"github.com/perfrun/perfrun/internal/render/page"
)

// maxDots is the count of nights from which dots would hide each other.
const maxDots = 120

// charts draws the gated metrics one to a row, or the others in pairs.
func (s *Series) charts(gated bool) []page.Block {
	days, labels := make([]string, s.Nights), make([]string, s.Nights)
	for i, n := range s.nights {
		run := n[0]
		days[i] = cmp.Or(day(run), "night "+strconv.Itoa(i+1))
		labels[i] = days[i] + " · " + runName(run)
		if len(n) > 1 {
			labels[i] += " · median of " + strconv.Itoa(len(n)) + " runs"
		}
	}
	var charts page.Charts
	var zeros []string
	for _, m := range s.metrics {
		switch {
		case m.gated() != gated:
		case slices.Min(m.values) == 0 && slices.Max(m.values) == 0:
			zeros = append(zeros, m.name)
		default:
			charts = append(charts, s.chart(m, days, labels))
		}
	}
	perRow := 2
	if gated {
		perRow = 1
	}
	var blocks []page.Block
	for row := range slices.Chunk(charts, perRow) {
		blocks = append(blocks, row)
	}
	if len(zeros) > 0 {
		blocks = append(blocks, page.Text("Zero in every run: "+strings.Join(zeros, ", ")+"."))
	}
	return blocks
}

func (s *Series) chart(m *history, days, labels []string) chart.Chart {
	var trace chart.Trace
	for i, value := range m.values {
		trace.Add(float64(m.positions[i]), value)
	}
	values := chart.Series{Name: "night", Style: chart.Dots, Color: 1, Points: trace.Points()}
	if len(m.values) > maxDots {
		values.Style = chart.Line
	}
	for i, point := range values.Points {
		values.Points[i].Label = labels[int(point.X)]
	}
	c := chart.Chart{
		Title: m.name, Series: []chart.Series{values},
		X: chart.Axis{Scale: chart.Named, Names: days}, Y: chart.Axis{Scale: chart.Tight, Unit: m.definition.Unit},
	}
	for _, l := range m.levels {
		c.Series = append(c.Series, chart.Series{Style: chart.Guide, Color: 2, Points: []chart.Point{
			{X: float64(m.positions[l.from]) - 0.5, Y: l.median}, {X: float64(m.positions[l.to-1]) + 0.5, Y: l.median},
		}})
	}
	for _, at := range m.boundaries() {
		c.Marks = append(c.Marks, chart.Mark{At: float64(m.positions[at]) - 0.5, Label: "meaning changed"})
	}
	for _, change := range s.Changes {
		if change.Metric == m.name {
			label := change.Change.String()
			if change.After.Revision != "" {
				label += " at " + runName(change.After.run)
			}
			tone := chart.Good
			if change.Worse {
				tone = chart.Bad
			}
			c.Marks = append(c.Marks, chart.Mark{At: float64(change.position) - 0.5, Label: label, Tone: tone})
		}
	}
	return c
}
