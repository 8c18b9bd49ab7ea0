package launch_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perfrun/perfrun/internal/driver"

	"github.com/perfrun/perfrun/internal/driver/faulty"
	"github.com/perfrun/perfrun/internal/engine/inprocess"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/launch"
	"github.com/perfrun/perfrun/internal/run/runtest"
	"github.com/perfrun/perfrun/internal/wait"
)

func TestPlantedViolationsAreCountedExactly(t *testing.T) {
	for _, c := range []struct {
		plant, delivery string
		want            result.Counts
		cause           result.Kind // none if it passes
	}{
		{"drop=5", "exactly-once", result.Counts{Lost: 5}, result.KindLost},
		{"droptail=7", "at-least-once", result.Counts{Lost: 7}, result.KindLost},
		{"duplicate=3", "exactly-once", result.Counts{Duplicates: 3}, result.KindDuplicates},
		{"swap=2", "at-least-once", result.Counts{OutOfOrder: 2}, result.KindOutOfOrder},
		{"corrupt=1", "at-most-once", result.Counts{Invalid: 1}, result.KindInvalid},
		{"duplicate=3", "at-least-once", result.Counts{Duplicates: 3}, ""},
		{"drop=5", "at-most-once", result.Counts{Lost: 5}, ""},
		{"foreign=4", "exactly-once", result.Counts{Foreign: 4}, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			e := &inprocess.Engine{Broker: inprocess.Broker{Wrap: func(_ string, d driver.Driver) (driver.Driver, error) { return faulty.Wrap(d, c.plant) }}}
			r := runtest.Launch(t.Context(), t, e, "workload.delivery="+c.delivery, "workload.drainTimeout=3s")
			if c.cause != "" {
				r.WantCause(result.Failed, c.cause, "such as")
			} else if r.Status != result.Passed || len(r.Warnings) != 1 {
				t.Errorf("%s: %s with %v", c.plant, r.Status, r.Warnings)
			}
			c.want.Received = 2000 - c.want.Lost
			if r.Delivery.Counts != c.want || r.LogsKept != (c.want.Foreign == 0) {
				t.Errorf("%s: %+v, want %+v; logs kept: %t", c.plant, r.Delivery.Counts, c.want, r.LogsKept)
			}
		})
	}
}

func TestAThresholdThatIsBrokenOrHasNoDataFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := runtest.Launch(t.Context(), t, &inprocess.Engine{}, `thresholds=["latency.p99 < 1ms", "latency.p50 < 2ms", "alloc.perMessage.broker < 1GiB"]`)
		r.WantCause(result.Failed, result.KindThreshold, "latency.p99 < 1ms failed: it was 1.5 ms")
		if len(r.Problems) != 2 || !strings.Contains(r.Problems[1].Message, "no data") || !r.Thresholds[1].Passed || !r.LogsKept {
			t.Errorf("problems %+v, thresholds %+v", r.Problems, r.Thresholds)
		}
	})
}

func TestAnInterruptInAnyPhaseKeepsTheEvidence(t *testing.T) {
	for after, phase := range map[time.Duration]string{time.Second: "start", 3 * time.Second: "warm-up", 9 * time.Second: "measure", 14300 * time.Millisecond: "drain"} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), after)
			defer cancel()
			e := &inprocess.Engine{Programs: map[string]inprocess.Program{"broker": func(ctx context.Context, log io.Writer) int {
				_ = wait.Sleep(ctx, 2*time.Second)
				return inprocess.Serve(ctx, log)
			}}}
			r := runtest.Launch(ctx, t, e, "workload.warmup=2s").WantCause(result.Interrupted, result.KindInterrupted, "before the run was over")
			if d := r.Delivery; len(r.Problems) != 1 || d.Complete || d.Lost+d.Invalid > 0 || len(r.Metrics) > 0 || !r.LogsKept || r.Phases[len(r.Phases)-2].Name != phase {
				t.Errorf("in %s: %+v, %+v, %v after %+v", phase, r.Problems, d, r.Metrics, r.Phases)
			}
			if (r.Delivery.Sent > 0) != (phase != "start") || !strings.Contains(r.Progress, "interrupted: saving the evidence") {
				t.Errorf("in %s: %d sent, and it said %s", phase, r.Delivery.Sent, r.Progress)
			}
		})
	}
}

func TestAnInterruptDoesNotWaitForAFrozenAgent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := &inprocess.Engine{}
		runtest.After(2*time.Second, e, "gateways", func(i *inprocess.Instance) { _ = i.Pause(t.Context()) })
		ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
		defer cancel()
		r := runtest.Launch(ctx, t, e).WantCause(result.Interrupted, result.KindInterrupted, "")
		if took := r.Finished.Sub(r.Started); took > 20*time.Second {
			t.Errorf("took %v, and a call's deadline is a minute", took)
		}
	})
}

func TestABrokerThatCannotBeReachedIsBlamedOnlyIfTheRunStartedIt(t *testing.T) {
	for url, status := range map[string]string{"nats://broker:4222": result.Failed, "nats://elsewhere:4222": result.Error} {
		synctest.Test(t, func(t *testing.T) {
			e := &inprocess.Engine{Broker: inprocess.Broker{Wrap: func(string, driver.Driver) (driver.Driver, error) { return nil, errors.New("refused") }}}
			kind := map[string]result.Kind{result.Failed: result.KindBroker, result.Error: result.KindError}[status]
			runtest.Launch(t.Context(), t, e, "workload.url="+url).WantCause(status, kind, "refused")
		})
	}
}

func TestBadInputStartsAndWritesNothing(t *testing.T) {
	occupied := t.TempDir()
	if err := os.WriteFile(filepath.Join(occupied, "keep"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	for want, options := range map[string]launch.Options{
		"did you mean":             {Set: []string{"workload.rat=1"}},
		"never, missing or always": {Pull: "maybe"},
		"--agent":                  {Agent: filepath.Join(occupied, "absent")},
		"too large":                {Set: []string{"workload.topics=10M"}},
		"not empty":                {Output: occupied},
	} {
		e, output := &inprocess.Engine{}, filepath.Join(t.TempDir(), "run")
		options.Scenario, options.Output = "quickstart", cmp.Or(options.Output, output)
		_, r, err := launch.Launcher{Engine: e}.Run(t.Context(), options)
		if _, absent := os.Stat(output); exit.Code(err) != exit.BadInput || !strings.Contains(err.Error(), want) || r != nil || absent == nil || len(e.Scopes()) > 0 {
			t.Errorf("want %q and nothing done, got %v", want, err)
		}
	}
}
