package faults_test

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/engine/inprocess"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/faults"
	"github.com/perfrun/perfrun/internal/run/runtest"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/scenario/loader"
	"github.com/perfrun/perfrun/internal/wait"
)

// examples has a fault of each kind, which takes 2 s, and the least that it stalls a delivery.
var examples = map[string]struct {
	yaml  string
	stall float64
}{
	"kill":             {"kill: broker, restartAfter: 2s", 2},
	"stop":             {"stop: broker, restartAfter: 2s", 2},
	"pause":            {"pause: broker, for: 2s", 2},
	"disconnect":       {"disconnect: applications, for: 2s", 2},
	"powerCut":         {"powerCut: broker, restartAfter: 2s", 2},
	"fillDisk":         {"fillDisk: broker, for: 2s", 2},
	"restartConsumers": {"restartConsumers: 1, restartAfter: 2s", 2},
	"pauseConsumers":   {"pauseConsumers: 1, for: 2s", 2},
	"exec":             {"exec: broker, command: [sync]", 0},
	"http":             {"http: broker, url: 'http://{{host}}:4222/unload'", 0},
	"join":             {"join: 1", 3},
}

// TestConformance is what every kind of fault must do.
func TestConformance(t *testing.T) {
	for _, kind := range faults.All {
		if kind.Name == "between" || kind.Name == "from" {
			continue // they act on real packets, and have their suite in package network
		}
		example, found := examples[kind.Name]
		if !found {
			t.Fatalf("add an example of %s", kind.Name)
		}
		setting := "faults=[{at: 3s, " + example.yaml + "}]"
		t.Run(kind.Name+" shows in latency, on time, and is recovered from", func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := runtest.Launch(t.Context(), t, &inprocess.Engine{}, setting).WantPassed()
				r.WantMetric("latency.max", example.stall-0.01, example.stall+0.11)
				if len(r.Faults) != 1 || !r.LogsKept {
					t.Fatalf("%+v; logs kept: %t", r.Faults, r.LogsKept)
				}
				if f := r.Faults[0]; f.Action != kind.Name || f.At.Sub(r.Window.From) != 3*time.Second || f.Recovery == nil || *f.Recovery > 3 {
					t.Errorf("%+v in %+v", f, r.Window)
				}

				again, err := loader.Load(filepath.Join(r.Dir, result.ResolvedFile), loader.Options{})
				if err != nil || !reflect.DeepEqual(again.Scenario.PlannedFaults(), r.PlannedFaults) {
					t.Errorf("the resolved scenario does not give %v again: %v", r.PlannedFaults, err)
				}
			})
		})
		t.Run(kind.Name+" is not blamed for an interrupt", func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
				defer cancel()
				r := runtest.Launch(ctx, t, &inprocess.Engine{}, setting).WantCause(result.Interrupted, result.KindInterrupted, "")
				if took := r.Finished.Sub(r.Started); len(r.Problems) != 1 || len(r.Faults) != 1 || took > 4500*time.Millisecond {
					t.Errorf("%+v and %+v after %v", r.Problems, r.Faults, took)
				}
			})
		})
	}
}

func load(list string, more ...string) error {
	_, err := loader.Load("quickstart", loader.Options{Set: append(more, "components.broker.replicas=2", "workload.duration=60s", "faults="+list)})
	return err
}

func TestOneRuleForOverlaps(t *testing.T) {
	for list, refusal := range map[string]string{
		"[{at: 500ms, pause: broker, for: 4s}, {at: 1s, pause: broker, for: 200ms}]":                            "faults[1].at: broker is still under pause at 1s, after faults[0]",
		"[{at: 2s, pause: broker-2, for: 1s}, {at: 1s, pause: broker, for: 2s}]":                                "faults[0].at: broker is still under pause at 2s",
		"[{at: 2s, kill: broker-2}, {at: 1s, pause: broker, for: 2s}]":                                          "",
		"[{at: 1s, kill: broker-2}, {at: 50s, disconnect: broker, for: 1s}]":                                    "broker-2 is down at 50s",
		"[{at: 1s, disconnect: gateways, for: 2s}, {at: 1s, disconnect: gateways, for: 1s}]":                    "faults[1].at",
		"[{at: 0s, every: 10s, stop: broker, restartAfter: 2s}, {at: 41s, pause: broker-1, for: 1s}]":           "is down at 41s",
		"[{at: 0s, every: 7s, pause: broker, for: 1s}, {at: 2s, every: 11s, pause: broker, for: 1s}]":           "at 35s",
		"[{at: 0s, every: 10s, times: 4, stop: broker, restartAfter: 2s}, {at: 41s, kill: broker}]":             "",
		"[{at: 0s, every: 7s, pause: broker, for: 1s}, {at: 8s, every: 55s, pause: broker, for: 1s}]":           "", // they would meet at 63 s
		"[{at: 1s, pause: broker, for: 1s}, {at: 2s, pause: broker, for: 1s}]":                                  "",
		"[{at: 1s, pause: broker-1, for: 5s}, {at: 2s, kill: broker-2}]":                                        "",
		"[{at: 1s, disconnect: broker, for: 5s}, {at: 2s, pause: broker, for: 1s}]":                             "",
		"[{at: 1s, restartConsumers: 0.5, restartAfter: 5s}, {at: 2s, restartConsumers: 1}, {at: 2s, join: 1}]": "",
	} {
		if err := load(list); (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("%s: got %v, want %q", list, err, refusal)
		}
	}
}

func TestAnOverlapThatLoadingCannotForeseeIsNotTheBrokersFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Flat out, nobody knows beforehand whether the first fault will come again.
		runtest.Launch(t.Context(), t, &inprocess.Engine{Broker: inprocess.Broker{Capacity: 100}}, "workload.rate=max", "workload.messages=600", "workload.inFlight=8",
			"faults=[{at: 0s, every: 3s, pause: broker, for: 1s}, {at: 3500ms, pause: broker, for: 100ms}]").
			WantCause(result.Error, result.KindOwnLimit, "could not be applied: broker is still under pause at 3.5s")
	})
}

// slowToRestart is a broker that takes a second to be ready again.
func slowToRestart() *inprocess.Engine {
	var starts atomic.Int64
	return &inprocess.Engine{Programs: map[string]inprocess.Program{"broker": func(ctx context.Context, log io.Writer) int {
		if starts.Add(1) > 1 {
			_ = wait.Sleep(ctx, time.Second)
		}
		return inprocess.Serve(ctx, log)
	}}}
}

func TestFaultsThatMeetComeInTheirPlannedOrder(t *testing.T) {
	for list, want := range map[string]string{
		"[{at: 1s, kill: broker, restartAfter: 1s}, {at: 2500ms, kill: broker, restartAfter: 0s}]":                                               "kill 1s-3s, kill 3s-4s",
		"[{at: 1s, kill: broker, restartAfter: 1s}, {at: 2500ms, pause: broker, for: 200ms}]":                                                    "kill 1s-3s, pause 2.5s-2.7s",
		"[{at: 1s, kill: broker, restartAfter: 0s}, {at: 1s, pause: broker, for: 2s}]":                                                           "kill 1s-2s, pause 2s-4s",
		"[{at: 1s, pause: broker, for: 5s}, {at: 2s, kill: broker, restartAfter: 0s}]":                                                           "pause 1s-2s, kill 2s-3s",
		"[{at: 1s, kill: broker, restartAfter: 0s}, {at: 1200ms, stop: broker, restartAfter: 0s}, {at: 1100ms, kill: broker, restartAfter: 0s}]": "kill 1s-2s, kill 2s-3s, stop 3s-4s",
	} {
		for range 3 { // goroutines that wake together do so in any order
			synctest.Test(t, func(t *testing.T) {
				r := runtest.Launch(t.Context(), t, slowToRestart(), "workload.rate=10", "faults="+list).WantPassed()
				since := func(at time.Time) time.Duration { return at.Sub(r.Window.From).Round(100 * time.Millisecond) }
				var got []string
				for _, f := range r.Faults {
					got = append(got, fmt.Sprintf("%s %v-%v", f.Action, since(f.At), since(f.Ended)))
				}
				if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(strings.SplitSeq(want, ", "))) {
					t.Errorf("%s: %q", list, got)
				}
			})
		}
	}
}

func TestAFaultThatWaitedUntilSendingWasOverSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runtest.Launch(t.Context(), t, slowToRestart(), "components.broker.replicas=2", "faults=[{at: 9500ms, kill: broker-2, restartAfter: 0s}, {at: 9700ms, kill: broker-2}]").
			WantCause(result.Failed, result.KindFault, "it waited for faults[0], which was not over until sending was")
	})
}

func TestRepeats(t *testing.T) {
	for list, want := range map[string]struct {
		turns   int
		warning string
	}{
		"[{at: 1s, every: 2s, pause: broker, for: 100ms}]":           {5, ""},
		"[{at: 1s, every: 2s, times: 2, pause: broker, for: 100ms}]": {2, ""},
		"[{at: 1s, every: 2s, times: 7, pause: broker, for: 100ms}]": {5, "came 5 of its 7 times"},
		"[{at: 1s, every: 900ms, kill: broker, restartAfter: 0s}]":   {5, "some turns were skipped"},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := runtest.Launch(t.Context(), t, slowToRestart(), "faults="+list).WantPassed()
			if said := strings.Join(result.Messages(r.Warnings), "\n"); len(r.Faults) != want.turns || !strings.Contains(said, want.warning) || want.warning == "" && said != "" {
				t.Errorf("%s: %d turns, and %q", list, len(r.Faults), said)
			}
		})
	}
}

func TestAFaultAfterTheLastSendFailsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runtest.Launch(t.Context(), t, &inprocess.Engine{}, "workload.rate=max", "workload.messages=100", "faults=[{at: 1h, stop: broker}]").
			WantCause(result.Error, result.KindOwnLimit, "stop broker could not be applied: sending was over before 1h")
	})
}

func TestAComponentThatDoesNotComeBackIsTheFirstCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := false
		e := &inprocess.Engine{Broker: inprocess.Broker{Volatile: true}, Programs: map[string]inprocess.Program{"cache": func(ctx context.Context, log io.Writer) int {
			if started {
				log = io.Discard
			}
			started = true
			return inprocess.Serve(ctx, log)
		}}}
		r := runtest.Launch(t.Context(), t, e, "components.cache={image: cache, ready: {log: ready, timeout: 4s}}", "workload.drainTimeout=1s",
			"faults=[{at: 1s, kill: cache, restartAfter: 0s}, {at: 2005ms, kill: broker, restartAfter: 0s}, {at: 3s, join: 1}]")
		r.WantCause(result.Failed, result.KindFault, "cache was not ready")
		// The late application loses all that was sent before the broker forgot it.
		if r.Problems[0].Component != "cache" || r.Problems[1].Kind != result.KindLost || r.Delivery.Lost != 201 {
			t.Errorf("%+v, with %d lost", r.Problems, r.Delivery.Lost)
		}
	})
}

func TestEngineThatCannotApplyAFaultRefusesIt(t *testing.T) {
	planned := []scenario.Fault{{Name: "kill"}, {Name: "pause", Action: faults.All[2].New()}}
	if err := faults.All.CheckEngine(planned, engine.Info{CanPause: true}); err != nil {
		t.Error(err)
	}
	if err := faults.All.CheckEngine(planned, engine.Info{Name: "plain"}); err == nil || !strings.Contains(err.Error(), "fault 2: the plain engine cannot apply pause") {
		t.Error(err)
	}
}

// throttle is a kind of fault that no other code knows.
type throttle struct {
	Target string            `json:"throttle" doc:"Slow this component down"`
	Share  float64           `json:"share" default:"0.5" max:"1" doc:"the share of its speed that is left"`
	For    scenario.Duration `json:"for" doc:"how long"`
}

func (f *throttle) Occupies() scenario.Occupation {
	return scenario.Occupation{Target: f.Target, Part: scenario.Process, For: f.For}
}

func (f *throttle) Validate(c faults.Check) {
	if f.Share == 0 {
		c.Refuse(c.Path+".share", "use pause")
	}
}

func (f *throttle) Apply(context.Context, faults.Target) error { return nil }
func (f *throttle) Undo(context.Context, faults.Target) error  { return nil }

func TestANewKindNeedsOnlyItsTypeAndARow(t *testing.T) {
	table := append(faults.Table{{Name: "throttle", New: func() faults.Action { return &throttle{} }}}, faults.All...)
	for list, want := range map[string]string{
		"[{at: 1s, throttle: broker, for: 2s}]":                                   "[map[at:1 for:2 share:0.5 throttle:broker]]",
		"[{at: 1s, throttle: broker, share: 0}]":                                  "faults[0].share: use pause",
		"[{at: 1s, throttle: brokr}]":                                             `did you mean "broker"?`,
		"[{at: 1s, throtle: broker}]":                                             `did you mean "throttle"?`,
		"[{at: 1s, kill: broker, share: 0.1}]":                                    "kill takes restartAfter, not share",
		"[{at: 1s, throttle: broker, for: 2s}, {at: 2s, pause: broker, for: 1s}]": "broker is still under throttle at 2s",
	} {
		loaded, err := loader.Load("quickstart", loader.Options{Set: []string{"faults=" + list}, Faults: table})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(loaded.Scenario.PlannedFaults())
		}
		if !strings.Contains(got, want) || strings.Contains(got, "\n") {
			t.Errorf("%s: got %s, want %s", list, got, want)
		}
	}
}
