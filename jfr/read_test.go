package jfr_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/format/jfrfile/jfrtest"
	"github.com/perfrun/perfrun/jfr"
)

// counting has events that count from first, one every 100 ms, and gives their offsets.
func counting(firstID, first, count int) (chunk *jfrtest.Chunk, offsets []int) {
	chunk = jfrtest.New(firstID)
	chunk.EventType("test.Count", "duration long", "n long", "stackTrace *Stack")
	for i := range count {
		offsets = append(offsets, chunk.Shift()+chunk.Event("test.Count", time.Duration(i)*100*time.Millisecond, 0, first+i, chunk.Stack("Main#main")))
	}
	return chunk, offsets
}

func numbers(t *testing.T, path string) (got []int, warnings string) {
	t.Helper()
	all, err := jfr.Read(t.Context(), path, func(e jfr.Event) error {
		got = append(got, int(e.Field("n").Int()))
		return nil
	}, "test.Count")
	if err != nil {
		t.Fatal(err)
	}
	return got, strings.Join(all, "\n")
}

func sequence(from, to int) (all []int) {
	for n := from; n < to; n++ {
		all = append(all, n)
	}
	return all
}

func zipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

func TestEveryStringEncoding(t *testing.T) {
	c := jfrtest.New(2)
	c.EventType("test.Text", "text java.lang.String", "after long")
	for _, text := range []any{
		0, 1, "é日",
		jfrtest.Encode(2, c.Constant("java.lang.String", "pooled")),
		jfrtest.Encode(4, 3, 0xe9, 0xd83d, 0xde00),
		jfrtest.Raw{5, 2, 'a', 0xe9},
	} {
		c.Event("test.Text", 0, text, math.MinInt64)
	}
	var got []string
	_, err := jfr.Read(t.Context(), jfrtest.File(t, c.Bytes()), func(e jfr.Event) error {
		got = append(got, fmt.Sprintf("%v %s %v", e.Field("text").IsNull(), e.Field("text").Text(), e.Field("after").Int() == math.MinInt64))
		return nil
	})
	want := []string{"true  true", "false  true", "false é日 true", "false pooled true", "false é😀 true", "false aé true"}
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestIDsAndClocksHoldPerChunk(t *testing.T) {
	first, _ := counting(2, 0, 1)
	second := jfrtest.New(1 << 33)
	second.Start, second.TicksPerSecond = jfrtest.Start.Add(time.Hour), 2_500_000_000
	second.EventType("test.Other", "duration long")
	second.Event("test.Other", 2*time.Second, second.Ticks(time.Second))
	var got []string
	_, err := jfr.Read(t.Context(), jfrtest.File(t, zipped(first.Bytes()), zipped(second.Bytes())), func(e jfr.Event) error {
		got = append(got, fmt.Sprint(e.Type(), " ", e.Start().Sub(jfrtest.Start), e.End().Sub(e.Start()), e.Field("duration").Duration()))
		return nil
	})
	if want := []string{"test.Count 0s 0s 0s", "test.Other 1h0m2s 1s 1s"}; err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestTruncationAtEveryByteKeepsWhatIsWhole(t *testing.T) {
	first, _ := counting(2, 0, 5)
	second, offsets := counting(20, 5, 5)
	start, data := len(first.Bytes()), slices.Concat(first.Bytes(), second.Bytes())
	path, eventSize := jfrtest.File(t, data), offsets[1]-offsets[0]
	for size := len(data) - 1; size > start; size-- {
		if err := os.Truncate(path, int64(size)); err != nil {
			t.Fatal(err)
		}
		whole := 5 + min(max(size-start-offsets[0], 0)/eventSize, 5)
		if got, warnings := numbers(t, path); !slices.Equal(got, sequence(0, whole)) || !strings.Contains(warnings, "offset") {
			t.Fatalf("at %d bytes: got %v, want %d events; warnings %q", size, got, whole, warnings)
		}
	}
}

func TestDamageCostsOnlyWhatItTouches(t *testing.T) {
	first, offsets := counting(2, 0, 50)
	second, _ := counting(20, 50, 10)
	a, b := first.Bytes(), second.Bytes()
	overwrite := func(at int, with ...byte) []byte {
		data := slices.Concat(a, b)
		copy(data[at:], with)
		return data
	}
	without := func(from, to int) []int { return slices.Delete(sequence(0, 60), from, to) }
	for name, c := range map[string]struct {
		data   []byte
		want   []int
		offset int
	}{
		"zeroed events":         {overwrite(offsets[10], make([]byte, offsets[13]-offsets[10])...), without(10, 13), offsets[10]},
		"huge event size":       {overwrite(offsets[10], 0xff, 0xff, 0xff, 0xff, 0x7f), without(10, 11), offsets[10]},
		"false checkpoint":      {overwrite(offsets[10], 101, 1), without(10, 11), offsets[10]},
		"undeclared type":       {overwrite(offsets[10]+1, 99), without(10, 11), offsets[10]},
		"metadata":              {overwrite(80, bytes.Repeat([]byte{0xff}, 40)...), without(0, 50), 0},
		"checkpoint position":   {overwrite(16, 0x7f), without(0, 0), 0},
		"huge chunk size":       {overwrite(8, 0x7f), without(0, 0), len(a)},
		"no clock":              {overwrite(56, make([]byte, 8)...), without(0, 50), 0},
		"junk between chunks":   {slices.Concat(a, []byte("junk FLR\x00 junk"), b), without(0, 0), len(a)},
		"truncated, then whole": {slices.Concat(a[:offsets[20]], b), without(20, 50), offsets[20]},
		"unfinished":            {overwrite(64, 7), without(0, 0), len(a)},
		"gzip with no end":      {zipped(a)[:len(zipped(a))-3], without(50, 60), len(a)},
	} {
		got, warnings := numbers(t, jfrtest.File(t, c.data))
		if !slices.Equal(got, c.want) || !strings.Contains(warnings, fmt.Sprintf("offset %d:", c.offset)) {
			t.Errorf("%s: got %v\nwarnings (want offset %d): %s", name, got, c.offset, warnings)
		}
	}
}

func TestUnreadableInputIsAClearError(t *testing.T) {
	chunk, _ := counting(2, 0, 1)
	for want, path := range map[string]string{
		"is empty":            jfrtest.File(t),
		"not a JFR recording": jfrtest.File(t, []byte("hello")),
		"inside a chunk head": jfrtest.File(t, chunk.Bytes()[:30]),
		"metadata is missing": jfrtest.File(t, chunk.Bytes()[:100]),
		"format 3.0":          jfrtest.File(t, []byte("FLR\x00\x00\x03\x00\x00")),
		"unpacks to more":     jfrtest.File(t, zipped(chunk.Bytes()), bytes.Repeat(zipped(make([]byte, 1<<20)), 70)),
		"holds no .jfr files": t.TempDir(),
		"no such file":        filepath.Join(t.TempDir(), "absent.jfr"),
	} {
		if _, err := jfr.Read(t.Context(), path, func(jfr.Event) error { return nil }); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTypesThatNeverEndSpoilOnlyTheirEvents(t *testing.T) {
	c, _ := counting(2, 0, 3)
	c.Type("Loop", "left Loop", "right Loop")
	c.Type("Nothing")
	c.EventType("test.Loop", "loop Loop")
	c.EventType("test.Many", "many []Nothing")
	c.Event("test.Loop", 0, 1)
	c.Event("test.Many", 0, 1<<40)
	events := 0
	warnings, err := jfr.Read(t.Context(), jfrtest.File(t, c.Bytes()), func(jfr.Event) error { events++; return nil })
	if err != nil || events != 3 || len(warnings) != 2 {
		t.Fatal(events, warnings, err)
	}
}

func TestReadStops(t *testing.T) {
	chunk, _ := counting(2, 0, 3)
	path, enough, calls := jfrtest.File(t, chunk.Bytes(), chunk.Bytes()), errors.New("enough"), 0
	if _, err := jfr.Read(t.Context(), path, func(jfr.Event) error { calls++; return enough }); !errors.Is(err, enough) || calls != 1 {
		t.Errorf("%d calls, %v", calls, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := jfr.Read(ctx, path, func(jfr.Event) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	cancel()
}

func ExampleRead() {
	warnings, err := jfr.Read(context.Background(), "broker.jfr", func(e jfr.Event) error {
		fmt.Println(e.Start(), e.Field("when").Text(), e.Field("heapUsed").Int())
		return nil
	}, "jdk.GCHeapSummary")
	fmt.Println(warnings, err)
}
