package verdict

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
)

// Evidence is what a run recorded.
type Evidence struct {
	Scenario *scenario.Scenario
	// Broker is the replica that violations are put down to; empty for a broker outside the run.
	Broker   string
	Delivery result.Delivery
	Clocks   []result.Clock

	// Window is nil unless the measured window was drained and the final counts were taken.
	Window      *Measurement
	MaxBacklog  int64
	MemoryPeaks map[string]int64 // by component
	LongestPoll time.Duration

	Trials  []Trial // steps and probes
	Faults  []measure.Fault
	History History
}

// Findings are what follows from the evidence. The first problem is the first cause.
type Findings struct {
	Metrics  map[string]float64
	Faults   []result.Fault
	Problems []result.Problem
	Warnings []result.Warning
}

// Judge works out a run's figures, problems and doubts, apart from its thresholds,
// which may also be about the observers' figures.
func Judge(e Evidence) Findings {
	f := Findings{Metrics: map[string]float64{}}
	f.addCapacity(e)
	// A broker that did not come back is the cause of the losses that follow.
	for _, fault := range e.Faults {
		if fault.Error != "" {
			f.blameFault(fault, "the fault %s %s could not be applied: %s", fault.Action, fault.Target, fault.Error)
		}
	}
	f.addDelivery(e)
	f.addRecovery(e)
	if e.Window == nil {
		if e.Delivery.Complete && len(f.Problems) == 0 {
			f.Problems = append(f.Problems, result.Problem{Kind: result.KindNoData, Message: "no window was measured, so there is nothing to judge"})
		}
		return f
	}
	f.addMetrics(e)
	f.Problems = append(f.Problems, e.Window.NoData()...)
	f.Warnings = append(f.Warnings, e.Window.Doubts(e.Scenario)...)
	if len(e.Window.Strain(e.Scenario)) == 0 { // else that doubt has been raised
		f.Warnings = append(f.Warnings, StepDoubts(e.Trials, f.Metrics["throughput.capacity"])...)
	}
	f.Warnings = slices.Concat(f.Warnings, SilenceDoubts(e.LongestPoll), ClockDoubts(e.Clocks, f.Metrics))
	return f
}

// addCapacity gives the outcome of a search that ran to its end: the rate of its last trial, if that confirmed it.
func (f *Findings) addCapacity(e Evidence) {
	if e.Scenario.Workload.Rate.Mode != scenario.RateFind || !e.Delivery.Complete {
		return
	}
	message := "no rate held: nothing was delivered flat out"
	if n := len(e.Trials); n > 0 {
		last := e.Trials[n-1]
		if last.Confirmation && last.Held {
			f.Metrics["throughput.capacity"] = last.Rate
			return
		}
		message = "no rate held"
		if last.Confirmation {
			message = "no rate that held in a probe held again in the measurement"
		}
		message += fmt.Sprintf("; at %s, the last one tried, %s", metric.PerSecond.Format(last.Rate), last.Reason)
	}
	f.Problems = append(f.Problems, result.Problem{Kind: result.KindThreshold, Message: message})
}

func (f *Findings) addDelivery(e Evidence) {
	d, w := e.Delivery, e.Scenario.Workload
	problems, warnings := Delivery(d, w.Delivery)
	// Sends are expected to fail during a fault, and while probing beyond the capacity.
	expected := len(e.Scenario.Faults) > 0 || w.Rate.Mode == scenario.RateFind || w.Rate.Mode == scenario.RateSteps
	message := Sends(measure.Sends{Sent: d.Sent, Failed: d.Failed, Unknown: d.Unknown, Errors: d.SendErrors})
	if message != "" && d.Complete && !expected {
		problems = append(problems, result.Problem{Kind: result.KindSends, Message: message})
	} else if message != "" {
		warnings = append(warnings, result.Warning{Kind: result.KindSends, Value: float64(d.Failed + d.Unknown), Message: message})
	}
	for i := range problems {
		problems[i].Component = e.Broker
	}
	f.Problems, f.Warnings = append(f.Problems, problems...), append(f.Warnings, warnings...)
}

func (f *Findings) addRecovery(e Evidence) {
	var lost []int64
	for _, app := range e.Delivery.Applications {
		lost = append(lost, app.Lost)
	}
	outcomes := e.History.assessAll(e.Faults, lost)
	addFaultMetrics(f.Metrics, outcomes)
	for _, o := range outcomes {
		f.Faults = append(f.Faults, o.Fault.Fault)
		if o.stuck && e.Window != nil {
			f.blameFault(o.Fault, "no send was acknowledged again after the fault %s %s had ended", o.Action, o.Target)
		}
	}
}

func (f *Findings) blameFault(fault measure.Fault, format string, args ...any) {
	f.Problems = append(f.Problems, result.Problem{Kind: result.KindFault, Message: fmt.Sprintf(format, args...), Component: fault.Replica})
}

func (f *Findings) addMetrics(e Evidence) {
	maps.Copy(f.Metrics, e.Window.Metrics())
	d := e.Delivery
	for name, count := range map[string]int64{
		"backlog.max": e.MaxBacklog, "delivery.duplicates": d.Duplicates, "delivery.outOfOrder": d.OutOfOrder,
		"delivery.lost": d.Lost, "delivery.invalid": d.Invalid, "delivery.failed": d.Failed, "delivery.unknown": d.Unknown,
	} {
		f.Metrics[name] = float64(count)
	}
	for component, peak := range e.MemoryPeaks {
		f.Metrics["memory.peak."+component] = float64(peak)
	}
}
