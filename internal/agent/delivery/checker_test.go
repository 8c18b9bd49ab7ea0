package delivery

import (
	"errors"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/agent/budget"
	"github.com/perfrun/perfrun/internal/agent/message"
	"github.com/perfrun/perfrun/internal/result"
)

func newChecker(t testing.TB, devices, gateways int64, b *budget.Budget) *Checker {
	c, err := New(Options{Layout: message.NewLayout(devices, gateways, 1), Budget: b, Spill: true, SpillDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func TestExamplesNameTheCase(t *testing.T) {
	c := newChecker(t, 2, 1, budget.New(0))
	const huge = 1 << 33
	for i, sequence := range []uint64{2, 1, 1, huge, 3} {
		c.Deliver(&message.Header{Device: 1, Sequence: sequence}, Receipt{At: int64(i), Consumer: 7})
	}
	at := func(i int64) time.Time { return time.Unix(0, i).UTC() }
	want := []result.Example{
		{Kind: "outOfOrder", Device: 1, Sequence: 1, Highest: 2, At: at(1), Consumer: 7},
		{Kind: "duplicates", Device: 1, Sequence: 1, Highest: 2, At: at(2), Consumer: 7},
		{Kind: "outOfOrder", Device: 1, Sequence: 3, Highest: huge, At: at(4), Consumer: 7},
		{Kind: "invalid", Device: 1, Sequence: huge, Highest: huge, Consumer: -1, Detail: "never sent"},
	}
	_ = c.Expect([]Entry{{Sent: 6}})
	if final, _ := c.Final(); !reflect.DeepEqual(final.Examples, want) || final.Received != 3 || final.Invalid != 1 {
		t.Errorf("got %+v", final)
	}
}

func TestASplitMessageHasComeAsOftenAsItsMostRepeatedPart(t *testing.T) {
	for parts, want := range map[string]result.Counts{
		"012": {Received: 1}, "201": {Received: 1}, "01": {Lost: 1},
		"0112": {Received: 1, Duplicates: 1}, "0122": {Received: 1, Duplicates: 1},
		"012012": {Received: 1, Duplicates: 1}, "001122": {Received: 1, Duplicates: 1}, "01201200": {Received: 1, Duplicates: 3},
	} {
		c := newChecker(t, 1, 1, budget.New(0))
		_ = c.Expect([]Entry{{Sent: 1, Acknowledged: Ranges{{0, 1}}}})
		for _, part := range parts {
			c.Deliver(&message.Header{Sequence: 1, Part: uint32(part - '0'), Parts: 3}, Receipt{})
		}
		if final, _ := c.Final(); final.Counts != want || parts == "012012" && len(c.assemblies) > 0 {
			t.Errorf("%s: %+v", parts, final.Counts)
		}
	}
}

// deliverWithGaps delivers all of one device's first pages but a message of each.
func deliverWithGaps(c *Checker, pages, step uint64) {
	for sequence := uint64(2); sequence <= pages*pageBits; sequence += step {
		c.Lock()
		c.Deliver(&message.Header{Sequence: sequence}, Receipt{})
		c.Unlock()
	}
}

func TestMemoryDoesNotGrowWithMessages(t *testing.T) {
	used := func(pages uint64) int64 {
		b := budget.New(0)
		deliverWithGaps(newChecker(t, 1, 1, b), pages, 1)
		return b.Uses()[0].Peak
	}
	if short, long := used(5), used(50); short != long {
		t.Errorf("%d B, then %d B", short, long)
	}
}

func TestSpillingAllocatesNothing(t *testing.T) {
	c := newChecker(t, 1, 1, budget.New(1<<20))
	deliverWithGaps(c, 200, pageBits)
	if allocations := testing.AllocsPerRun(100, func() { c.spillForOthers(1) }); allocations != 0 || c.spilledBytes() != 101*pageBytes {
		t.Errorf("%v allocations while spilling %d B", allocations, c.spilledBytes())
	}
}

func TestCheckersSpillForOneAnotherWithoutDeadlock(t *testing.T) {
	const limit = 4*evidenceBytes + 40*pageCost
	b := budget.New(limit)
	var all sync.WaitGroup
	var spilled atomic.Int64
	for range 4 {
		c := newChecker(t, 1, 1, b)
		all.Go(func() {
			for round := range uint64(20) {
				deliverWithGaps(c, 50, pageBits/2)
				c.Lock()
				_ = c.Expect([]Entry{{Sent: 50 * pageBits, Acknowledged: Ranges{{round * 4, round*4 + 2}}}})
				c.Unlock()
			}
			c.Lock()
			defer c.Unlock()
			spilled.Add(c.spilledBytes())
			if final, err := c.Final(); err != nil || final.Counts != (result.Counts{Received: 100, Duplicates: 1900, Lost: 39}) {
				t.Errorf("%+v, %v", final.Counts, err)
			}
		})
	}
	if all.Wait(); spilled.Load() == 0 {
		t.Error("nothing was spilled")
	}
}

func TestWhenNothingCanSpillTheErrorShowsTheTree(t *testing.T) {
	b := budget.New(6 << 20)
	newChecker(t, 1<<20, 1, b)
	_, err := New(Options{Application: 1, Layout: message.NewLayout(1<<20, 1, 1), Budget: b})
	if _, ok := errors.AsType[*budget.Exhausted](err); !ok ||
		!strings.Contains(err.Error(), "\n  application 0: 4.01 MiB\n    devices: 4 MiB\n    evidence: 10 KiB\n") {
		t.Errorf("got %v", err)
	}
}

func TestAFailedSpillIsAnError(t *testing.T) {
	c := newChecker(t, 1, 1, budget.New(evidenceBytes+3*pageCost))
	_ = c.Close()
	deliverWithGaps(c, 10, pageBits)
	if _, err := c.Final(); err == nil {
		t.Error("inexact counts passed for exact ones")
	}
}

func TestALongManifestComesInChunks(t *testing.T) {
	entry := Entry{Sent: 1 << 22}
	for from := uint64(0); from < entry.Sent; from += 4 {
		entry.Acknowledged = append(entry.Acknowledged, Range{from, from + 1})
	}
	c, chunks := newChecker(t, 10, 1, budget.New(0)), EncodeManifest([]Entry{entry})
	for _, chunk := range chunks {
		entries, err := DecodeManifest(chunk, c.layout)
		if err := errors.Join(err, c.Expect(entries)); err != nil {
			t.Fatal(err)
		}
	}
	if len(chunks) != 3 || c.Missing() != 1<<20 {
		t.Errorf("%d chunks, %d missing", len(chunks), c.Missing())
	}
}

func FuzzDecodeManifest(f *testing.F) {
	layout := message.NewLayout(10, 3, 1)
	f.Add(EncodeManifest([]Entry{{Gateway: 2, Sent: 900, Acknowledged: Ranges{{0, 5}, {300, 900}}}})[0])
	f.Fuzz(func(t *testing.T, chunk []byte) {
		entries, _ := DecodeManifest(chunk, layout)
		for _, entry := range entries {
			if entry.Gateway >= layout.Gateways || len(without(entry.Acknowledged, Ranges{{0, entry.Sent}})) > 0 {
				t.Fatalf("accepted %+v", entry)
			}
		}
	})
}

// spilledBytes counts the bytes written to disk.
func (c *Checker) spilledBytes() int64 { return c.seen.spilled * pageBytes }
