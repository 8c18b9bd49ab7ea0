package load

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perfrun/perfrun/internal/agent/clock"
	"github.com/perfrun/perfrun/internal/agent/message"
	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/scenario"
)

var zipf = &scenario.Keys{Zipf: new(1.1)}

type sendOf struct {
	due    time.Duration
	device uint32
}

// sendsOf runs a stage, and lists each gateway's messages.
func sendsOf(t *testing.T, c Config, stage Stage) map[int][]sendOf {
	sends := map[int][]sendOf{}
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		start := time.Now().UnixNano()
		r := newRig(t, c, scripted{nullDriver(c), func(gateway int, m driver.Message, forward func(), done driver.Completion) {
			var h message.Header
			h.Open(m.Body)
			mu.Lock()
			sends[gateway] = append(sends[gateway], sendOf{time.Duration(h.Intended - start), m.Device})
			mu.Unlock()
			if stage.Rate == 0 {
				time.Sleep(100 * time.Microsecond)
			}
			forward()
			done.End(m.Token, driver.Acknowledged, nil)
		}})
		report := r.mustSend(stage)
		r.poll()
		r.want(result.Counts{Received: 2 * report.Sent})
		if lag := r.times[measure.Lag].Max(); lag != 0 || report.Behind != 0 || report.Unsent != 0 {
			t.Errorf("a lag of %v in %+v", lag, report)
		}
	})
	return sends
}

func TestSkewHoldsAcrossGatewaysAndAgents(t *testing.T) {
	c := testConfig()
	c.Workload.Gateways, c.Workload.Keys = 8, zipf
	var sum float64
	for rank := range 100 {
		sum += math.Pow(float64(rank+1), -1.1)
	}
	for _, run := range []struct {
		shards   int
		arrivals string
		stage    Stage
	}{
		{3, scenario.Even, Stage{Rate: 5000, Duration: 2 * time.Second}}, {8, scenario.Poisson, Stage{Rate: 5000, Messages: 10_000}},
		{3, scenario.Even, Stage{Messages: 10_000}}, {1, scenario.Even, Stage{Duration: time.Second}},
	} {
		c.Shards, c.Workload.Arrivals = run.shards, run.arrivals
		all := slices.Concat(slices.Collect(maps.Values(sendsOf(t, c, run.stage)))...)
		counts := map[uint32]float64{}
		for _, s := range all {
			counts[s.device]++
		}
		for _, device := range []uint32{0, 1, 2, 7, 8, 50} {
			if want := float64(len(all)) * math.Pow(float64(device+1), -1.1) / sum; math.Abs(counts[device]-want) > 0.06*want+3*math.Sqrt(want) {
				t.Errorf("%+v: device %d sent %v, want about %.0f", run, device, counts[device], want)
			}
		}
		if len(all) != 10_000 && run.shards > 1 {
			t.Errorf("%+v: sent %d", run, len(all))
		}
	}
}

func TestPoissonArrivalsDependOnTheSeedAndNotOnTheAgents(t *testing.T) {
	c, stage := testConfig(), Stage{Rate: 1000, Duration: 5 * time.Second}
	c.Workload.Keys, c.Workload.Arrivals = zipf, scenario.Poisson
	one := sendsOf(t, c, stage)
	if c.Shards = 3; !maps.EqualFunc(one, sendsOf(t, c, stage), slices.Equal) {
		t.Error("three agents sent another load than one")
	}
	if c.Seed++; slices.Equal(one[0], sendsOf(t, c, stage)[0]) {
		t.Error("another seed sent the same load")
	}
	all := slices.Concat(one[0], one[1], one[2])
	slices.SortFunc(all, func(a, b sendOf) int { return int(a.due - b.due) })
	for _, mean := range []float64{0.1, 1, 3} { // the times between them are exponential
		var longer float64
		for i := 1; i < len(all); i++ {
			if all[i].due-all[i-1].due > time.Duration(mean*float64(time.Millisecond)) {
				longer++
			}
		}
		if share := longer / 5000; math.Abs(share-math.Exp(-mean)) > 0.02 {
			t.Errorf("%v of the intervals are above %v times the mean", share, mean)
		}
	}
}

func TestARampSendsTheAreaUnderIt(t *testing.T) {
	c, second := testConfig(), scenario.Duration(time.Second)
	c.Shards, c.Workload.Shape = 2, scenario.Shape{
		{From: new(scenario.PerSecond(0)), To: new(scenario.PerSecond(2000)), For: 2 * second},
		{Rate: new(scenario.PerSecond(0)), For: second},
		{From: new(scenario.PerSecond(400)), To: new(scenario.PerSecond(0)), For: 2 * second},
	}
	counts := make([]int, 5)
	for _, sends := range sendsOf(t, c, Stage{Rate: 480, Duration: 5 * time.Second, Shaped: true}) {
		for _, s := range sends {
			counts[s.due/time.Second]++
		}
	}
	if !slices.Equal(counts, []int{500, 1500, 0, 300, 100}) {
		t.Errorf("each second had %v", counts)
	}
}

func TestALostMessageOfASkewedLoadIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := testConfig()
		c.Workload.Keys = zipf
		var lost result.LostRange
		r := newRig(t, c, scripted{nullDriver(c), func(gateway int, m driver.Message, forward func(), done driver.Completion) {
			var h message.Header
			if h.Open(m.Body); gateway == 1 && h.Sequence == 77 {
				lost = result.LostRange{Device: m.Device, First: 77, Last: 77}
			} else {
				forward()
			}
			done.End(m.Token, driver.Acknowledged, nil)
		}})
		r.mustSend(Stage{Messages: 1000})
		r.want(result.Counts{Received: 1998, Lost: 2})
		if got := must(r.applications[0].Final())[0].LostRanges; len(got) != 1 || got[0] != lost {
			t.Errorf("listed %v, want %v", got, lost)
		}
	})
}

func TestSkewedMessagesAreSplit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := testConfig()
		c.Workload.Keys, c.Workload.Oversize, c.Limits.MaxMessage = zipf, "split", 100
		c.Workload.Payload = scenario.Payload{{Size: 64, Weight: 1}, {Size: 500, Weight: 1}}
		r := newRig(t, c, nullDriver(c))
		r.mustSend(Stage{Rate: 1000, Messages: 500})
		r.mustSend(Stage{Messages: 500})
		r.want(result.Counts{Received: 2000})
	})
}

func TestOversleepingDoesNotAddUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := testConfig()
		c.Workload.Processing = scenario.Processing{{Time: new(scenario.Duration(300 * time.Microsecond))}}
		coarse := clock.New()
		coarse.Frozen = func() { time.Sleep(time.Millisecond) }
		w, start := (&Applications{config: c, clock: coarse}).newWorker(0, 0), time.Now()
		for range 1000 {
			w.takeUp(coarse.Now())
			w.process(coarse.Now(), nil)
		}
		if took := time.Since(start); took < 300*time.Millisecond || took > 301*time.Millisecond {
			t.Errorf("1,000 messages took %v", took)
		}
	})
}

func TestOnlyUnbrokenWorkCountsAsAQueue(t *testing.T) {
	var w worker
	w.rest(0, 100)
	if w.rest(500, 510); w.worked(50, 1000) != 890 || w.worked(200, 1000) != 790 {
		t.Errorf("with one brief rest: %d and %d", w.worked(50, 1000), w.worked(200, 1000))
	}
	for at := int64(600); at < 1000; at += 100 {
		w.rest(at, at+20)
	}
	if got := w.worked(200, 1000); got != 160 {
		t.Errorf("a consumer that rested a fifth of the time had a queue for %d", got)
	}
}

// shapedLoads are the paths beside the even one. A rate that no generator reaches makes a paced stage run flat out.
var shapedLoads = []struct {
	name  string
	rate  float64
	shape func(*scenario.Workload)
}{
	{"even", 0, func(*scenario.Workload) {}},
	{"zipf", 0, func(w *scenario.Workload) { w.Keys = zipf }},
	{"hot", 0, func(w *scenario.Workload) { w.Keys = &scenario.Keys{Hot: 0.01, Share: 0.5} }},
	{"even-paced", 1e9, func(*scenario.Workload) {}},
	{"poisson", 1e9, func(w *scenario.Workload) { w.Arrivals = scenario.Poisson }},
	{"zipf-poisson", 1e9, func(w *scenario.Workload) { w.Keys, w.Arrivals = zipf, scenario.Poisson }},
	{"ramp", 1e9, func(w *scenario.Workload) {
		w.Shape = scenario.Shape{{From: new(scenario.PerSecond(0)), To: new(scenario.PerSecond(1e9))}}
	}},
}

func shapedRig(t testing.TB, load int, messages int64) (*rig, Stage) {
	c, stage := benchConfig(), Stage{Rate: shapedLoads[load].rate, Messages: messages}
	if shapedLoads[load].shape(&c.Workload); c.Workload.Shape != nil {
		c.Workload.Shape[0].For = scenario.Duration(2 * messages)
		stage = Stage{Rate: 5e8, Duration: time.Duration(2 * messages), Shaped: true}
	}
	c.Workload.SendTimeout = scenario.Duration(time.Minute)
	return newRig(t, c, nullDriver(c)), stage
}

func TestNoAllocationForAMessageOfAnyShape(t *testing.T) {
	const messages = 20_000
	for i, load := range shapedLoads {
		r, stage := shapedRig(t, i, messages)
		if allocations := testing.AllocsPerRun(1, func() { r.mustSend(stage) }); allocations > messages/20 {
			t.Errorf("%s: %v allocations for %d messages", load.name, allocations, messages)
		}
	}
}

// BenchmarkShapes gives each path's messages for a second of CPU, as a ratio to the even one's, flat out or paced.
// The paths take turns, and the best turn of each counts.
func BenchmarkShapes(b *testing.B) {
	const messages = 300_000
	spent := make([]time.Duration, len(shapedLoads))
	for b.Loop() {
		for i := range shapedLoads {
			r, stage := shapedRig(b, i, messages)
			start := cpuTime()
			r.mustSend(stage)
			took := cpuTime() - start
			spent[i] = min(cmp.Or(spent[i], took), took)
			r.want(result.Counts{Received: messages})
		}
	}
	even := map[float64]time.Duration{}
	for i, load := range shapedLoads {
		if even[load.rate] == 0 {
			even[load.rate] = spent[i]
			b.ReportMetric(messages/spent[i].Seconds()/1e6, load.name+"-Mmsg/cpu-s")
		} else {
			b.ReportMetric(float64(even[load.rate])/float64(spent[i]), load.name+"/even")
		}
	}
}
