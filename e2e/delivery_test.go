package e2e

import (
	"math"
	"testing"

	"github.com/perfrun/perfrun/internal/result"
)

var plantedAgent = program("./testdata/planted")

func startPlanted(t *testing.T, settings ...string) *run {
	return startRun(t, brief("local", append(set(settings...), "--agent", plantedAgent(t))...)...)
}

// Package launch tests every kind of violation; these two go through a real broker and the exit code.
func TestPlantedFaultsAreCountedExactly(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		plant, delivery string
		want            result.Counts
		cause           result.Kind // none if it passes
	}{
		{"drop=5", "exactly-once", result.Counts{Lost: 5}, result.KindLost},
		{"duplicate=3", "at-least-once", result.Counts{Duplicates: 3}, ""},
	} {
		t.Run(c.plant+" "+c.delivery, func(t *testing.T) {
			t.Parallel()
			r := startPlanted(t, "components.applications.env.PLANT="+c.plant, "workload.delivery="+c.delivery, "workload.warmup=0s", "workload.drainTimeout=3s")
			if c.cause == "" {
				r.finish(0)
			} else {
				r.finish(1).wantCause(c.cause, "such as")
			}
			c.want.Received = 2*r.Delivery.Sent - c.want.Lost
			if r.Delivery.Counts != c.want {
				t.Errorf("counts = %+v, want %+v", r.Delivery.Counts, c.want)
			}
			r.wantLogs(true)
		})
	}
}

func TestSkewedClocksAreCorrected(t *testing.T) {
	t.Parallel()
	r := startPlanted(t, "components.gateways.env.SKEW=-1h", "components.applications.env.SKEW=90s").finish(0)
	r.wantAllDelivered()
	for i, want := range []float64{-3600, 90} {
		if c := r.Clocks[i]; c.Uncertainty <= 0 || math.Abs(c.Offset-want) > c.Uncertainty+1e-4 {
			t.Errorf("clock %+v, want an offset of %v", c, want)
		}
	}
	if p50 := r.Metrics["latency.p50"]; p50 > 30 {
		t.Errorf("p50 = %vs: the skew is still in it", p50)
	}
	if r.Window.From.Before(r.Started) || r.Window.To.After(r.Finished) {
		t.Errorf("the window %+v lies outside the run", r.Window)
	}
}
