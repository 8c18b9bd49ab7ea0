package load

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/testenv/property"
)

func TestScheduleAgreesWithItself(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		stage := Stage{Start: 1.8e18, Rate: rapid.Float64Range(0.01, 1e8).Draw(t, "rate"), Duration: 24 * time.Hour}
		gateways := rapid.Uint32Range(1, 50).Draw(t, "gateways")
		s, now := newSchedule(stage, gateways), stage.Start+rapid.Int64Range(0, int64(23*time.Hour)).Draw(t, "elapsed")
		due := s.due(now)
		if s.intended(due-1) > now || s.intended(due) <= now {
			t.Fatalf("%d are due", due)
		}
		for gateway := range gateways {
			due -= s.share(gateway, s.due(now))
		}
		if due != 0 {
			t.Fatalf("the shares are off by %d", due)
		}
	})
}

func TestPacesEvenlyOverAnyNumberOfShards(t *testing.T) {
	for _, shards := range []int{1, 2, 200} {
		synctest.Test(t, func(t *testing.T) {
			c := testConfig()
			c.Shards, c.Workload.Gateways, c.Workload.Devices = shards, 250, 1001
			r := newRig(t, c, nullDriver(c))
			start := time.Now()
			go func() { time.Sleep(time.Second); r.poll() }()
			report := r.mustSend(Stage{Rate: 1000, Duration: 2 * time.Second})
			if took := time.Since(start); report.Sent != 2000 || took < 1999*time.Millisecond || took > 2050*time.Millisecond {
				t.Errorf("%d shards sent %d in %v", shards, report.Sent, took)
			}
			r.mustSend(Stage{Messages: 777})
			r.poll()
			r.want(result.Counts{Received: 2 * 2777})
			if lag := r.times[measure.Lag]; lag.Count() != 2000 || lag.Max() != 0 || r.times[measure.Publish].Count() != 2777 || r.times[measure.EndToEnd].Count() != 2*2777 {
				t.Errorf("%d shards: %d lags up to %v s", shards, lag.Count(), lag.Max())
			}
		})
	}
}

func TestBatchesOnlyAboveTwentyThousandASecond(t *testing.T) {
	for rate, want := range map[float64]time.Duration{20_000: 0, 50_000: 125 * time.Microsecond, 1e6: 500 * time.Microsecond} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, testConfig(), nullDriver(testConfig()))
			report := r.mustSend(Stage{Rate: rate, Messages: 2000})
			r.poll()
			if lag := r.times[measure.Lag].Max(); report.BatchInterval != want || lag > want.Seconds() || lag < want.Seconds()/2 {
				t.Errorf("at %v: batches every %v, lag up to %v s", rate, report.BatchInterval, lag)
			}
		})
	}
}

func TestWakingEarlyNeverSendsEarlyOrLeavesAMessageBehind(t *testing.T) {
	c := testConfig()
	c.Workload.Gateways = 2
	r := newRig(t, c, nullDriver(c))
	g := r.gateways[0]
	g.newAlarm, g.spins = newAlarm, true
	g.lead.Store(int64(time.Second))
	report := r.mustSend(Stage{Rate: 10_000, Messages: 1000})
	r.poll()
	if lag := r.times[measure.Lag]; report.Sent != 1000 || lag.Negative() != 0 || g.lead.Load() > int64(maxLead) {
		t.Errorf("sent %d, %d of them early, with a lead of %d ns", report.Sent, lag.Negative(), g.lead.Load())
	}
}

func TestAStalledGatewayShowsInFullAndDelaysNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := testConfig()
		c.Workload.Gateways = 2
		var stalled atomic.Bool
		r := newRig(t, c, scripted{nullDriver(c), func(gateway int, m driver.Message, forward func(), done driver.Completion) {
			if gateway == 0 && !stalled.Swap(true) {
				time.Sleep(2 * time.Second)
			}
			forward()
			done.End(m.Token, driver.Acknowledged, nil)
		}})
		report := r.mustSend(Stage{Rate: 1000, Duration: 10 * time.Second})
		r.poll()
		// A tenth of the messages were due at that gateway during the stall, evenly spread.
		h := r.times[measure.EndToEnd]
		if h.Max() != 2 || h.Percentile(89.9) != 0 || h.Percentile(95) < 0.99 || h.Percentile(95) > 1.01 {
			t.Errorf("p89.9 %v, p95 %v, max %v", h.Percentile(89.9), h.Percentile(95), h.Max())
		}
		if report.Sent != 10000 || report.Blocked != time.Second || report.Behind != 0 || report.HeldBack < 1000 || report.HeldBack > 1001 {
			t.Errorf("report %+v", report)
		}
	})
}

func TestAShortStallDoesNotExcuseAGatewayThatIsTooSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := testConfig()
		c.Workload.Gateways = 1
		var stalled atomic.Bool
		r := newRig(t, c, scripted{nullDriver(c), func(_ int, m driver.Message, forward func(), done driver.Completion) {
			if !stalled.Swap(true) {
				time.Sleep(5 * time.Millisecond)
			}
			time.Sleep(20 * time.Microsecond) // twice the time between messages
			forward()
			done.End(m.Token, driver.Acknowledged, nil)
		}})
		// After 500 messages its own delay is as long as the stall.
		if report := r.mustSend(Stage{Rate: 100_000, Messages: 10_000}); report.Sent != 10_000 || report.HeldBack < 400 || report.HeldBack > 600 {
			t.Errorf("report %+v", report)
		}
	})
}

type slowFlush struct{ driver.Producer }

func (s slowFlush) Flush() { time.Sleep(100 * time.Millisecond); s.Producer.Flush() }

func TestAFullSocketIsNotTheGeneratorsFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testConfig(), nullDriver(testConfig()))
		for _, gw := range r.gateways[0].gateways {
			gw.producer = slowFlush{gw.producer}
		}
		if report := r.mustSend(Stage{Rate: 1000, Duration: 10 * time.Second}); report.Blocked < 9*time.Second || report.Behind != 0 {
			t.Errorf("report %+v", report)
		}
	})
}

type lateAlarm struct{ runtimeAlarm }

func (lateAlarm) sleep(d time.Duration) { time.Sleep(d + 100*time.Millisecond) }

func TestAStarvedGeneratorBlamesItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testConfig(), nullDriver(testConfig()))
		r.gateways[0].newAlarm = func() alarm { return lateAlarm{} }
		if report := r.mustSend(Stage{Rate: 1000, Duration: 10 * time.Second}); report.Behind < 9*time.Second || report.Blocked != 0 || report.HeldBack != 0 {
			t.Errorf("report %+v", report)
		}
	})
}

func TestEveryStageEndsWhenTheBrokerIsGone(t *testing.T) {
	brokers := map[string]func(int, driver.Message, func(), driver.Completion){
		"silent": func(int, driver.Message, func(), driver.Completion) {},
		"blocking": func(_ int, m driver.Message, _ func(), done driver.Completion) {
			time.Sleep(5 * time.Second)
			done.End(m.Token, driver.Unknown, errors.New("timed out"))
		},
	}
	for name, broker := range brokers {
		for _, stage := range []Stage{{Rate: 1000, Duration: 10 * time.Second}, {Rate: 1000, Messages: 10000}, {Messages: 10000}, {Duration: time.Second}} {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, testConfig(), scripted{nullDriver(testConfig()), broker})
				start := time.Now()
				report := r.mustSend(stage)
				sends, planned := r.poll(), stage.Rate > 0 || stage.Messages > 0
				if time.Since(start) > 30*time.Second || sends.Unknown != report.Sent || len(sends.Errors) != 1 || planned && report.Sent+report.Unsent != 10000 {
					t.Errorf("%s, %+v: %+v and %+v after %v", name, stage, report, sends, time.Since(start))
				}
				r.want(result.Counts{})
			})
		}
	}
}

func TestCancelStopsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testConfig(), scripted{nullDriver(testConfig()), func(_ int, m driver.Message, forward func(), done driver.Completion) {
			time.Sleep(4 * time.Second)
			forward()
			done.End(m.Token, driver.Acknowledged, nil)
		}})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		if _, err := r.send(ctx, Stage{Rate: 100, Duration: time.Minute}); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) > 1200*time.Millisecond {
			t.Errorf("%v after %v", err, time.Since(start))
		}
		r.mustSend(Stage{Messages: 3})
		if sends := r.poll(); sends.Sent != 6 || sends.Unknown != 3 || sends.Acknowledged != 3 {
			t.Errorf("late acknowledgements were counted: %+v", sends)
		}
		r.want(result.Counts{Received: 12})
	})
}

func TestOnlyAcknowledgedMessagesCanBeLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testConfig(), scripted{nullDriver(testConfig()), func(_ int, m driver.Message, forward func(), done driver.Completion) {
			outcome := map[uint32]driver.Outcome{0: driver.Failed, 3: driver.Unknown, 6: driver.Unknown}[m.Device]
			if m.Device != 0 && m.Device != 3 && m.Device != 9 {
				forward()
			}
			done.End(m.Token, outcome, nil)
		}})
		r.mustSend(Stage{Rate: 1000, Messages: 3 * 34 * 5})
		if sends := r.poll(); sends.Failed != 5 || sends.Unknown != 10 || sends.AcknowledgedBytes != 495*128 {
			t.Errorf("sends %+v", sends)
		}
		r.want(result.Counts{Received: 2 * 495, Lost: 2 * 5})
	})
}

func TestLatencyGrowsOnlyWithABacklog(t *testing.T) {
	for name, c := range map[string]struct {
		delay func(elapsed time.Duration) time.Duration
		want  float64
	}{
		"slow all along": {func(time.Duration) time.Duration { return time.Second }, 0},
		"ever slower":    {func(elapsed time.Duration) time.Duration { return elapsed / 20 }, 0.05},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			r := newRig(t, testConfig(), scripted{nullDriver(testConfig()), func(_ int, m driver.Message, forward func(), done driver.Completion) {
				time.AfterFunc(c.delay(time.Since(start)), func() { forward(); done.End(m.Token, driver.Acknowledged, nil) })
			}})
			r.mustSend(Stage{Rate: 50, Duration: 10 * time.Second})
			for _, report := range must(r.applications[0].Drain(t.Context(), Drain{Timeout: time.Minute})) {
				if math.Abs(report.LatencyGrowth-c.want) > 0.001 || report.Received != 500 {
					t.Errorf("%s: %+v", name, report)
				}
			}
		})
	}
}
