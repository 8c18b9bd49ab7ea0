package plan_test

import (
	"context"
	"io"
	"strings"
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

func TestAServiceThatFailsOnItsTopicsIsToldHowToMakeThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := &inprocess.Engine{Programs: map[string]inprocess.Program{"stage": func(context.Context, io.Writer) int { return 1 }}}
		r := runtest.Launch(t.Context(), t, e, "workload.send.topic=in", "workload.receive.topic=out", "components.stage={image: stage, dependsOn: [broker], ready: {log: reading}}")
		if r.WantCause(result.Failed, result.KindCrash, "stage exited"); !strings.Contains(r.Progress, "components.stage.makesTopics") {
			t.Error(r.Progress)
		}
	})
}
