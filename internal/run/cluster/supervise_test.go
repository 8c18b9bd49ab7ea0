package cluster_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perfrun/perfrun/internal/engine/inprocess"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/runtest"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/wait"
)

const supervised = "components.broker.restart=on-failure"

// life is one start of a broker: how long it takes to be ready, and how long it then lives, if not for ever.
type life struct {
	startUp, lasts time.Duration
	code           int
}

// mortal is a broker with these lives, the last of which repeats.
func mortal(lives ...life) *inprocess.Engine {
	var starts atomic.Int64
	return &inprocess.Engine{Programs: map[string]inprocess.Program{"broker": func(ctx context.Context, log io.Writer) int {
		n := int(starts.Add(1))
		this := lives[min(n, len(lives))-1]
		if wait.Sleep(ctx, this.startUp) != nil || this.lasts == 0 {
			return inprocess.Serve(ctx, log)
		}
		_, _ = io.WriteString(log, "Server is ready\n")
		if wait.Sleep(ctx, this.lasts) == nil {
			_, _ = fmt.Fprintf(log, "ERROR trouble number %d\n", n)
		}
		return this.code
	}}}
}

func TestARunGoesOnThroughRestartsAndFailsWithEachExit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := mortal(life{0, 2 * time.Second, 3}, life{time.Second, 3 * time.Second, 7}, life{})
		misbehave := func(at time.Duration, how inprocess.Misbehaviour) {
			time.AfterFunc(at, func() { e.Scopes()[0].Misbehave(how) })
		}
		misbehave(8*time.Second, inprocess.Misbehaviour{Repeats: true})
		misbehave(8500*time.Millisecond, inprocess.Misbehaviour{})
		r := runtest.Launch(t.Context(), t, e, supervised, "workload.delivery=at-least-once")
		r.WantCause(result.Failed, result.KindRestart, "broker exited by itself with code 3")
		if d := r.Delivery; d.Received != 2000 || d.Lost != 0 || d.Duplicates != 100 || len(r.Problems) != 2 || len(r.Faults) != 2 {
			t.Fatalf("%+v, %+v, %+v", d, r.Problems, r.Faults)
		}
		for i, want := range []string{"ready again after 1.1 s, and 0 duplicates followed", "ready again after 200 ms, and 100 duplicates followed"} {
			p, f := r.Problems[i], r.Faults[i]
			lines := strings.Join(p.LastLines, "\n")
			if !strings.HasSuffix(p.Message, want) || strings.Count(lines, "trouble") != 1 || !strings.Contains(lines, fmt.Sprint("number ", i+1)) {
				t.Errorf("%+v", p)
			}
			if !f.Unplanned || f.Recovery == nil || *f.Duplicates != int64(100*i) {
				t.Errorf("%+v", f)
			}
		}
		page, _ := os.ReadFile(filepath.Join(r.Dir, result.PageFile))
		if !strings.Contains(string(page), "broker exited with 3") || !strings.Contains(string(page), "broker exited with 7") {
			t.Error("the timeline lacks an exit")
		}
	})
}

func TestWithoutAnExitASupervisedRunIsClean(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := runtest.Launch(t.Context(), t, mortal(life{}), supervised, "faults=[{at: 1s, kill: broker, restartAfter: 2s}]").WantPassed()
		if len(r.Faults) != 1 || r.Faults[0].Ended.Sub(r.Faults[0].At) != 2*time.Second {
			t.Errorf("a planned exit was taken for a crash: %+v", r.Faults)
		}
	})
}

func TestWhatNoRestartMends(t *testing.T) {
	for name, c := range map[string]struct {
		lives    []life
		kind     result.Kind
		text     string
		restarts int
	}{
		"an exit with 0":  {[]life{{0, time.Second, 0}}, result.KindCrash, "with code 0", 0},
		"a crash loop":    {[]life{{0, time.Second, 1}, {0, time.Millisecond, 1}}, result.KindCrash, "restarted 10 times, which is the limit", scenario.MaxRestarts},
		"it is not ready": {[]life{{0, time.Second, 1}, {time.Hour, 0, 0}}, result.KindNotReady, "not ready within", 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := runtest.Launch(t.Context(), t, mortal(c.lives...), supervised, "workload.duration=60s", "workload.rate=10").WantCause(result.Failed, c.kind, c.text)
			if len(r.Faults) != c.restarts || len(r.Metrics) > 0 {
				t.Errorf("%s: %d restarts, and %v", name, len(r.Faults), r.Metrics)
			}
		})
	}
}

func TestTheDrainWaitsForARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := mortal(life{0, 11 * time.Second, 1}, life{startUp: 20 * time.Second})
		time.AfterFunc(9500*time.Millisecond, func() { e.Scopes()[0].Misbehave(inprocess.Misbehaviour{Stalls: true}) })
		time.AfterFunc(31*time.Second, func() { e.Scopes()[0].Misbehave(inprocess.Misbehaviour{}) })
		r := runtest.Launch(t.Context(), t, e, supervised, "workload.drainTimeout=2s").WantCause(result.Failed, result.KindRestart, "")
		if r.Delivery.Received != 2000 || r.Delivery.Lost != 0 {
			t.Errorf("%+v", r.Delivery)
		}
	})
}

func TestAnInterruptEndsARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
		defer cancel()
		r := runtest.Launch(ctx, t, mortal(life{0, time.Second, 1}, life{startUp: time.Minute}), supervised)
		if took := r.Finished.Sub(r.Started); r.Status != result.Interrupted || took > 5*time.Second || len(r.Problems) != 2 {
			t.Errorf("%s after %v, with %+v", r.Status, took, r.Problems)
		}
	})
}
