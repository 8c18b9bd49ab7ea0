package recording

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/format/jfrfile/jfrtest"
)

const text = " java.lang.String"

func addSetting(c *jfrtest.Chunk, at time.Duration, event, name, value string) {
	if c.ID("jdk.ActiveSetting") == 0 {
		c.EventType("jdk.ActiveSetting", "id long", "name"+text, "value"+text)
	}
	c.Event("jdk.ActiveSetting", at, c.ID(event), name, value)
}

// mixed is a jfrsync recording in small: a chunk of the JDK, then one of async-profiler.
func mixed() []byte {
	jdk := jfrtest.New(2)
	jdk.EventType("jdk.JVMInformation", "jvmName"+text, "jvmVersion"+text, "pid long")
	jdk.EventType("jdk.GCPhasePause", "duration long", "gcId int", "name"+text)
	jdk.EventType("jdk.GarbageCollection", "gcId int", "name *Symbol", "cause *Symbol")
	jdk.EventType("jdk.ExecutionSample", "stackTrace *Stack")
	jdk.Event("jdk.JVMInformation", 0, "Test\x1b[2J VM", "25", 7)
	jdk.Event("jdk.GCPhasePause", 5*time.Second, int(30*time.Millisecond), 2, "GC Pause")
	jdk.Event("jdk.GCPhasePause", time.Second, int(10*time.Millisecond), 1, "GC Pause")
	jdk.Event("jdk.GarbageCollection", time.Second, 1, jdk.Symbol("G1New"), jdk.Symbol("System.gc()"))
	jdk.Event("jdk.ExecutionSample", 0, jdk.Stack("Other#sampler"))
	addSetting(jdk, 2*time.Second, "jdk.ExecutionSample", "period", "10 ms")
	addSetting(jdk, time.Second, "jdk.ExecutionSample", "period", "20 ms")

	ap := jfrtest.New(100)
	ap.TicksPerSecond = 2_000_000_000
	ap.EventType("jdk.ExecutionSample", "sampledThread *Thread", "stackTrace *Stack", "state *Symbol")
	ap.EventType("profiler.WallClockSample", "sampledThread *Thread", "stackTrace *Stack", "state *Symbol", "samples int")
	ap.EventType("jdk.ThreadPark", "duration long", "eventThread *Thread", "stackTrace *Stack", "parkedClass *Class")
	ap.EventType("jdk.ObjectAllocationInNewTLAB", "eventThread *Thread", "stackTrace *Stack", "objectClass *Class", "allocationSize long", "tlabSize long")
	addSetting(ap, 0, "jdk.ExecutionSample", "engine", "ctimer")
	const main, musl = "a/Main#run", "!/lib/ld-musl-x86_64.so.1"
	cpu := func(n int, thread string, frames ...string) {
		for i := range n {
			ap.Event("jdk.ExecutionSample", time.Duration(i)*time.Second, ap.Thread(thread), ap.Stack(frames...), ap.Symbol("STATE_DEFAULT"))
		}
	}
	cpu(3, "one", main, main)
	cpu(2, "two", main, main)
	cpu(2, "one", main, musl, musl)
	cpu(1, "one", musl, "ld-musl-x86_64.so.1!read")
	cpu(2, "one", main, "ld-musl-x86_64.so.1!read")
	cpu(4, "one") // no stack
	ap.Event("profiler.WallClockSample", 0, ap.Thread("two"), ap.Stack(main), ap.Symbol("STATE_SLEEPING"), 40)
	ap.Event("jdk.ThreadPark", 0, ap.Ticks(time.Second), ap.Thread("two"), ap.Stack(main), ap.Class("a/Lock"))
	ap.Event("jdk.ObjectAllocationInNewTLAB", 0, ap.Thread("two"), ap.Stack(main), ap.Class("[[B"), 16, 4096)
	return append(jdk.Bytes(), ap.Bytes()...)
}

func TestSummaryOfMixedWriters(t *testing.T) {
	s, err := Summarize(t.Context(), jfrtest.File(t, mixed()))
	if err != nil {
		t.Fatal(err)
	}
	first := s.GC.Pauses[0]
	for _, c := range [][2]string{
		{fmt.Sprint(s.Chunks, s.Seconds, s.Events["jdk.ExecutionSample"], s.JVM.PID, s.Warnings), "2 10 15 7 []"},
		{fmt.Sprint(s.Settings, s.ProfilerSettings), "map[jdk.ExecutionSample:map[period:10 ms]] map[engine:ctimer]"},
		{fmt.Sprint(s.GC.Count, s.GC.TotalSeconds, s.GC.LongestSeconds, first.Start.Sub(jfrtest.Start), " ", first.Cause), "2 0.04 0.03 1s System.gc()"},
		{fmt.Sprint(s.Samples, s.HottestMethods), "10 [{a.Main.run 5 9} {read 3 3} {/lib/ld-musl-x86_64.so.1 2 3}]"},
		// A named function of the same library does not count.
		{fmt.Sprint(s.UnnamedNative), "{3 0.3 [{/lib/ld-musl-x86_64.so.1 3 0.3 2}]}"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
	if out := s.Text(); !strings.Contains(out, "Test VM 25") || !strings.Contains(out, "30.0% of samples") {
		t.Errorf("text:\n%s", out)
	}
}

func TestACycleThatOutlastsTheRecordingShowsByItsSafepoints(t *testing.T) {
	c := jfrtest.New(2)
	c.EventType("jdk.GCConfiguration", "oldCollector *Symbol")
	c.EventType("jdk.GCPhasePause", "duration long", "gcId int", "name"+text)
	c.EventType("jdk.ExecuteVMOperation", "duration long", "operation *Symbol")
	c.Event("jdk.GCConfiguration", 0, c.Symbol("ZGC Major"))
	c.Event("jdk.ExecuteVMOperation", time.Second, int(2*time.Millisecond), c.Symbol("ZMarkStartYoung"))
	c.Event("jdk.GCPhasePause", time.Second+time.Microsecond, int(time.Millisecond), 1, "Pause Mark Start")
	c.Event("jdk.ExecuteVMOperation", 2*time.Second, int(9*time.Millisecond), c.Symbol("ThreadDump"))
	c.Event("jdk.ExecuteVMOperation", 3*time.Second, int(4*time.Millisecond), c.Symbol("ZMarkStartYoungAndOld"))
	s, err := Summarize(t.Context(), jfrtest.File(t, c.Bytes()))
	if err != nil || s.GC.Count != 2 || s.GC.LongestSeconds != 0.004 || s.GC.TotalSeconds != 0.005 || !s.GC.Concurrent {
		t.Errorf("%+v, %v", s.GC, err)
	}
}

func TestDroppedEventsAreAWarning(t *testing.T) {
	c := jfrtest.New(2)
	c.EventType("jdk.DataLoss", "amount long")
	c.Event("jdk.DataLoss", 0, 4096)
	path := jfrtest.File(t, c.Bytes())
	s, _ := Summarize(t.Context(), path)
	n, _ := SummarizeNetty(t.Context(), path, NettyOptions{})
	if all := fmt.Sprint(s.Warnings, n.Warnings); strings.Count(all, "dropped 4096 bytes") != 2 {
		t.Error(all)
	}
}

func TestCutCoversItsWindowOnEveryClock(t *testing.T) {
	input, output := jfrtest.File(t, mixed()), filepath.Join(t.TempDir(), "cut.jfr")
	millis := fmt.Sprint(jfrtest.Start.Add(time.Second).UnixMilli())
	for _, window := range [][2]string{{"1s", "3s"}, {"-9s", "-7000ms"}, {millis, "2026-01-31T14:00:03+02:00"}} {
		from, err1 := ParseBound(window[0])
		to, err2 := ParseBound(window[1])
		result, err := Cut(t.Context(), input, output, from, to)
		if err != nil || err1 != nil || err2 != nil {
			t.Fatal(err, err1, err2)
		}
		s, err := Summarize(t.Context(), output)
		if err != nil || s.Start != jfrtest.Start.Add(time.Second) || s.Seconds != 2 || result.Seconds != 2 || s.Samples != 5 || s.GC.Count != 1 || s.JVM.PID != 7 {
			t.Errorf("%v: %+v, %v", window, s, err)
		}
	}
	for _, bad := range []string{"", "5", "1769860800", "noon", "2026-01-31T12:00:00", "5 s"} {
		if _, err := ParseBound(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestJavaNamesAreTheSameInEveryRun(t *testing.T) {
	for class, want := range map[string]string{
		"java/util/Map$Entry": "java.util.Map$Entry", "[Ljava/lang/String;": "java.lang.String[]", "[[I": "int[][]", "a/B$1": "a.B$1",
		"a/B$$Lambda$12/0x0000000801001/99": "a.B$$Lambda", "a/B$$Lambda+0x00007f/54": "a.B$$Lambda", "io/netty/http2/C": "io.netty.http2.C",
		"java/lang/invoke/LambdaForm$MH.0x0000000801": "java.lang.invoke.LambdaForm$MH",
	} {
		if got := javaName(class); got != want {
			t.Errorf("%s: got %s, want %s", class, got, want)
		}
	}
}
