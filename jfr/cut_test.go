package jfr_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/format/jfrfile/jfrtest"
	"github.com/perfrun/perfrun/jfr"
)

func at(seconds int) time.Time { return jfrtest.Start.Add(time.Duration(seconds) * time.Second) }

func TestCutKeepsWhatOverlapsTheHalfOpenWindow(t *testing.T) {
	c := jfrtest.New(2)
	c.EventType("test.Count", "duration long", "n long")
	for n, span := range [][2]time.Duration{{1, 0}, {1, 1}, {1, 2}, {1, 8}, {2, 0}, {3, 5}, {4, 0}, {4, 1}} {
		c.Event("test.Count", span[0]*time.Second, c.Ticks(span[1]*time.Second), n)
	}
	input, output := jfrtest.File(t, c.Bytes()), filepath.Join(t.TempDir(), "cut.jfr")
	for _, w := range []struct {
		from, to time.Time
		want     []int
	}{{at(2), at(4), sequence(2, 6)}, {time.Time{}, at(2), sequence(0, 4)}, {at(8), time.Time{}, []int{3}}} {
		if _, err := jfr.Cut(t.Context(), input, output, w.from, w.to); err != nil {
			t.Fatal(err)
		}
		if got, warnings := numbers(t, output); !slices.Equal(got, w.want) || warnings != "" {
			t.Errorf("[%v, %v): got %v %s, want %v", w.from, w.to, got, warnings, w.want)
		}
	}
}

func TestCutKeepsOneTimeEventsWithOnlyTheirConstants(t *testing.T) {
	early, _ := counting(2, 0, 5)
	early.EventType("jdk.LongFlag", "name *Symbol")
	early.Event("jdk.LongFlag", 0, early.Symbol("MaxHeapSize"))
	early.Stack("Unused#method")
	late, _ := counting(20, 5, 5)
	late.Start = at(10)
	output := filepath.Join(t.TempDir(), "cut.jfr")
	if _, err := jfr.Cut(t.Context(), jfrtest.File(t, early.Bytes(), late.Bytes()), output, at(10), at(20)); err != nil {
		t.Fatal(err)
	}
	lines, _ := dump(t, output)
	data, _ := os.ReadFile(output)
	if len(lines) != 6 || !strings.Contains(lines[0], "MaxHeapSize") || !strings.Contains(lines[5], `"main"`) || bytes.Contains(data, []byte("Unused")) {
		t.Errorf("got %q; unused constants kept: %v", lines, bytes.Contains(data, []byte("Unused")))
	}
}

func TestRefusedCutChangesNoFile(t *testing.T) {
	c, _ := counting(2, 0, 5)
	input := jfrtest.File(t, zipped(c.Bytes()))
	dir := filepath.Dir(input)
	soft, hard, old := filepath.Join(dir, "soft"), filepath.Join(dir, "hard"), filepath.Join(dir, "old")
	if os.Symlink(input, soft) != nil || os.Link(input, hard) != nil || os.WriteFile(old, []byte("old"), 0o600) != nil {
		t.Fatal("cannot make the files")
	}
	for _, w := range []struct {
		input, output string
		from, to      int
		want          string
	}{
		{input, input, 0, 1, "never overwritten"}, {input, soft, 0, 1, "never overwritten"}, {input, hard, 0, 1, "never overwritten"},
		{dir, input, 0, 1, "never overwritten"}, {input, old, 2, 2, "window is empty"}, {input, old, 11, 12, "outside"},
		{input, filepath.Join(dir, "no", "such"), 0, 1, "cannot write"}, {jfrtest.File(t, c.Bytes()[:100]), old, 0, 1, "no readable chunk"},
	} {
		if _, err := jfr.Cut(t.Context(), w.input, w.output, at(w.from), at(w.to)); err == nil || !strings.Contains(err.Error(), w.want) {
			t.Errorf("%s: got %v, want %q", w.output, err, w.want)
		}
	}
	kept, _ := os.ReadFile(old)
	files, _ := os.ReadDir(dir)
	if got, _ := numbers(t, input); len(got) != 5 || string(kept) != "old" || len(files) != 4 {
		t.Errorf("input %v, old output %q, files %v", got, kept, files)
	}
}
