package monitor_test

import (
	"bytes"
	"context"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/perfrun/perfrun/internal/engine/inprocess"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/runtest"
)

func samplesOf(t *testing.T, r runtest.Run) (samples []result.Sample) {
	t.Helper()
	if err := result.EachSample(r.Dir, func(s result.Sample) { samples = append(samples, s) }); err != nil {
		t.Fatal(err)
	}
	return samples
}

// hold calls begin on a replica after some time, and end after some more.
func hold(t *testing.T, e *inprocess.Engine, replica string, from, to time.Duration, begin, end func(*inprocess.Instance, context.Context) error) {
	runtest.After(from, e, replica, func(i *inprocess.Instance) { _ = begin(i, t.Context()) })
	runtest.After(to, e, replica, func(i *inprocess.Instance) { _ = end(i, t.Context()) })
}

func TestSamplesAddUpToTheCountsAndShowABacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := &inprocess.Engine{}
		hold(t, e, "applications", 3500*time.Millisecond, 6500*time.Millisecond, (*inprocess.Instance).Disconnect, (*inprocess.Instance).Reconnect)
		r := runtest.Launch(t.Context(), t, e).WantPassed()
		samples := samplesOf(t, r)
		var published, delivered float64
		for _, s := range samples {
			published, delivered = published+s.Published*s.Seconds, delivered+s.Delivered*s.Seconds
		}
		if math.Round(published) != 1000 || math.Round(delivered) != 1000 {
			t.Errorf("the samples have %v published and %v delivered", published, delivered)
		}
		if calm := samples[2]; calm.Delivered != 100 || calm.Backlog != 0 || calm.Latency.Max != 0.0015 || math.Abs(calm.Components["broker"].Cores-0.001) > 1e-4 {
			t.Errorf("before the cut: %+v", calm)
		}
		if cut := samples[5]; cut.Published != 100 || cut.Delivered != 0 || cut.Backlog != 250 || cut.Latency != nil {
			t.Errorf("during the cut: %+v", cut)
		}
		r.WantMetric("backlog.max", 250, 250)
	})
}

func TestHistogramLogsHoldTheMeasuredMessagesAndNoOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := runtest.Launch(t.Context(), t, &inprocess.Engine{}, "workload.warmup=2500ms").WantPassed()
		for kind, want := range map[string]int64{"latency": 2000, "publish": 1000, "lag": 1000} {
			data, err := os.ReadFile(filepath.Join(r.Dir, r.Timings[kind].Log))
			if err != nil {
				t.Fatal(err)
			}
			var logged int64
			for reader := hdrhistogram.NewHistogramLogReader(bytes.NewReader(data)); ; {
				interval, err := reader.NextIntervalHistogram()
				if interval == nil || err != nil {
					break
				}
				logged += interval.TotalCount()
			}
			if logged != want || r.Timings[kind].Count != want {
				t.Errorf("%s: %d logged and %d counted, want %d", kind, logged, r.Timings[kind].Count, want)
			}
		}
	})
}

func TestCPUAddsUpOverRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// What the broker used between its last sample and its death cannot be read: here 5 messages of 1,000.
		r := runtest.Launch(t.Context(), t, &inprocess.Engine{}, "faults=[{at: 5s, kill: broker, restartAfter: 1s}]").WantPassed()
		r.WantMetric("cpu.perMessage.broker", 0.99*inprocess.DefaultCost.Seconds(), 1.001*inprocess.DefaultCost.Seconds())
	})
}

func TestAnAgentThatStoodStillIsADoubt(t *testing.T) {
	for stall, want := range map[time.Duration][]result.Kind{time.Second: nil, 4 * time.Second: {result.KindSilentAgent}} {
		synctest.Test(t, func(t *testing.T) {
			e := &inprocess.Engine{}
			hold(t, e, "applications", 2500*time.Millisecond, 2500*time.Millisecond+stall, (*inprocess.Instance).Pause, (*inprocess.Instance).Resume)
			if r := runtest.Launch(t.Context(), t, e).WantPassed(); !slices.Equal(r.Warned(), want) {
				t.Errorf("after %v: %v", stall, r.Warnings)
			}
		})
	}
}

func TestAnAgentThatNeverAnswersAgainIsPerfrunsError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := &inprocess.Engine{}
		runtest.After(2500*time.Millisecond, e, "applications", func(i *inprocess.Instance) { _ = i.Pause(t.Context()) })
		r := runtest.Launch(t.Context(), t, e).WantCause(result.Error, result.KindError, "no answer to progress within 1m0s: it is paused")
		if r.Problems[0].Component != "applications" || len(r.Problems) != 1 || len(r.Metrics) > 0 {
			t.Errorf("%+v with %v", r.Problems, r.Metrics)
		}
	})
}
