package plan_test

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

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

func TestAFaultOnRequestsAloneClaimsNothingOfDeliveries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := runtest.Launch(t.Context(), t, &inprocess.Engine{}, "workload.send.url=http://broker:8080", "workload.duration=5s", "faults=[{at: 1s, pause: broker, for: 1s}]")
		if r.WantMetric("recovery.time", 1, 2); r.Status != result.Passed || r.Faults[0].Duplicates != nil {
			t.Errorf("%s with %+v", r.Status, r.Faults[0])
		}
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

func TestTheRightPartyIsNamedBetweenTwoTopics(t *testing.T) {
	const stage = "components.stage={image: stage, dependsOn: [broker]}"
	const topics = "workload.send.topic=in"
	drops, refuses := inprocess.Misbehaviour{Drops: 1}, inprocess.Misbehaviour{Refuses: 10}
	for name, c := range map[string]struct {
		settings []string
		wrong    inprocess.Misbehaviour
		blamed   string
	}{
		"a loss":                         {[]string{topics, stage}, drops, "stage"},
		"a refused send":                 {[]string{topics, stage}, refuses, "broker"},
		"a loss with the stage outside":  {[]string{topics}, drops, ""},
		"a loss with two stages":         {[]string{topics, stage, "components.other={image: stage}"}, drops, ""},
		"a loss on one topic":            {[]string{stage}, drops, "broker"},
		"a request to a service outside": {[]string{"workload.send.url=http://shop.invalid"}, refuses, ""},
		"no request of the warm-up":      {[]string{"workload.send.url=http://shop.invalid", "workload.warmup=1s"}, inprocess.Misbehaviour{Refuses: 100}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				e := withStage()
				misbehave(e, time.Millisecond, time.Hour, c.wrong)
				r := runtest.Launch(t.Context(), t, e, slices.Concat([]string{"workload.receive.topic=out", "workload.duration=1s", "workload.warmup=0s"}, c.settings)...)
				if len(r.Problems) == 0 || r.Problems[0].Component != c.blamed {
					t.Errorf("want %q blamed in %+v", c.blamed, r.Problems)
				}
			})
		})
	}
}

func withStage() *inprocess.Engine {
	stage := func(ctx context.Context, _ io.Writer) int { <-ctx.Done(); return 0 }
	return &inprocess.Engine{Programs: map[string]inprocess.Program{"stage": stage}}
}

func TestAStageThatMessagesDoNotPassIsAWarning(t *testing.T) {
	const stage = "components.stage={image: stage, dependsOn: [broker]}"
	for _, c := range []struct {
		settings []string
		warned   bool
	}{{[]string{stage}, true}, {[]string{stage, "workload.receive.topic=out"}, false}, {nil, false}} {
		synctest.Test(t, func(t *testing.T) {
			r := runtest.Launch(t.Context(), t, withStage(), append(c.settings, "workload.send.topic=in", "workload.duration=1s")...).WantPassed()
			if slices.Contains(r.Warned(), result.KindBypassed) != c.warned {
				t.Errorf("%v: %+v", c.settings, r.Warnings)
			}
		})
	}
}
