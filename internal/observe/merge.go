package observe

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

// merger adds one observer's report to a result, within the result's bounds.
type merger struct {
	*result.Result
	observer string
	declared metric.Catalog
	warn     func(result.Warning)
}

func (m merger) merge(report Report) {
	for i := range m.Components {
		c := &m.Components[i]
		c.Profiles = append(c.Profiles, report.Profiles[c.Name]...)
		c.Memory = cmp.Or(report.Memory[c.Name], c.Memory)
	}
	for _, cause := range report.Causes {
		m.Problems = slices.DeleteFunc(m.Problems, func(p result.Problem) bool {
			return p.Component == cause.Component && (p.Kind == result.KindCrash || p.Kind == cause.Kind)
		})
	}
	m.Problems = slices.Insert(m.Problems, 0, report.Causes...)
	m.addMetrics(report.Metrics, report.Definitions)
	m.addSeries(report.Series)
	m.addEvents(report.Events)
}

func (m merger) leaveOut(what, why string) {
	m.warn(result.Warningf(result.KindObserver, "", "the result leaves out %s of the %s observer, since %s", what, m.observer, why))
}

// finite is false for the numbers that JSON cannot hold.
func finite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

func (m merger) addMetrics(metrics map[string]float64, found metric.Catalog) {
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		definition, _, known := m.declared.Lookup(name)
		if exact, _, ok := found.Lookup(name); ok {
			definition = exact
		}
		_, taken := m.Metrics[name]
		switch {
		case !known:
			m.leaveOut("the metric "+name, "the observer's definition does not declare it")
		case taken:
			m.leaveOut("the metric "+name, "the run has another of that name")
		case finite(metrics[name]): // anything else, such as 0/0, is no data
			m.Metrics[name] = metrics[name]
			if _, _, builtIn := metric.Lookup(name); !builtIn {
				m.MetricDefinitions = append(m.MetricDefinitions, definition)
			}
		}
	}
}

func (m merger) addSeries(all []result.Series) {
	for i, series := range all {
		if len(m.Series) == result.MaxSeries {
			m.leaveOut(fmt.Sprintf("%d series", len(all)-i), fmt.Sprintf("it holds at most %d", result.MaxSeries))
			return
		}
		if series.Readings = thin(markGaps(series.Readings)); len(series.Readings) > 0 {
			m.Series = append(m.Series, series)
		}
	}
}

func byTime(a, b result.Reading) int { return a.At.Compare(b.At) }

// markGaps sorts readings by time, and turns each that is no number into a gap before the next.
func markGaps(readings []result.Reading) (kept []result.Reading) {
	gap := false
	for _, reading := range slices.SortedStableFunc(slices.Values(readings), byTime) {
		reading.AfterGap = reading.AfterGap || gap && len(kept) > 0
		if gap = !finite(reading.Value); !gap {
			kept = append(kept, reading)
		}
	}
	return kept
}

// thin keeps, of too many readings, the lowest and highest of each stretch, so that no peak and no gap is lost.
func thin(readings []result.Reading) []result.Reading {
	if len(readings) <= result.MaxReadings {
		return readings
	}
	byValue := func(a, b result.Reading) int { return cmp.Compare(a.Value, b.Value) }
	var kept []result.Reading
	gap := false
	for stretch := range slices.Chunk(readings, 2*len(readings)/result.MaxReadings+1) {
		low, high := slices.Index(stretch, slices.MinFunc(stretch, byValue)), slices.Index(stretch, slices.MaxFunc(stretch, byValue))
		for i, reading := range stretch {
			if gap = gap || reading.AfterGap; i == low || i == high {
				reading.AfterGap, gap = gap, false
				kept = append(kept, reading)
			}
		}
	}
	return kept
}

// addEvents keeps the longest events of each name.
func (m merger) addEvents(events []result.Event) {
	counts, refused := map[string]int{}, 0
	for _, event := range m.Events {
		counts[event.Name]++
	}
	longestFirst := func(a, b result.Event) int { return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), a.At.Compare(b.At)) }
	for _, event := range slices.SortedFunc(slices.Values(events), longestFirst) {
		switch count := counts[event.Name]; {
		case count == 0 && len(counts) == result.MaxEventNames:
			refused++
		case count < result.MaxEventsPerName && finite(event.Seconds):
			counts[event.Name]++
			event.At = event.At.UTC()
			m.Events = append(m.Events, event)
		}
	}
	slices.SortStableFunc(m.Events, func(a, b result.Event) int { return a.At.Compare(b.At) })
	if refused > 0 {
		m.leaveOut(termtext.Count(refused, "event"), fmt.Sprintf("it holds those of at most %d names", result.MaxEventNames))
	}
}
