package trend

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/perfrun/perfrun/internal/render/chart"
	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result/runs"
)

// maxDots is the count of nights from which dots would hide each other.
const maxDots = 120

// charts draws the gated metrics one to a row, or the others in pairs.
func (s *Series) charts(gated bool, links links) []page.Block {
	days, labels := make([]string, s.Nights), make([]string, s.Nights)
	for i, n := range s.nights {
		run := n[0]
		days[i] = cmp.Or(day(run), "night "+strconv.Itoa(i+1))
		labels[i] = days[i] + " · " + runName(run)
		if len(n) > 1 {
			labels[i] += " · median of " + strconv.Itoa(len(n)) + " runs"
		}
		for _, doubt := range s.Points[i].Doubts {
			labels[i] += " · doubt: " + termtext.Shorten(doubt, 120)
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
			charts = append(charts, s.chart(m, days, labels, links))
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

// nearest is the run of a night whose own value is closest to the night's.
func (m *history) nearest(n night, value float64) runs.Run {
	distance := func(run runs.Run) float64 {
		if own, ok := m.valueIn(run.Result); ok {
			return math.Abs(own - value)
		}
		return math.Inf(1)
	}
	return slices.MinFunc(n, func(a, b runs.Run) int { return cmp.Compare(distance(a), distance(b)) })
}

func (s *Series) chart(m *history, days, labels []string, links links) chart.Chart {
	var trace chart.Trace
	for i, value := range m.values {
		trace.Add(float64(m.positions[i]), value)
	}
	values := chart.Series{Name: "night", Style: chart.Dots, Color: 1, Points: trace.Points()}
	if len(m.values) > maxDots {
		values.Style = chart.Line
	}
	doubted := chart.Series{Name: "night with doubts", Style: chart.Dots, Color: 5}
	for i := range values.Points {
		point := &values.Points[i]
		position := int(point.X)
		point.Label, point.Href = labels[position], links.href(m.nearest(s.nights[position], point.Y))
		if len(s.Points[position].Doubts) > 0 {
			doubted.Points = append(doubted.Points, *point)
		}
	}
	if values.Style == chart.Dots {
		values.Points = slices.DeleteFunc(values.Points, func(p chart.Point) bool { return len(s.Points[int(p.X)].Doubts) > 0 })
	}
	c := chart.Chart{
		Title: m.name, Series: []chart.Series{values, doubted},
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
