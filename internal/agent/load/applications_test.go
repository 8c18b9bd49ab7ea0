package load

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/faulty"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
)

func TestEachPlantedFaultIsCountedExactly(t *testing.T) {
	for spec, want := range map[string]result.Counts{
		"":            {},
		"drop=5":      {Lost: 5},
		"droptail=7":  {Lost: 7},
		"duplicate=3": {Duplicates: 3},
		"swap=2":      {OutOfOrder: 2},
		"corrupt=200": {Invalid: 200},
		"key=2":       {Invalid: 2},
		"foreign=4":   {Foreign: 4},
		"drop=5,duplicate=3,swap=2,corrupt=1,foreign=4,droptail=7": {Lost: 12, Duplicates: 3, OutOfOrder: 2, Invalid: 1, Foreign: 4},
	} {
		t.Run(spec, func(t *testing.T) {
			r := newRig(t, testConfig(), must(faulty.Wrap(nullDriver(testConfig()), spec)))
			r.mustSend(Stage{Messages: 3000})
			want.Received = 6000 - want.Lost
			r.want(want)
			if r.poll(); r.times[measure.EndToEnd].Count() != want.Received {
				t.Errorf("%d deliveries were timed", r.times[measure.EndToEnd].Count())
			}
		})
	}
	if _, err := faulty.Wrap(nil, "dorp=1"); err == nil {
		t.Error("an unknown fault was accepted")
	}
}

func TestDrainWaitsForWhatIsMissingAndNoLonger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := testConfig()
		c.Held = []int{1}
		r := newRig(t, c, nullDriver(c))
		a := r.applications[0]
		drain := func(wantTook time.Duration, wantMissing ...int64) []measure.DrainReport {
			t.Helper()
			start := time.Now()
			reports := must(a.Drain(t.Context(), Drain{Stage: r.stages - 1, Timeout: 10 * time.Second}))
			if took := time.Since(start); took < wantTook-slowestDrainPoll || took > wantTook+slowestDrainPoll || reports[0].Missing != wantMissing[0] || reports[1].Missing != wantMissing[1] {
				t.Errorf("after %v: %+v", took, reports)
			}
			return reports
		}
		r.mustSend(Stage{Messages: 300})
		drain(0, 0, 300)
		if err := errors.Join(a.Join(t.Context(), []int{1, 7}), a.Hold(t.Context())); err != nil {
			t.Fatal(err)
		}
		r.mustSend(Stage{Messages: 30})
		drain(0, 30, 30)
		_ = a.Join(t.Context(), nil)

		a.StopConsumers(t.Context(), 0, 1)
		time.AfterFunc(13*time.Second, func() { _ = a.StartConsumers(t.Context(), 0) })
		synctest.Wait()
		r.mustSend(Stage{Messages: 60})
		drain(10*time.Second, 60, 60)
		if reports := drain(3*time.Second, 0, 0); reports[0].Received != 60 || reports[0].ReceivedBytes != 60*128 {
			t.Errorf("%+v", reports)
		}
		gaps := a.Progress().Apps[0].Gaps
		if last := gaps[len(gaps)-1]; time.Duration(last.To-last.From) != 13*time.Second || len(a.Progress().Apps[0].Gaps) != 0 {
			t.Errorf("gaps %v", gaps)
		}
		r.want(result.Counts{Received: 780})
	})
}

// watched notes the consumers that connect, and makes them fail.
type watched struct {
	driver.Driver
	mu     sync.Mutex
	opened []int
	err    error
}

type fallible struct {
	driver.Consumer
	w *watched
}

func (f fallible) Err() error { return f.w.err }

func (w *watched) Consumer(ctx context.Context, application, consumer int, handle driver.Handler) (driver.Consumer, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if application == 0 {
		w.opened = append(w.opened, consumer)
	}
	inner, err := w.Driver.Consumer(ctx, application, consumer, handle)
	return fallible{inner, w}, err
}

func TestRestartsRotateAndAConsumersErrorEndsTheDrain(t *testing.T) {
	w := &watched{Driver: nullDriver(testConfig())}
	a := newRig(t, testConfig(), w).applications[0]
	w.opened = nil
	for range 5 {
		if restarted := a.StopConsumers(t.Context(), 0, 0.01); a.StartConsumers(t.Context(), 0) != nil || restarted != 2 {
			t.Errorf("restarted %d", restarted)
		}
	}
	if !slices.Equal(w.opened, []int{0, 1, 2, 3, 0}) {
		t.Errorf("restarted %v", w.opened)
	}
	w.err = errors.New("not authorized")
	if _, err := a.Drain(t.Context(), Drain{Timeout: time.Hour}); !errors.Is(err, w.err) {
		t.Errorf("got %v", err)
	}
}

func TestWithoutAManifestNothingIsLost(t *testing.T) {
	r := newRig(t, testConfig(), must(faulty.Wrap(nullDriver(testConfig()), "drop=5")))
	must(r.gateways[0].Send(t.Context(), Stage{Start: r.clock.Now(), Messages: 100}))
	r.want(result.Counts{Received: 195})
}
