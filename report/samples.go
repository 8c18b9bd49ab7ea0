package report

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/render/chart"
	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

// timeline is samples.jsonl, thinned as it is read so that a run of any length fits.
type timeline struct {
	origin     time.Time // second zero of every chart
	originName string
	samples    int
	err        error // why the samples end early

	sent, published, delivered, backlog chart.Trace
	p50, p99, max                       chart.Trace

	// usage is by replica while there are few, and by component otherwise.
	usage   map[string]*usageTrace
	grouped bool

	events []eventGroup
	bands  []chart.Band
	marks  []chart.Mark
}

type usageTrace struct {
	cores, throttled, memory chart.Trace
}

func readTimeline(dir string, r *result.Result) *timeline {
	t := &timeline{usage: map[string]*usageTrace{}, grouped: len(r.Components) > chart.Colors}
	t.origin, t.originName = origin(r)
	groups := map[string]string{}
	for _, component := range r.Components {
		if t.grouped && component.Component != "" {
			groups[component.Name] = component.Component
		}
	}
	t.err = result.EachSample(dir, func(sample result.Sample) { t.add(sample, groups) })
	for i, phase := range r.Phases {
		to := math.MaxFloat32 // a phase that never ended
		if !phase.To.IsZero() {
			to = t.seconds(phase.To)
		}
		t.bands = append(t.bands, chart.Band{From: t.seconds(phase.From), To: to, Label: phase.Name, Shaded: shaded(phase.Name, i)})
	}
	for _, fault := range r.Faults {
		if fault.At.IsZero() {
			continue
		}
		mark := chart.Mark{At: t.seconds(fault.At), Label: join(" ", fault.Action, fault.Target)}
		mark.To = max(mark.At, t.seconds(fault.Ended))
		t.marks = append(t.marks, mark)
	}
	t.events = groupEvents(r.AllEvents())
	t.marks = append(t.marks, eventMarks(t)...)
	return t
}

// origin is the first measured send where there was one, as faults are timed from it.
func origin(r *result.Result) (time.Time, string) {
	if r.Window != nil && !r.Window.From.IsZero() && len(r.Steps) == 0 {
		return r.Window.From, "the first measured send"
	}
	for _, phase := range slices.Backward(r.Phases) { // a search may have measured several times
		if phase.Name == "measure" {
			return phase.From, "the start of the measurement"
		}
	}
	if len(r.Phases) > 0 {
		return r.Phases[0].From, "the start of the run"
	}
	return time.Time{}, "the first sample"
}

// shaded sets apart what is in no figure, and every other step or probe.
func shaded(phase string, position int) bool {
	switch phase {
	case "measure":
		return false
	case "start", "warm-up", "drain", "collect", "failed confirmation":
		return true
	}
	return position%2 == 1
}

func (t *timeline) add(sample result.Sample, groups map[string]string) {
	if t.origin.IsZero() {
		t.origin = sample.At
	}
	t.samples++
	x, missing := t.seconds(sample.At), math.NaN()
	t.sent.Add(x, sample.Sent)
	t.published.Add(x, sample.Published)
	t.delivered.Add(x, sample.Delivered)
	t.backlog.Add(x, float64(sample.Backlog))
	latency := result.Latency{P50: missing, P99: missing, Max: missing}
	if sample.Latency != nil {
		latency = *sample.Latency
	}
	t.p50.Add(x, latency.P50)
	t.p99.Add(x, latency.P99)
	t.max.Add(x, latency.Max)

	totals := make(map[string]result.Usage, len(t.usage))
	for name, usage := range sample.Components {
		name = cmp.Or(groups[name], name)
		total := totals[name]
		totals[name] = result.Usage{Cores: total.Cores + usage.Cores, Throttled: max(total.Throttled, usage.Throttled), Memory: max(total.Memory, usage.Memory)}
		if t.usage[name] == nil {
			t.usage[name] = &usageTrace{}
		}
	}
	for name, trace := range t.usage {
		cores, throttled, memory := missing, missing, missing
		if total, ok := totals[name]; ok {
			cores, throttled, memory = total.Cores, total.Throttled, float64(total.Memory)
		}
		trace.cores.Add(x, cores)
		trace.throttled.Add(x, throttled)
		trace.memory.Add(x, memory)
	}
}

func (t *timeline) seconds(at time.Time) float64 { return at.Sub(t.origin).Seconds() }

// cell shows a moment on the charts' time axis.
func (t *timeline) cell(at time.Time) page.Cell {
	switch {
	case at.IsZero():
		return page.NoData
	case t.origin.IsZero():
		return page.Number(moment(at))
	}
	return page.Number(at.Sub(t.origin).Round(time.Millisecond).String())
}

// chart plots series over the run's time, with its phases, faults and events.
func (t *timeline) chart(title string, unit metric.Unit, series ...chart.Series) chart.Chart {
	return chart.Chart{
		Title: title, X: chart.Axis{Scale: chart.Elapsed}, Y: chart.Axis{Unit: unit},
		Series: series, Bands: t.bands, Marks: t.marks,
	}
}
