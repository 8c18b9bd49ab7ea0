package logs

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

var start = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

type unmasked struct{ io.Writer }

func (unmasked) Close() error { return nil }

// play writes a script to a log. Its lines READY, EXIT and TEARDOWN are events, and WAIT lets 10 s pass.
func play(t *testing.T, script string) *Log {
	now := start
	l, err := Open(Config{Path: filepath.Join(t.TempDir(), "log"), Now: func() time.Time { return now }, Mask: func(w io.Writer) io.WriteCloser { return unmasked{w} }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	for line := range strings.Lines(script) {
		switch word := strings.TrimSpace(line); word {
		case "READY":
			l.Ready()
		case "WAIT":
			now = now.Add(10 * time.Second)
		case "EXIT", "TEARDOWN":
			l.Freeze(word == "EXIT")
		default:
			_, _ = io.WriteString(l, line[:len(line)/2])
			_, _ = io.WriteString(l, line[len(line)/2:])
		}
	}
	return l
}

func TestLevels(t *testing.T) {
	for want, lines := range map[level][]string{
		unmarked: {"\tlog.level = ERROR", "java -XX:+ExitOnOutOfMemoryError", "17: Client a closed with no error", "ON_ERROR=stop"},
		routine:  {"[7] 2026/01/01 [INF] Error: none", "[2026-01-01] INFO saw a.BadException: x", `{"level":"info","error":"x"}`},
		warning:  {"[7] 2026/01/01 [WRN] slow", "2026-01-01 [main] WARN  a.B - ERROR", "17: Warning: running as root", "time=1 level=warn msg=x"},
		failure: {"[7] 2026/01/01 [FTL] no port", "17: Error: Address in use", "panic: boom", "fatal error: out of memory",
			`Exception in thread "main" a.B`, `{"level":"error"}`, "2026-01-01 [error] <0.1.0> x"},
		exception: {"java.io.IOException: full", "java.lang.NullPointerException", "ValueError: x", "Terminating due to java.lang.OutOfMemoryError: Metaspace"},
	} {
		for _, line := range lines {
			if got := levelOf([]byte(line)); got != want {
				t.Errorf("%q has level %d, want %d", line, got, want)
			}
		}
	}
}

func TestExplain(t *testing.T) {
	const banner = "1 INFO banner\n1 WARN old setting\n1 ERROR no peer yet\nREADY\nWAIT\n"
	frames := func(n int) string { return strings.Repeat("\tat a.B\n", n) }
	for name, c := range map[string]struct {
		script string
		since  time.Duration
		want   string
	}{
		"a quiet broker shows nothing": {script: banner + "TEARDOWN\n2 ERROR closing\n"},
		"an exception keeps its head and root cause": {
			script: banner + "2 ERROR write\na.BadException: x\n" + frames(40) + "Caused by: a.MiddleException: y\n" + frames(9) +
				"Caused by: java.io.IOException: full\n" + frames(9) + strings.Repeat("3 INFO closing\n", 99) + "EXIT\nTEARDOWN\n",
			want: "-- first error, from 12:00:10.000 UTC --\n2 ERROR write\na.BadException: x\n" + frames(4) + "Caused by: java.io.IOException: full\n" + frames(2),
		},
		"a panic is not hidden by an earlier error": {
			script: banner + "2 ERROR a\nWAIT\npanic: boom\n\ngoroutine 1 [running]:\nmain.f()\nEXIT\n",
			want:   "-- first error, from 12:00:10.000 UTC --\n2 ERROR a\n-- last error before the exit, from 12:00:20.000 UTC --\npanic: boom\ngoroutine 1 [running]:\nmain.f()\n",
		},
		"lines from when the trouble began": {
			script: banner + "2 WARN early\n2 ERROR early\n" + strings.Repeat("WAIT\n", 2) + "3 WARN slow\n3 ERROR stuck\n" + strings.Repeat("WAIT\n4 ERROR again\n", 3000) + "TEARDOWN\n",
			since:  30 * time.Second,
			want:   "-- first error of this trouble, from 12:00:30.000 UTC --\n3 ERROR stuck\n-- warnings, from 12:00:30.000 UTC --\n3 WARN slow\n",
		},
		"an exit with nothing better": {script: "one\nREADY\ntwo\nEXIT\nlater\nTEARDOWN\n", want: "one\ntwo\n"},
		"an exit long after an error": {
			script: banner + "2 ERROR a\nWAIT\n3 bye\nEXIT\n",
			want:   "-- first error, from 12:00:10.000 UTC --\n2 ERROR a\n-- last lines, from 12:00:20.000 UTC --\n3 bye\n",
		},
		"an earlier error hides no plain last words": {
			script: banner + "2 ERROR a\nWAIT\n3 INFO busy\ndisk full\n" + strings.Repeat("3 INFO closing\n", 8) + "EXIT\n",
			want:   "-- first error, from 12:00:10.000 UTC --\n2 ERROR a\n-- last lines, from 12:00:20.000 UTC --\ndisk full\n" + strings.Repeat("3 INFO closing\n", 8),
		},
		"an exit during the teardown": {script: banner + "TEARDOWN\npanic: late\nEXIT\n", want: "-- first error, from 12:00:10.000 UTC --\npanic: late\n"},
		"no levels":                   {script: "hello\nREADY\nearly\nWAIT\ndropping\nTEARDOWN\nbye\n", since: 10 * time.Second, want: "dropping\n"},
	} {
		var since time.Time
		if c.since > 0 {
			since = start.Add(c.since)
		}
		got := ""
		for _, line := range play(t, c.script).Explain(since) {
			got += line + "\n"
		}
		if got != c.want {
			t.Errorf("%s:\n%s\nwant:\n%s", name, got, c.want)
		}
	}
}

func TestPastTheCap(t *testing.T) {
	l := play(t, "")
	l.file.head, l.file.tail = 100, 200
	ready := l.Expect(regexp.MustCompile("^line 700$"))
	var all strings.Builder
	for n := range 1000 {
		_, _ = fmt.Fprintf(io.MultiWriter(l, &all), "line %d\n", n)
	}
	select {
	case <-ready:
	default:
		t.Error("a line in the middle was not matched")
	}
	data, _ := os.ReadFile(l.config.Path)
	parts := regexp.MustCompile(`(?s)^(.{100})\n\[perfrun left out [^:]* of this log here: (\d+) bytes\]\n(.{200,400})$`).FindStringSubmatch(string(data))
	if parts == nil || !strings.HasPrefix(all.String(), parts[1]) || !strings.HasSuffix(all.String(), parts[3]) || parts[2] != fmt.Sprint(all.Len()-100-len(parts[3])) {
		t.Errorf("%q", data)
	}
}

func FuzzExplain(f *testing.F) {
	f.Add("ERROR a\n\tb\nCaused by: c\nREADY\nWARN \xff\nWAIT\n[\npanic: d")
	f.Fuzz(func(t *testing.T, script string) {
		if lines := play(t, script+"\nEXIT\n").Explain(time.Time{}); len(lines) > 30 {
			t.Errorf("%d lines are more than the terminal shows", len(lines))
		}
	})
}
