package launcher

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/perfrun/perfrun/internal/analysis/verdict"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/faults"
	"github.com/perfrun/perfrun/internal/scenario"
)

// judge completes the result: figures, problems with the first cause first, and status.
func (r *run) judge(ctx context.Context, interrupted bool) {
	r.mu.Lock()
	r.result.Problems = slices.Concat(r.crashes, r.result.Problems)
	r.mu.Unlock()
	if r.cluster != nil {
		for _, m := range r.cluster.Members {
			r.result.Components = append(r.result.Components, m.Describe())
		}
	}
	// A broker that did not come back is the cause of the losses that follow.
	r.judgeFaults()
	r.judgeDelivery()
	if r.finished != nil {
		r.addMetrics()
	}
	r.judgeRecovery()
	r.observers.Report(ctx, r.result)
	if r.finished != nil {
		r.fail(r.finished.NoData()...)
		r.doubt(r.finished.Doubts(r.scenario)...)
		if len(r.finished.Strain(r.scenario)) == 0 { // else the warning has been given
			r.doubt(verdict.StepDoubts(r.trials, r.result.Metrics["throughput.capacity"])...)
		}
		r.doubt(verdict.SilenceDoubts(r.monitor.LongestPoll())...)
		r.doubt(verdict.ClockDoubts(r.result.Clocks, r.result.Metrics)...)
	} else {
		// Figures of half a run would be compared as if they were whole.
		clear(r.result.Metrics)
	}
	thresholds, broken := verdict.Thresholds(r.scenario.Thresholds, r.result.Metrics, r.result.MetricDefinitions)
	if r.result.Thresholds = thresholds; r.finished != nil {
		r.fail(broken...)
	}
	if interrupted && len(r.result.Problems) == 0 {
		r.fail(result.Problem{Kind: result.KindInterrupted, Message: "interrupted after the measurement, whose figures are whole"})
	}
	r.phase("", nil)
	r.result.Status = verdict.Status(r.result.Problems)
}

func (r *run) judgeDelivery() {
	problems, warnings := verdict.Delivery(r.result.Delivery, r.scenario.Workload.Delivery)
	// Sends are expected to fail during a fault, and while probing beyond the capacity.
	mode := r.scenario.Workload.Rate.Mode
	expected := len(r.scenario.Faults) > 0 || mode == scenario.RateFind || mode == scenario.RateSteps
	if message := verdict.Sends(r.result.Delivery); message != "" && r.result.Delivery.Complete && !expected {
		problems = append(problems, result.Problem{Kind: result.KindSends, Message: message})
	} else if message != "" {
		warnings = append(warnings, result.Warning{Kind: result.KindSends, Message: message})
	}
	for _, problem := range problems {
		if broker := r.broker(); broker != nil {
			problem.Component = broker.Name
		}
		r.fail(problem)
	}
	for _, warning := range warnings {
		r.warn(warning)
	}
}

func (r *run) addMetrics() {
	metrics, d := r.result.Metrics, r.result.Delivery
	maps.Copy(metrics, r.finished.Metrics())
	_, maxBacklog := r.monitor.Latest()
	for name, count := range map[string]int64{
		"backlog.max": maxBacklog, "delivery.duplicates": d.Duplicates, "delivery.outOfOrder": d.OutOfOrder,
		"delivery.lost": d.Lost, "delivery.invalid": d.Invalid, "delivery.failed": d.Failed, "delivery.unknown": d.Unknown,
	} {
		metrics[name] = float64(count)
	}
	for component, peak := range r.meters.Peaks() {
		metrics["memory.peak."+component] = float64(peak)
	}
}

func (r *run) judgeFaults() {
	if r.injector == nil {
		return
	}
	for _, f := range r.injector.Applied() {
		if f.Error != "" {
			r.blameFault(f.Fault, fmt.Sprintf("the fault %s %s could not be applied: %s", f.Action, f.Target, f.Error))
		}
	}
}

func (r *run) blameFault(f result.Fault, message string) {
	problem := result.Problem{Kind: result.KindFault, Message: message}
	if members := r.cluster.Find(f.Target); len(members) > 0 {
		problem.Component = members[0].Name
	}
	r.fail(problem)
}

func (r *run) judgeRecovery() {
	if r.injector == nil {
		return
	}
	var lost []int64
	for _, app := range r.result.Delivery.Applications {
		lost = append(lost, app.Lost)
	}
	outcomes := r.history.Assess(r.injector.Applied(), lost)
	faults.AddMetrics(r.result.Metrics, outcomes)
	for _, o := range outcomes {
		r.result.Faults = append(r.result.Faults, o.Fault)
		if o.Stuck && r.finished != nil {
			r.blameFault(o.Fault, fmt.Sprintf("no send was acknowledged again after the fault %s %s had ended", o.Action, o.Target))
		}
	}
}

func (r *run) joinsLate(application int) bool {
	return slices.Contains(slices.Concat(faults.Joiners(r.scenario)...), application)
}
