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
	m.addMetrics(report.Metrics)
	m.addSeries(report.Series)
	m.addEvents(report.Events)
}

func (m merger) leaveOut(what, why string) {
	m.warn(result.Warningf(result.KindObserver, "", "the result leaves out %s of the %s observer, since %s", what, m.observer, why))
}

// finite is false for the numbers that JSON cannot hold.
func finite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

func (m merger) addMetrics(metrics map[string]float64) {
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		definition, _, known := m.declared.Lookup(name)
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
		readings := slices.DeleteFunc(slices.Clone(series.Readings), func(r result.Reading) bool { return !finite(r.Value) })
		if series.Readings = thin(readings); len(readings) > 0 {
			m.Series = append(m.Series, series)
		}
	}
}

// thin sorts readings by time. Of too many, it keeps the lowest and highest of each stretch, so that no peak is lost.
func thin(readings []result.Reading) []result.Reading {
	byTime := func(a, b result.Reading) int { return a.At.Compare(b.At) }
	byValue := func(a, b result.Reading) int { return cmp.Compare(a.Value, b.Value) }
	slices.SortStableFunc(readings, byTime)
	if len(readings) <= result.MaxReadings {
		return readings
	}
	var kept []result.Reading
	for stretch := range slices.Chunk(readings, 2*len(readings)/result.MaxReadings+1) {
		kept = append(kept, slices.MinFunc(stretch, byValue), slices.MaxFunc(stretch, byValue))
	}
	slices.SortStableFunc(kept, byTime)
	return slices.Compact(kept)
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
