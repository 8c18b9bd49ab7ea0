package plan_test

import (
	"testing"
	"testing/synctest"

	"github.com/perfrun/perfrun/internal/engine/inprocess"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/runtest"
)

func TestRequestsAloneFindTheCapacity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := &inprocess.Engine{Broker: inprocess.Broker{Capacity: 200}}
		r := runtest.Launch(t.Context(), t, e, "workload.send.url=http://broker:8080", "workload.rate=find", "workload.duration=2s", "workload.inFlight=50")
		if r.Status != result.Passed || !r.Delivery.NotChecked || r.LossKnown() {
			t.Fatalf("%s with %+v and %+v", r.Status, r.Problems, r.Delivery)
		}
		r.WantMetric("throughput.capacity", 185, 205)
	})
}
