package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/perfrun/perfrun/internal/render/chart"
	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

// The most events of one name that are drawn as dots, and as marks.
const (
	maxDots  = 200
	maxMarks = 20
)

const maxExits = 100

// eventGroup is the events of one name, in order of time.
type eventGroup []result.Event

func groupEvents(events []result.Event) (groups []eventGroup) {
	byName := map[string]eventGroup{}
	for _, event := range events {
		byName[event.Name] = append(byName[event.Name], event)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		groups = append(groups, byName[name])
	}
	return groups
}

func byLength(a, b result.Event) int { return cmp.Compare(a.Seconds, b.Seconds) }

// thinned keeps the longest of each stretch, of the events that lasted or else of the instants.
func (g eventGroup) thinned(lasting bool, most int) (kept []result.Event) {
	events := slices.DeleteFunc(slices.Clone(g), func(e result.Event) bool { return e.Seconds > 0 != lasting })
	for stretch := range slices.Chunk(events, max(len(events)-1, 0)/most+1) {
		kept = append(kept, slices.MaxFunc(stretch, byLength))
	}
	return kept
}

// eventDots puts each event that lasted at the height of its length, beside the latency that it may explain.
func eventDots(t *timeline) (all []chart.Series) {
	colors := []int{4, 6, 7, 8} // those that the latency's percentiles and the spikes leave
	for _, group := range t.events {
		series := chart.Series{Name: group[0].Name, Style: chart.Dots, Color: colors[len(all)%len(colors)]}
		for _, event := range group.thinned(true, maxDots) {
			series.Points = append(series.Points, chart.Point{X: t.seconds(event.At), Y: event.Seconds, Label: event.Component})
		}
		if len(series.Points) > 0 {
			all = append(all, series)
		}
	}
	return all
}

// eventMarks puts each instant on the time axis.
func eventMarks(t *timeline) (marks []chart.Mark) {
	for _, group := range t.events {
		for _, event := range group.thinned(false, maxMarks) {
			mark := chart.Mark{At: t.seconds(event.At), Label: join(" ", event.Name, event.Component), Tone: chart.Neutral}
			if event.Name == result.EventOutOfMemory {
				mark.Tone = chart.Bad
			}
			marks = append(marks, mark)
		}
	}
	return marks
}

// exitMarks puts the first exits on the time axis. One that no fault caused is red.
func exitMarks(t *timeline, components []result.Component) (marks []chart.Mark) {
	for _, component := range components {
		for i, exit := range component.Exits {
			if exit.At.IsZero() || t.origin.IsZero() {
				continue
			}
			mark := chart.Mark{At: t.seconds(exit.At), Label: fmt.Sprintf("%s exited with %d", component.Name, exit.Code)}
			if memory := outOfMemoryBefore(component, i); memory != "" {
				mark.Label = memory + ": " + mark.Label // a chart shows only the start of a long label
			}
			if exit.Planned {
				mark.Tone, mark.Quiet = chart.Neutral, true // its fault has the label
			}
			marks = append(marks, mark)
			t.axis.Include(mark.At)
		}
	}
	slices.SortStableFunc(marks, func(a, b chart.Mark) int { return cmp.Compare(a.At, b.At) })
	return marks[:min(len(marks), maxExits)]
}

func eventTable(t *timeline) page.Table {
	table := page.Table{Columns: []string{"Event", "Recorded", "First at", "Longest", "Longest at", "In"}}
	for _, group := range t.events {
		var length, at page.Cell
		longest := slices.MaxFunc(group, byLength)
		if longest.Seconds > 0 {
			length, at = page.Number(metric.Seconds.Format(longest.Seconds)), t.cell(longest.At)
		}
		components := map[string]bool{}
		for _, event := range group {
			components[event.Component] = true
		}
		in := termtext.Shorten(join(", ", slices.Sorted(maps.Keys(components))...), 80)
		table.Add(page.Word(longest.Name), page.Integer(int64(len(group))), t.cell(group[0].At), length, at, page.Word(in))
	}
	return table.Compact()
}
