package launcher

import (
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/render/summary"
	"github.com/perfrun/perfrun/internal/result"
)

// Result is the verdict on a run, and its figures.
type Result struct {
	// Dir is the run directory.
	Dir string
	// Status is passed, failed, error or interrupted.
	Status string
	// Summary is the verdict as perfrun run prints it.
	Summary string

	// Problems say why the run did not pass, with the first cause first.
	Problems []Finding
	// Doubts make the figures less trustworthy, and Warnings are the other remarks. Neither fails a run.
	Doubts, Warnings []Finding

	Delivery Delivery
	// Latency is from a message's intended time to its delivery, and Publish to its acknowledgement. Each is nil without data.
	// For requests alone, both end at the answer.
	Latency, Publish *Percentiles

	metrics map[string]float64
}

// Finding is a problem, a doubt or a warning.
type Finding struct {
	// Kind is as in result.json, such as lost, crash or threshold. Go by it, and not by Message.
	Kind string
	// Component is the component or replica that it is about, if any.
	Component string
	Message   string
}

// Delivery counts every message, warm-up included. Counts of deliveries are summed over the applications.
type Delivery struct {
	Sent, Acknowledged, Failed, Unknown             int64
	Received, Lost, Duplicates, OutOfOrder, Invalid int64
	// Foreign were not of this run. NotDrained were still coming when the drain had to end, and are not among Lost.
	Foreign, NotDrained int64
	// LostFromStorage is nil unless an audit read everything back.
	LostFromStorage *int64
	// Complete says that Lost is known. It is false if the run ended before that could be worked out, or if NotChecked is true.
	Complete bool
	// NotChecked is a run of requests alone, which received nothing. Only its counts of sends mean anything.
	NotChecked bool
}

// Percentiles are those of one timing over the measured messages.
type Percentiles struct{ P50, P90, P99, P999, Max time.Duration }

// ReadResult reads a run directory, which any release of perfrun may have written.
func ReadResult(dir string) (*Result, error) {
	r, err := result.Read(dir)
	if err != nil {
		return nil, err
	}
	return newResult(r, dir), nil
}

// Passed reports whether the run passed.
func (r *Result) Passed() bool { return r.Status == result.Passed }

// Metric gives a figure, such as throughput.delivered, in seconds, bytes or counts. It is false if the
// run has no data under that name. The command perfrun list --metrics lists the names.
func (r *Result) Metric(name string) (value float64, measured bool) {
	value, measured = r.metrics[name]
	return value, measured
}

func newResult(from *result.Result, dir string) *Result {
	d := from.Delivery
	r := &Result{
		Dir: dir, Status: from.Status, Summary: summarize(from, dir), metrics: from.Metrics,
		Delivery: Delivery{
			Sent: d.Sent, Acknowledged: d.Acknowledged, Failed: d.Failed, Unknown: d.Unknown,
			Received: d.Received, Lost: d.Lost, Duplicates: d.Duplicates, OutOfOrder: d.OutOfOrder, Invalid: d.Invalid,
			Foreign: d.Foreign, NotDrained: d.NotDrained, LostFromStorage: d.LostFromStorage, Complete: d.Complete && !d.NotChecked, NotChecked: d.NotChecked,
		},
	}
	r.Latency, r.Publish = r.percentiles("latency."), r.percentiles("publish.")
	for _, p := range from.Problems {
		r.Problems = append(r.Problems, Finding{Kind: string(p.Kind), Component: p.Component, Message: p.Message})
	}
	for _, w := range from.Warnings {
		if found := (Finding{Kind: string(w.Kind), Component: w.Component, Message: w.Message}); w.Doubt {
			r.Doubts = append(r.Doubts, found)
		} else {
			r.Warnings = append(r.Warnings, found)
		}
	}
	return r
}

func (r *Result) percentiles(prefix string) *Percentiles {
	var p Percentiles
	for name, field := range map[string]*time.Duration{"p50": &p.P50, "p90": &p.P90, "p99": &p.P99, "p999": &p.P999, "max": &p.Max} {
		seconds, measured := r.Metric(prefix + name)
		if !measured {
			return nil
		}
		*field = time.Duration(seconds*1e9 + 0.5)
	}
	return &p
}

func summarize(r *result.Result, dir string) string {
	var text strings.Builder
	summary.Print(&text, r, dir, false)
	return strings.TrimSpace(text.String())
}
