package spikes

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/testenv/property"
)

const ms = int64(time.Millisecond)

// scene is ten seconds of a message a millisecond, each taking one. Its times are in milliseconds.
type scene struct {
	Evidence
	stalls, acknowledgedOnTime [][2]int64
}

// newScene has a broker whose pool io carries the messages, while cleaner wakes now and then and timer all the time.
func newScene() *scene {
	s := &scene{Evidence: Evidence{Spacing: time.Millisecond, Clues: map[string]measure.Clues{}}}
	for _, name := range []string{"broker", "bystander", "sleeper", "gateways", "applications"} {
		s.Replicas = append(s.Replicas, result.Component{Name: name, Component: name})
	}
	pool := func(name string, active, wakeups, resting float64) measure.Pool {
		return measure.Pool{ThreadPool: result.ThreadPool{Name: name}, Active: active, RestingActive: min(resting, 1), Wakeups: wakeups, RestingWakeups: resting}
	}
	s.Clues["broker"] = measure.Clues{Watched: true, Pools: []measure.Pool{pool("io", 1, 50, 0), pool("cleaner", 0.02, 0.1, 0), pool("timer", 1, 5, 5), pool("C2 CompilerThre", 0.5, 3, 0)}}
	slow := pool("ticker", 0.4, 0.4, 0)
	slow.RestingActive = 0.4
	s.Clues["bystander"] = measure.Clues{Watched: true, Pools: []measure.Pool{pool("timer", 1, 5, 5), slow}}
	s.Clues["sleeper"] = measure.Clues{Watched: true}
	return s
}

func (s *scene) stall(from, to int64) *scene {
	s.stalls = append(s.stalls, [2]int64{from, to})
	return s
}

func (s *scene) deliveryStall(from, to int64) *scene {
	s.acknowledgedOnTime = append(s.acknowledgedOnTime, [2]int64{from, to})
	return s
}

func (s *scene) wait(replica, thread string, cause result.Cause, from, to int64) *scene {
	clues := s.Clues[replica]
	wait := measure.Wait{Cause: cause, Thread: thread, From: from * ms, To: to * ms, What: "did " + string(cause)}
	if cause == result.CauseLock {
		wait.Holder = "cleaner-1"
	}
	clues.Waits = append(clues.Waits, wait)
	s.Clues[replica] = clues
	return s
}

func (s *scene) goroutine(busy bool, from, to int64) *scene {
	waits := s.wait("broker", "main.save", result.CauseDisk, from, to).Clues["broker"].Waits
	waits[len(waits)-1].Goroutine, waits[len(waits)-1].Busy = true, busy
	return s
}

// ticks gives the broker the same tick every 50 ms.
func (s *scene) ticks(from, to int64, tick measure.Tick) *scene {
	clues := s.Clues["broker"]
	for at := from; at < to; at += 50 {
		tick.From, tick.To = at*ms, (at+50)*ms
		clues.Ticks = append(clues.Ticks, tick)
	}
	s.Clues["broker"] = clues
	return s
}

func (s *scene) fault(target string, from, to int64) *scene {
	recovery := float64(to-from) / 1000
	s.Faults = append(s.Faults, result.Fault{Action: "pause", Target: target, At: time.Unix(0, from*ms), Ended: time.Unix(0, to*ms), Recovery: &recovery})
	return s
}

func (s *scene) late(agent string, from, to int64) *scene {
	s.Stalls = append(s.Stalls, measure.Stall{Gap: measure.Gap{From: from * ms, To: to * ms}, Agent: agent})
	return s
}

func peaksOf(stalls [][2]int64) (peaks measure.Peaks) {
	for due := range int64(10_000) {
		passed := due
		for _, stall := range stalls {
			if stall[0] <= passed && passed < stall[1] {
				passed = stall[1]
			}
		}
		peaks = peaks.Add(measure.Peak{Due: due * ms, Ended: (passed + 1) * ms})
	}
	return peaks
}

func (s *scene) explain() []result.Spike {
	s.Latency, s.Publish = []measure.Peaks{peaksOf(append(s.stalls, s.acknowledgedOnTime...))}, []measure.Peaks{peaksOf(s.stalls)}
	spikes, _ := Explain(s.Evidence)
	return spikes
}

func TestCauses(t *testing.T) {
	const gc, lock, disk = result.CauseGC, result.CauseLock, result.CauseDisk
	stalled := func() *scene { return newScene().stall(3000, 3200) }
	queued := func(pool string, d time.Duration) []measure.PoolTick {
		return []measure.PoolTick{{Name: pool, Queued: d * time.Millisecond}}
	}
	compiling := append(queued("io", 45), measure.PoolTick{Name: "C2 CompilerThre", CPU: 45 * time.Millisecond})
	for name, test := range map[string]struct {
		*scene
		want string // the cause, the component, and the start of the evidence
	}{
		"a pause":                      {stalled().wait("broker", "", gc, 3001, 3199), "gc broker for 198 ms, broker did gc"},
		"pauses in a row":              {stalled().wait("broker", "", gc, 3000, 3070).wait("broker", "", gc, 3072, 3130).wait("broker", "", gc, 3132, 3200), "gc broker for 70 ms, broker did gc, and 3 such waits took 196 ms"},
		"a pause that is too short":    {stalled().wait("broker", "", gc, 3000, 3070), "unknown  only a part is explained"},
		"a pause just before":          {stalled().wait("broker", "", gc, 2790, 2990), "unknown  nothing recorded"},
		"a pause off the path":         {stalled().wait("bystander", "", gc, 3000, 3200), "unknown  nothing recorded"},
		"a wait that began far before": {stalled().wait("broker", "io-1", lock, 2000, 3200), "unknown "},
		"a lock":                       {stalled().wait("broker", "io-1", lock, 3000, 3200), `lock broker for 200 ms, "io-1" in broker did lock`},
		"a lock behind a sync":         {stalled().wait("broker", "io-1", lock, 3000, 3200).wait("broker", "cleaner-1", disk, 2990, 3200), "disk broker"},
		"a lock beside a sync":         {stalled().wait("broker", "io-1", lock, 3000, 3200).wait("broker", "timer-1", disk, 3000, 3200), "lock broker"},
		"a lock in a pause":            {stalled().wait("broker", "io-1", lock, 3000, 3200).wait("broker", "", gc, 3010, 3195), "gc broker"},
		"a rare thread's sync":         {stalled().wait("broker", "cleaner-1", disk, 3000, 3200), "unknown "},
		"a sync that is mostly harmless": {
			stalled().wait("broker", "io-1", disk, 1000, 1200).wait("broker", "io-1", disk, 3000, 3200).wait("broker", "io-1", disk, 5000, 5200), "unknown ",
		},
		"one cause after another":  {stalled().wait("broker", "", gc, 3000, 3090).wait("broker", "io-1", disk, 3090, 3200), "gc broker for 90 ms, broker did gc; also, for 110 ms"},
		"throttling":               {stalled().ticks(3000, 3200, measure.Tick{Throttled: 45 * time.Millisecond, Pools: queued("io", 45)}), "throttling broker"},
		"slight throttling":        {stalled().ticks(3000, 3200, measure.Tick{Throttled: 5 * time.Millisecond, Pools: queued("io", 5)}), "unknown "},
		"throttling on many cores": {stalled().ticks(3000, 3200, measure.Tick{Throttled: 60 * time.Millisecond, Pools: queued("io", 4)}), "unknown "},
		"a lock on a busy machine": {stalled().wait("broker", "io-1", lock, 3070, 3200).ticks(3000, 3200, measure.Tick{Pools: queued("io", 48)}), "lock broker"},
		"a goroutine's sync":       {stalled().wait("broker", "io", disk, 3000, 3200).goroutine(true, 3000, 3200), `disk broker for 200 ms, "main.save"`},
		"an idle goroutine's sync": {stalled().wait("broker", "io", disk, 3000, 3200).goroutine(false, 3000, 3200), "unknown "},
		"no core":                  {stalled().ticks(3000, 3200, measure.Tick{Pools: queued("io", 45)}), `cpu broker for 180 ms, "io" in broker waited for a core`},
		"no core off the path":     {stalled().ticks(3000, 3200, measure.Tick{Pools: queued("cleaner", 45)}), "unknown "},
		"no core, as ever":         {stalled().ticks(0, 10_000, measure.Tick{Pools: queued("io", 35)}), "unknown "},
		"a compiler on the core":   {stalled().ticks(3000, 3200, measure.Tick{CPU: 50 * time.Millisecond, Pools: compiling}), "jit broker"},
		"a fault":                  {stalled().fault("broker", 2995, 3200).wait("broker", "", gc, 3000, 3200), "fault broker the planned fault pause broker began 5 ms before"},
		"a fault off the path":     {stalled().fault("bystander", 2995, 3200), "unknown "},
		"a fault in a sleeper":     {stalled().fault("sleeper", 2995, 3200), "unknown  nothing recorded on the messages' path covers it; the planned fault pause sleeper"},
		"a consumers' fault, with late acknowledgements": {stalled().fault("applications", 2995, 3200), "unknown "},
		"a consumers' fault":                             {newScene().deliveryStall(3000, 3200).fault("applications", 2995, 3200), "fault applications"},
		"a fault that is over":                           {stalled().fault("broker", 1000, 2900), "unknown "},
		"a late gateway":                                 {stalled().late("gateways", 3000, 3200), "generator gateways"},
		"a gateway's own pause":                          {stalled().wait("gateways", "", gc, 3000, 3200), "generator gateways"},
		"a stalled machine":                              {stalled().late("gateways", 3000, 3200).late("", 3000, 3200), "cpu "},
		"a stalled consumer":                             {newScene().deliveryStall(3000, 3200).late("applications", 3000, 3200), "generator applications"},
		"a consumer that cannot have held up the acknowledgements": {stalled().late("applications", 3000, 3200), "unknown "},
	} {
		spikes := test.explain()
		if len(spikes) != 1 {
			t.Errorf("%s: %+v", name, spikes)
		} else if got := string(spikes[0].Cause) + " " + spikes[0].Component + " " + spikes[0].Evidence; !strings.HasPrefix(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestCluesAloneMakeNoSpike(t *testing.T) {
	s := newScene().stall(1000, 1010).wait("broker", "", result.CauseGC, 3000, 3200)
	if spikes := s.explain(); spikes == nil || len(spikes) > 0 {
		t.Errorf("got %+v", spikes)
	}
	if spikes, search := Explain(Evidence{Latency: []measure.Peaks{nil}}); spikes != nil || search != nil {
		t.Errorf("a run without messages gave %v and %v", spikes, search)
	}
}

func TestEachStallIsOneSpikeWithItsEdgesAndSide(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		s, want := newScene(), []result.Spike{}
		for at := int64(0); at < 8000; {
			from := at + rapid.Int64Range(110, 2000).Draw(t, "calm")
			at = min(from+rapid.Int64Range(25, 900).Draw(t, "length"), 10_100)
			spike := result.Spike{From: time.Unix(0, from*ms), To: time.Unix(0, at*ms), Side: result.SidePublish}
			if rapid.Bool().Draw(t, "delivery") {
				spike.Side = result.SideDelivery
				s.deliveryStall(from, at)
			} else {
				s.stall(from, at)
			}
			if from < 10_000 {
				want = append(want, spike)
			}
		}
		got := s.explain()
		if len(got) != len(want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		for i, w := range want {
			if g := got[i]; g.From.Sub(w.From).Abs() > time.Millisecond || g.To.Sub(w.To).Abs() > time.Millisecond || g.Side != w.Side {
				t.Fatalf("got %+v, want %+v", g, w)
			}
		}
	})
}

func TestEachStageHasItsOwnUsualLatency(t *testing.T) {
	var slow measure.Peaks
	for due := int64(20_000); due < 30_000; due += 10 {
		slow = slow.Add(measure.Peak{Due: due * ms, Ended: (due + 100) * ms})
	}
	if spikes, _ := Explain(Evidence{Latency: []measure.Peaks{peaksOf(nil), slow}}); len(spikes) > 0 {
		t.Errorf("got %+v", spikes)
	}
}

func TestSummary(t *testing.T) {
	spike := func(cause result.Cause, component string, latency float64) result.Spike {
		return result.Spike{Cause: cause, Component: component, Latency: latency}
	}
	pause := spike(result.CauseGC, "broker-1", 0.1)
	for want, spikes := range map[string][]result.Spike{
		"": nil,
		"1 spike: GC pauses in broker, up to 100 ms": {pause},
		"3 of 4 spikes: GC pauses in broker, up to 212 ms; 1: cause unknown, up to 50 ms": {
			pause, spike(result.CauseUnknown, "", 0.05), spike(result.CauseGC, "broker-2", 0.212), pause,
		},
	} {
		r := &result.Result{Spikes: spikes, Components: []result.Component{{Name: "broker-1", Component: "broker"}, {Name: "broker-2", Component: "broker"}}}
		if got := Summary(r); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
