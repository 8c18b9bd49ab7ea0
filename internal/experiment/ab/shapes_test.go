package ab

import (
	"testing"
	"testing/synctest"

	"github.com/perfrun/perfrun/internal/exit"
)

func TestDrawnLoadsArePairedAndThoseWithQueuesAreNot(t *testing.T) {
	for said, set := range map[string][]string{
		"paired mode":                           {"workload.keys.zipf=1.1", "workload.arrivals=poisson"},
		"since the scenario's rate has a shape": {"workload.shape=[{to: 1000, for: 1s}]"},
		"since the consumers' queues":           {"workload.processing={mean: 100us}"},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newPaired(t, "as-is")
			f.Repeat, f.Repeated, f.Launch.Set = 1, true, set
			f.run(t.Context(), exit.Passed, said)
			base, candidate := f.result("base", "1"), f.result("candidate", "1")
			if rate := base.Metrics["throughput.delivered"]; rate < 490 || rate > 505 || len(base.Doubts()) > 0 || base.Seed != nil && *base.Seed != *candidate.Seed {
				t.Errorf("%v: %v a second, with %+v", set, rate, base.Doubts())
			}
		})
	}
}
