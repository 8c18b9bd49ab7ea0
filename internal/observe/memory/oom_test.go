package memory

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/engine/inprocess"
	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/scenario"
)

const heapError = "java.lang.OutOfMemoryError: Java heap space"

func TestEachOOMHasItsOwnMomentAndJVM(t *testing.T) {
	dir := t.TempDir()
	w := &watched{jvm: true, run: &observe.Context{Dir: dir, Engine: &inprocess.Engine{}},
		Target: &observe.Target{Name: "broker", Component: &scenario.Component{}, Dir: filepath.Join(dir, result.ComponentDir("broker"))}}
	// jvm writes a reading for each second from a start.
	jvm := func(name string, start, limit int, used ...int) {
		var text strings.Builder
		for i, bytes := range used {
			fmt.Fprintf(&text, "at=%d\theap.used=%d\theap.committed=%[2]d\theap.max=%d\t\n", at(start+i).UnixMilli(), bytes, limit)
		}
		if os.MkdirAll(w.copied(), 0o755) != nil || os.WriteFile(filepath.Join(w.copied(), name+".samples"), []byte(text.String()), 0o644) != nil {
			t.Fatal("cannot write the samples")
		}
	}
	jvm("server", 1, 1000, 100, 990, 200, 200, 200, 200, 200, 200, 200, 200)
	jvm("tool", 6, 50, 10, 48)
	jvm("restarted", 20, 2000, 300, 700) // and then too short of heap for another
	jvm("last", 40, 3000, 500, 600)
	const half = time.Second / 2
	for _, logged := range []time.Time{at(2).Add(half), at(3), at(7).Add(half), at(30)} {
		w.logged.read(logged, []byte(heapError))
	}
	o := observer{watched: []*watched{w}}
	report := o.Report(t.Context(), observe.Outcome{OOMKills: map[string][]time.Time{"broker": {at(43)}}})

	var got []string
	for i, oom := range report.Memory["broker"].AllOutOfMemory() {
		got = append(got, fmt.Sprintf("%s at %d: %d, peak %d, of %d, repeats %d", oom.Cause, oom.SampledAt.Unix(), oom.Tree.Bytes, oom.Tree.Peak, oom.Limit, oom.Repeats))
		cause, event := report.Causes[i], report.Events[i]
		if !cause.Since.Equal(oom.At) || !event.At.Equal(oom.At) || strings.Contains(fmt.Sprint(cause.Details), heapError) != (oom.Cause == "heap") {
			t.Errorf("%+v, %+v", cause, event)
		}
	}
	want := `heap at 2: 990, peak 990, of 1000, repeats 1
heap at 7: 48, peak 48, of 50, repeats 0
heap at 21: 700, peak 700, of 2000, repeats 0
kernel at 41: 600, peak 600, of 0, repeats 0`
	if strings.Join(got, "\n") != want {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestAFloodOfOOMsIsCountedAndHidesNoOtherCause(t *testing.T) {
	var e jvmErrors
	for minute := range 100 {
		e.read(at(60*minute), []byte(heapError))
	}
	e.read(at(6000), []byte("java.lang.OutOfMemoryError: Metaspace"))
	if len(e.listed) != maxListed+1 || e.listed[maxListed-1].Repeats != 100-maxListed {
		t.Errorf("%d listed", len(e.listed))
	}
}
