package recording

import (
	"strings"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/format/jfrfile/jfrtest"
	"github.com/perfrun/perfrun/internal/result"
)

const (
	park    = "jdk/internal/misc/Unsafe#park"
	getTask = "java/util/concurrent/ThreadPoolExecutor#getTask"
)

// waitEvents is a chunk of the JDK, 10 s long.
func waitEvents() []byte {
	c := jfrtest.New(2)
	add := func(event string, from, to time.Duration, thread, class string, frames ...string) {
		if c.ID(event) == 0 {
			c.EventType(event, "duration long", "eventThread *Thread", "stackTrace *Stack", "parkedClass *Class")
		}
		c.Event(event, from*time.Second, c.Ticks((to-from)*time.Second), c.Thread(thread), c.Stack(frames...), c.Class(class))
	}
	const locks = "java/util/concurrent/locks/"
	add("jdk.ThreadPark", 0, 10, "pool-1", locks+"AbstractQueuedSynchronizer$ConditionObject", getTask, park)
	add("jdk.ThreadPark", 0, 3, "io-1", locks+"ReentrantLock$NonfairSync", "a/B#lock", locks+"ReentrantLock#lock", park)
	add("jdk.ThreadPark", 7, 10, "io-2", "java/util/concurrent/Semaphore$NonfairSync", "a/B#admit", "java/util/concurrent/Semaphore#acquire", park)
	add("jdk.JavaMonitorEnter", 4, 5, "io-1", "", "a/B#send")
	add("jdk.SocketWrite", 3, 7, "io-1", "", "a/B#send")
	add("jdk.FileForce", 4, 6, "io-2", "", "a/B#sync")
	add("jdk.ThreadSleep", 8, 9, "io-1", "", "a/B#late")
	return c.Bytes()
}

// wallSamples is a chunk of async-profiler, with a sample every 100 ms.
func wallSamples() []byte {
	c := jfrtest.New(100)
	c.EventType("profiler.WallClockSample", "sampledThread *Thread", "stackTrace *Stack", "state *Symbol", "samples int", "timeSpan long")
	addSetting(c, 0, "profiler.WallClockSample", "wall", "100000000")
	add := func(at time.Duration, state string, samples int, span time.Duration, frames ...string) {
		thread := "io-1"
		if frames[0] == "a/B#sync" {
			thread = "io-2" // as in the events
		}
		c.Event("profiler.WallClockSample", at, c.Thread(thread), c.Stack(frames...), c.Symbol(state), samples, c.Ticks(span))
	}
	add(0, "STATE_SLEEPING", 30, 0, "a/B#send", "libjvm.so!ObjectMonitor::enter", "libc.so.6!pthread_cond_wait")
	add(6*time.Second, "STATE_SLEEPING", 20, 3900*time.Millisecond, "a/B#get", "java/util/concurrent/FutureTask#get", park) // the sampler lagged
	add(4*time.Second, "STATE_SLEEPING", 5, 0, "a/B#sync", "libc.so.6!fsync")
	add(5*time.Second, "STATE_RUNNABLE", 1, 0, "a/B#sync", "libc.so.6!fsync")
	add(3*time.Second, "STATE_RUNNABLE", 1, 0, "a/B#compute")
	return c.Bytes()
}

func TestOffCPUCountsEachMomentOfTheWindowOnce(t *testing.T) {
	window := OffCPUOptions{From: At(jfrtest.Start.Add(2 * time.Second)), To: At(jfrtest.Start.Add(8 * time.Second))}
	for _, c := range []struct {
		chunks [][]byte
		source result.WaitSource
		idle   float64
		want   string
	}{
		{[][]byte{waitEvents()}, result.FromEvents, 6, "a.B.admit [thread] 1s, a.B.lock [lock] 1s, a.B.send [lock] 1s, a.B.send [network] 3s, a.B.sync [disk] 2s"},
		{[][]byte{waitEvents(), wallSamples()}, result.FromWallSamples, 0, "a.B.get [thread] 1s, a.B.send [lock] 1s, a.B.sync [disk] 2s"},
		{[][]byte{wallSamples()}, result.FromWallSamples, 0, "a.B.get [thread] 1s, a.B.send [lock] 1s, a.B.sync [disk] 600ms"},
	} {
		view, _, err := ReadOffCPU(t.Context(), jfrtest.File(t, c.chunks...), window)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for line := range strings.Lines(collapsed(t, view.Profile)) {
			leaf, nanos, _ := strings.Cut(strings.TrimSpace(line[strings.LastIndexByte(line, ';')+1:]), "] ")
			length, _ := time.ParseDuration(nanos + "ns")
			got = append(got, leaf+"] "+length.String())
		}
		if s := view.Summary; strings.Join(got, ", ") != c.want || s.Source != c.source || s.Idle != c.idle || len(s.Pools) != 1 || s.Pools[0].Name != "io" {
			t.Errorf("got %s\nwant %s\n%+v", strings.Join(got, ", "), c.want, s)
		}
	}
}

func TestOffCPUOfNoWaitsIsNoView(t *testing.T) {
	path := jfrtest.File(t, jfrtest.New(2).Bytes())
	if view, _, err := ReadOffCPU(t.Context(), path, OffCPUOptions{}); view != nil || err != nil {
		t.Error(view, err)
	}
	if _, warnings, err := Draw(t.Context(), DrawRequest{Path: path, View: OffCPU}); err != nil || !strings.Contains(strings.Join(warnings, ""), "wall option") {
		t.Error(warnings, err)
	}
	if _, _, err := Draw(t.Context(), DrawRequest{Path: path, View: OffCPU, Idle: []string{"a >"}}); !IsBadInput(err) {
		t.Error(err)
	}
}

func TestTheLockViewHasOnlyLocks(t *testing.T) {
	profiles, _, err := Profiles(t.Context(), jfrtest.File(t, waitEvents()), ProfileOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if got := collapsed(t, profiles[Lock]); total(profiles[Lock], 1) != 4e9 || !strings.Contains(got, "a.B.lock;") || !strings.Contains(got, "a.B.send ") {
		t.Errorf("got\n%s", got)
	}
}
