package result

import (
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/result/metric"
)

// The bounds on what result.json holds of the observers' series and events.
const (
	MaxSeries        = 200
	MaxReadings      = 600 // of one series
	MaxEventNames    = 20
	MaxEventsPerName = 2000
)

// Series is a figure that an observer followed over time.
type Series struct {
	Name      string      `json:"name"`
	Component string      `json:"component,omitempty"` // a Component's Name, or empty for the whole run
	Unit      metric.Unit `json:"unit"`
	Readings  []Reading   `json:"readings"` // in order of time
}

// Reading is one value of a series, on the run's clock.
type Reading struct {
	At    time.Time `json:"at"`
	Value float64   `json:"value"`
	// AfterGap says that the value is not known between the reading before and this one.
	AfterGap bool `json:"afterGap,omitempty"`
}

// Event is something that an observer saw happen, on the run's clock.
type Event struct {
	Name      string    `json:"name"`
	Component string    `json:"component,omitempty"` // a Component's Name, or empty for the whole run
	At        time.Time `json:"at"`
	Seconds   float64   `json:"seconds,omitempty"` // how long it lasted; absent for an instant
}

// Event is the pause as an event of a component.
func (p Pause) Event(component string) Event {
	return Event{Name: "GC pause", Component: component, At: p.At.UTC(), Seconds: p.Seconds}
}

// AllEvents lists the events in order of time. It adds the GC pauses that only the profiles
// have: all those of a run from before there were events, and those beyond MaxEventsPerName.
func (r *Result) AllEvents() []Event {
	events, listed := slices.Clone(r.Events), map[Event]bool{}
	for _, event := range events {
		listed[event] = true
	}
	for _, c := range r.Components {
		for _, profile := range c.Profiles {
			for _, pause := range profile.GCPauses {
				if event := pause.Event(c.Name); !listed[event] {
					events = append(events, event)
				}
			}
		}
	}
	slices.SortStableFunc(events, func(a, b Event) int { return a.At.Compare(b.At) })
	return events
}

func (r *Result) maskObservations(mask func(string) string) {
	for i := range r.MetricDefinitions {
		r.MetricDefinitions[i].Description = mask(r.MetricDefinitions[i].Description)
		r.MetricDefinitions[i].Source = mask(r.MetricDefinitions[i].Source)
	}
	for i := range r.Series {
		r.Series[i].Name = mask(r.Series[i].Name)
	}
	for i := range r.Events {
		r.Events[i].Name = mask(r.Events[i].Name)
	}
}
