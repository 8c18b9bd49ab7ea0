package launcher

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/perfrun/perfrun/internal/agent/load"
	"github.com/perfrun/perfrun/internal/analysis/verdict"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

const (
	longestProbe = 10 * time.Second
	// A rate that a short probe held may not last. It is then lowered and tried again.
	confirmations = 6
	backOff       = 0.85
)

// findCapacity searches with short probes for the highest rate that holds. The
// measurement is the full-length run that confirms it.
func (r *run) findCapacity(ctx context.Context) error {
	length := longestProbe
	if duration := r.scenario.Workload.Duration.Std(); duration > 0 {
		length = min(length, duration)
	}
	flatOut, err := r.trial(ctx, "probe flat out", load.Stage{Duration: length})
	if err != nil {
		return err
	}
	rate, err := verdict.Search(flatOut.Metrics()["throughput.delivered"], func(rate float64) (bool, error) {
		m, err := r.trial(ctx, "probe at "+metric.PerSecond.Format(rate), load.Stage{Rate: rate, Duration: length})
		if err != nil {
			return false, err
		}
		return r.sayStep(r.step(m)), nil
	})
	for tries := 0; err == nil && rate >= 1 && tries < confirmations; tries++ {
		r.renamePhase("measure", "failed confirmation")
		r.say("confirming " + metric.PerSecond.Format(rate))
		r.meters.ForgetPeaks() // those of overloaded probes say nothing of this rate
		if err := r.measureAt(ctx, []float64{rate}); err != nil {
			return err
		}
		if r.sayStep(r.step(r.measured)) {
			r.result.Metrics["throughput.capacity"] = rate
			return nil
		}
		rate = math.Floor(rate * backOff)
	}
	if err != nil {
		return err
	}
	message := "no rate held: nothing was delivered flat out"
	if n := len(r.result.Steps); n > 0 {
		last := r.result.Steps[n-1]
		message = "no rate held"
		if r.measured != nil {
			message = "no rate that held in a probe held again in the measurement"
		}
		message += fmt.Sprintf("; at %s, the last one tried, %s", metric.PerSecond.Format(last.Rate), last.Reason)
	}
	r.fail(result.Problem{Kind: result.KindThreshold, Message: message})
	return nil
}

func (r *run) sayStep(step result.Step) (held bool) {
	if step.Held {
		r.say(fmt.Sprintf("%s held, with p99 %s", metric.PerSecond.Format(step.Rate), metric.Seconds.Format(step.Metrics["latency.p99"])))
	} else {
		r.say(fmt.Sprintf("%s did not hold: %s", metric.PerSecond.Format(step.Rate), step.Reason))
	}
	return step.Held
}
