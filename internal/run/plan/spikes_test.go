package plan_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/perfrun/perfrun/internal/engine/inprocess"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/runtest"
)

func TestAStallOfHalfASecondIsASpike(t *testing.T) {
	for name, test := range map[string]struct {
		frozen, setting string
		cause           result.Cause
		side            string
	}{
		"a fault":          {"", "faults=[{at: 3s, pause: broker, for: 500ms}]", result.CauseFault, result.SidePublish},
		"the broker":       {"broker", "faults=[]", result.CauseUnknown, result.SidePublish},
		"the consumers":    {"applications", "faults=[]", result.CauseGenerator, result.SideDelivery},
		"the gateways":     {"gateways", "faults=[]", result.CauseGenerator, result.SidePublish},
		"nothing":          {"", "faults=[]", "", ""},
		"only the warm-up": {"broker", "workload.warmup=6s", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				e := &inprocess.Engine{}
				if test.frozen != "" {
					runtest.After(3*time.Second, e, test.frozen, func(i *inprocess.Instance) { _ = i.Pause(t.Context()) })
					runtest.After(3500*time.Millisecond, e, test.frozen, func(i *inprocess.Instance) { _ = i.Resume(t.Context()) })
				}
				r := runtest.Launch(t.Context(), t, e, test.setting).WantPassed()
				if r.SpikeSearch == nil || len(r.Spikes) != min(len(test.cause), 1) {
					t.Fatalf("got %+v of %+v", r.Spikes, r.SpikeSearch)
				}
				for _, s := range r.Spikes {
					if s.Cause != test.cause || s.Side != test.side || s.Latency != r.Metrics["latency.max"] || (s.To.Sub(s.From)-500*time.Millisecond).Abs() > 50*time.Millisecond {
						t.Errorf("got %+v, and a highest latency of %v", s, r.Metrics["latency.max"])
					}
				}
			})
		})
	}
}
