package jfr_test

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/format/jfrfile"
	"github.com/perfrun/perfrun/internal/testenv"
	"github.com/perfrun/perfrun/internal/testenv/jvm"
	"github.com/perfrun/perfrun/jfr"
)

// dump gives the lines that testdata/Dump.java writes.
func dump(t *testing.T, path string) (lines, warnings []string) {
	t.Helper()
	warnings, err := jfr.Read(t.Context(), path, func(e jfr.Event) error {
		var out strings.Builder
		fmt.Fprintf(&out, "%s %d %d ", e.Type(), e.Start().UnixNano(), e.End().UnixNano())
		dumpFields(&out, e.Value, 0)
		lines = append(lines, out.String())
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return lines, warnings
}

func dumpFields(out *strings.Builder, v jfr.Value, depth int) {
	for name, field := range v.Fields() {
		if name != "classLoader" && name != "package" && (depth > 0 || name != "startTime" && name != "duration") {
			out.WriteString(name + "=")
			dumpValue(out, field, depth)
			out.WriteByte(',')
		}
	}
}

func dumpValue(out *strings.Builder, v jfr.Value, depth int) {
	switch v.Type() {
	case "":
		out.WriteString("null")
	case "boolean":
		fmt.Fprint(out, v.Bool())
	case "byte", "char", "short", "int", "long":
		fmt.Fprint(out, v.Int())
	case "float", "double":
		if math.IsNaN(v.Float()) {
			out.WriteString("NaN")
		} else {
			fmt.Fprint(out, int64(math.Float64bits(v.Float())))
		}
	case "java.lang.String":
		out.WriteString(`"` + strings.ReplaceAll(v.Text(), "\n", " ") + `"`)
	default:
		if strings.HasSuffix(v.Type(), "[]") {
			out.WriteByte('[')
			for element := range v.Elements() {
				dumpValue(out, element, depth)
			}
			out.WriteByte(']')
			return
		}
		out.WriteByte('{')
		if depth < 4 {
			dumpFields(out, v, depth+1)
		}
		out.WriteByte('}')
	}
}

func jdkDump(t *testing.T, path string) []string {
	t.Helper()
	text, err := os.ReadFile(path + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

func sameLines(t *testing.T, what string, got, want []string) {
	t.Helper()
	if len(got) != len(want) || len(want) == 0 {
		t.Fatalf("%s: %d events, want %d", what, len(got), len(want))
	}
	for i := range got {
		if a, b := got[i], want[i]; a != b {
			at := 0
			for at < min(len(a), len(b)) && a[at] == b[at] {
				at++
			}
			t.Fatalf("%s: event %d (%.40s) differs:\n got %.200s\nwant %.200s", what, i, a, a[max(0, at-80):], b[max(0, at-80):])
		}
	}
}

func times(line string) (name string, start, end int64) {
	cells := strings.SplitN(line, " ", 4)
	start, _ = strconv.ParseInt(cells[1], 10, 64)
	end, _ = strconv.ParseInt(cells[2], 10, 64)
	return cells[0], start, end
}

func ofType(lines []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.HasPrefix(line, name+" ") })
}

// cutBetween cuts from the start of one event to that of another, and returns
// the lines that a plain filter keeps.
func cutBetween(t *testing.T, input, output string, lines []string, first, last string) []string {
	t.Helper()
	_, from, _ := times(first)
	_, to, _ := times(last)
	if warnings, err := jfr.Cut(t.Context(), input, output, time.Unix(0, from), time.Unix(0, to)); err != nil || len(warnings) > 0 {
		t.Fatal(err, warnings)
	}
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		name, start, end := times(line)
		overlaps := start < to && (end > from || start >= from)
		return !overlaps && !jfrfile.IsOneTime(name)
	})
}

func TestAgreesWithTheJDK(t *testing.T) {
	for version, options := range map[string]func(*testing.T, string) []string{
		"17": func(*testing.T, string) []string { return nil },
		// async-profiler appends chunks with type ids and a clock of its own.
		"25": func(t *testing.T, path string) []string {
			return []string{"-agentpath:" + testenv.NeedEnv(t, "PERFRUN_TEST_ASYNC_PROFILER") + "=start,event=itimer,alloc,jfr,file=" + path}
		},
	} {
		t.Run(version, func(t *testing.T) {
			jdk, dir := jvm.Need(t, version), t.TempDir()
			whole, extra, cut := filepath.Join(dir, "whole.jfr"), filepath.Join(dir, "extra.jfr"), filepath.Join(dir, "cut.jfr")
			jdk.Run(t, "javac", "-d", dir, "testdata/Record.java", "testdata/Dump.java")
			jdk.Run(t, "java", append(options(t, extra), "-cp", dir, "Record", whole)...)
			first, _ := os.ReadFile(whole)
			second, _ := os.ReadFile(extra)
			if err := os.WriteFile(whole, append(first, second...), 0o600); err != nil {
				t.Fatal(err)
			}

			lines, warnings := dump(t, whole)
			custom := slices.Sorted(slices.Values(ofType(lines, "test.Everything")))
			if len(warnings) > 0 || len(custom) != 300 {
				t.Fatalf("%d custom events, warnings %v", len(custom), warnings)
			}
			kept := cutBetween(t, whole, cut, lines, custom[120], custom[180])
			if a, b := len(ofType(kept, "test.Everything")), len(ofType(kept, "test.Long")); a != 60 || b != 1 {
				t.Errorf("the window holds %d short and %d long events, want 60 and 1", a, b)
			}
			jdk.Run(t, "java", "-cp", dir, "Dump", whole, cut)
			sameLines(t, "reading", lines, jdkDump(t, whole))
			sameLines(t, "the JDK reading the cut", jdkDump(t, cut), kept)
			if out := jdk.Run(t, "jfr", "print", "--events", "test.Long,jdk.JVMInformation", cut); !strings.Contains(out, "Record.main") || !strings.Contains(out, "jvmName") {
				t.Errorf("jfr print lacks the long event's stack or the JVM:\n%s", out)
			}
		})
	}
}

// FastSlow has a pool that the JDK refuses, and the others' clocks do not count nanoseconds.
func TestCutsOfOtherWritersOpenInTheJDK(t *testing.T) {
	jdk, dir := jvm.Need(t, "25"), t.TempDir()
	kept, args := map[string][]string{}, []string{"testdata/Dump.java"}
	for name, event := range map[string]string{
		"FastSlow_2024_01_16_180855": "jdk.ExecutionSample", "dd-trace-java": "jdk.ExecutionSample", "nativemem": "jdk.CPULoad",
	} {
		input, output := testenv.NeedCorpus(t, "jfr", name+".jfr.gz"), filepath.Join(dir, name+".jfr")
		lines, _ := dump(t, input)
		marks := slices.Sorted(slices.Values(ofType(lines, event)))
		kept[output] = cutBetween(t, input, output, lines, marks[len(marks)/3], marks[len(marks)/2])
		args = append(args, output)
	}
	jdk.Run(t, "java", args...)
	for output, want := range kept {
		sameLines(t, filepath.Base(output), jdkDump(t, output), want)
	}
}

func TestRepositoryOfAKilledJVM(t *testing.T) {
	jdk, repository := jvm.Need(t, "25"), t.TempDir()
	java := jdk.Command(t, "java", "-XX:FlightRecorderOptions:repository="+repository, "-XX:-UsePerfData", "testdata/Record.java", "--hang")
	stdout, _ := java.StdoutPipe()
	if err := java.Start(); err != nil {
		t.Fatal(err)
	}
	kill := func() { _, _ = java.Process.Kill(), java.Wait() }
	defer kill()
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "ready\n" {
		t.Fatalf("the JVM said %q", line)
	}
	// The last event reaches the open chunk with the JVM's next flush.
	for flushed, deadline := false, time.Now().Add(time.Minute); !flushed; time.Sleep(200 * time.Millisecond) {
		_, _ = jfr.Read(t.Context(), repository, func(jfr.Event) error { flushed = true; return nil }, "test.Long")
		if time.Now().After(deadline) {
			t.Fatal("the JVM did not flush")
		}
	}
	kill()

	lines, warnings := dump(t, repository)
	if n := len(ofType(lines, "test.Everything")); n != 300 || len(warnings) != 1 || !strings.Contains(warnings[0], "last flush") {
		t.Fatalf("%d events, warnings %v", n, warnings)
	}
	joined := filepath.Join(t.TempDir(), "joined.jfr")
	if _, err := jfr.Cut(t.Context(), repository, joined, time.Time{}, time.Time{}); err != nil {
		t.Fatal(err)
	}
	jdk.Run(t, "java", "testdata/Dump.java", joined)
	sameLines(t, "the JDK reading the joined chunks", jdkDump(t, joined), lines)
}
