package report

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/perfrun/perfrun/internal/render/chart"
	"github.com/perfrun/perfrun/internal/render/flame"
	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

const (
	shownSpikes = 8
	spikeColor  = 5
)

func spikesSection(r *run) page.Section {
	section := page.Section{Title: "Spikes"}
	if search := r.SpikeSearch; search != nil {
		threshold := metric.Seconds.Format(search.Threshold)
		switch listed := len(r.Spikes); {
		case search.Found > listed:
			section.Add(page.Text(fmt.Sprintf("%s reached %s or more, of which the highest %s are listed.",
				termtext.Count(search.Found, "spike"), threshold, metric.Integer(int64(listed)))))
		case listed == 0:
			section.Add(page.Text("No spike was found. A latency of " + threshold + " or more would have been one."))
		default:
			section.Add(page.Text(fmt.Sprintf("%s reached %s or more.", termtext.Count(listed, "spike"), threshold)))
		}
	}
	table := page.Table{Columns: []string{"Time", "Highest latency", "Side", "Cause", "Component", "Evidence"}}
	for _, spike := range highestFirst(r.Spikes) {
		cause := page.Word(string(spike.Cause))
		if spike.Cause == result.CauseUnknown {
			cause = cause.In(page.Muted)
		}
		table.Add(r.timeline.spikeLink(spike), page.Number(metric.Seconds.Format(spike.Latency)),
			page.Word(spike.Side), cause, page.Word(spike.Component), page.Word(spike.Evidence))
	}
	section.Add(table.Compact().Folded(shownSpikes)...)
	return section
}

func highestFirst(spikes []result.Spike) []result.Spike {
	return slices.SortedStableFunc(slices.Values(spikes), func(a, b result.Spike) int { return cmp.Compare(b.Latency, a.Latency) })
}

// stretch is a spike on the charts' axis, in whole milliseconds.
func (t *timeline) stretch(spike result.Spike) flame.Stretch {
	from := spike.From.Sub(t.origin).Truncate(time.Millisecond)
	return flame.Stretch{From: from, To: max(from+time.Millisecond, spike.To.Sub(t.origin).Round(time.Millisecond))}
}

// spikeLink selects a spike's time in the page, with the profile of the component that is to blame.
func (t *timeline) spikeLink(spike result.Spike) page.Cell {
	seconds := func(d time.Duration) string { return strconv.FormatFloat(float64(d.Milliseconds())/1000, 'f', -1, 64) }
	s := t.stretch(spike)
	values := "from=" + seconds(s.From) + "&to=" + seconds(s.To)
	if spike.Component != "" {
		values += "&profile=" + url.QueryEscape(spike.Component)
	}
	return page.Link(seconds(s.From)+"s to "+seconds(s.To)+"s", result.PageFile).With(values)
}

// addSpikes puts them on every chart as stripes, and gives them as dots at their highest latency.
func (t *timeline) addSpikes(spikes []result.Spike) chart.Series {
	dots := chart.Series{Name: "spike", Style: chart.Dots, Color: spikeColor}
	for _, spike := range slices.SortedStableFunc(slices.Values(spikes), func(a, b result.Spike) int { return a.From.Compare(b.From) }) {
		from, to := t.seconds(spike.From), t.seconds(spike.To)
		t.axis.Include(from)
		t.axis.Include(to)
		t.axis.Stripes = append(t.axis.Stripes, chart.Band{From: from, To: to})
		dots.Points = append(dots.Points, chart.Point{X: (from + to) / 2, Y: spike.Latency, Label: join(" in ", string(spike.Cause), spike.Component)})
	}
	return dots
}
