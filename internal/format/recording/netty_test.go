package recording

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/format/jfrfile/jfrtest"
	"github.com/perfrun/perfrun/internal/testenv"
	"github.com/perfrun/perfrun/internal/testenv/jvm"
)

const mib = 1 << 20

func summarizeNetty(t *testing.T, path string, options NettyOptions) *Netty {
	t.Helper()
	n, err := SummarizeNetty(t.Context(), path, options)
	if err != nil || len(n.Warnings) > 0 {
		t.Fatal(n, err)
	}
	return n
}

func kinds(n *Netty) string {
	var all []string
	for _, finding := range n.Findings {
		all = append(all, finding.Kind)
	}
	return strings.Join(all, " ")
}

func TestRealNettyWithKnownAllocations(t *testing.T) {
	dir := t.TempDir()
	jvm.Need(t, "17").Run(t, "java", "-cp", filepath.Join(testenv.NeedEnv(t, "PERFRUN_TEST_NETTY"), "*"), "testdata/Allocations.java", dir)

	n := summarizeNetty(t, filepath.Join(dir, "known.jfr"), NettyOptions{Messages: 1000})
	var got []string
	for _, g := range n.Groups {
		got = append(got, fmt.Sprintf("%s %.6s %s %s %s %d %d", g.Event, g.Allocator, g.Memory, g.Chunk, g.Scope, g.Count, g.Bytes))
	}
	for _, class := range n.BufferSizes {
		got = append(got, fmt.Sprint(class.Label, ": ", class.Count))
	}
	for _, pool := range n.ThreadPools {
		got = append(got, fmt.Sprint(pool.Name, " ", pool.Threads, pool.Buffers.Count, *pool.Buffers.PerMessage))
	}
	for _, live := range n.LiveChunks {
		got = append(got, fmt.Sprintf("live %.6s %s %d", live.Allocator, live.Memory, live.EndBytes))
	}
	for _, want := range []string{
		fmt.Sprint("AllocateBuffer Pooled direct pooled shared 1000 ", 1000*256),
		fmt.Sprint("AllocateBuffer Pooled direct one-off shared 3 ", 15*mib),
		fmt.Sprint("AllocateBuffer Adapti heap pooled thread-local 300 ", 300*1025),
		fmt.Sprint("FreeBuffer Pooled direct   1003 ", 1000*256+15*mib),
		fmt.Sprint("ReallocateBuffer Pooled heap   7 ", 7*20_000),
		fmt.Sprint("AllocateChunk Pooled direct pooled shared 1 ", 4*mib),
		fmt.Sprint("FreeChunk Pooled direct one-off  3 ", 15*mib),
		"up to 64 B: 7", "up to 256 B: 1000", "up to 1 KiB: 0", "up to 4 KiB: 300", "over 1 MiB: 3",
		"gateway 2 1000 1", "loop 1 300 0.3", fmt.Sprint("live Pooled direct ", 4*mib),
	} {
		if !slices.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, strings.Join(got, "\n"))
		}
	}
	if kinds(n) != "one-off-chunks" || !strings.Contains(n.Findings[0].Message, "too large for the pool") {
		t.Errorf("findings: %v", n.Findings)
	}
	n, got = summarizeNetty(t, filepath.Join(dir, "churn.jfr"), NettyOptions{}), nil
	for _, site := range n.CallSites {
		got = append(got, fmt.Sprintf("%s %s %d", site.Event, strings.TrimRight(site.Name(), "$0123456789"), site.Count))
	}
	for _, pool := range n.ThreadPools {
		got = append(got, fmt.Sprint(pool.Name, " ", pool.Chunks.Count, pool.ChunkFrees.Count))
	}
	want := []string{"AllocateChunk Allocations.take 60", "AllocateChunk Allocations.churn 1", "FreeChunk Allocations.lambda$drop 60", "main 61 0", "evictor 0 60"}
	if !slices.Equal(got, want) || kinds(n) != "chunk-churn no-buffer-events" || !strings.Contains(n.Text(), "Allocations.take") {
		t.Errorf("churn: %q\n%s", got, n.Text())
	}
	if n := summarizeNetty(t, filepath.Join(dir, "disabled.jfr"), NettyOptions{}); !strings.Contains(n.Findings[0].Message, "not to have been enabled") {
		t.Errorf("disabled:\n%s", n.Text())
	}
}

// fakeNetty plants what a real allocator does not do on demand.
type fakeNetty struct {
	*jfrtest.Chunk
	format string
}

func newFakeNetty(format string) fakeNetty {
	c := fakeNetty{jfrtest.New(2), format}
	for _, event := range nettyEvents {
		c.EventType(fmt.Sprintf(format, event.name), "eventThread *Thread", "stackTrace *Stack", "allocatorType *Class", event.size+" int", "direct boolean",
			cmp.Or(event.pooled, "a")+" boolean", cmp.Or(event.threadLocal, "b")+" boolean")
	}
	return c
}

// spread adds n events evenly over seconds [from, to).
func (c fakeNetty) spread(event string, n, from, to, size int, pooled, threadLocal bool) {
	for i := range n {
		at := time.Duration(from)*time.Second + time.Duration(i*(to-from))*time.Second/time.Duration(n)
		c.Event(fmt.Sprintf(c.format, event), at, c.Thread("io-1"), c.Stack("a/Main#run", "io/netty/buffer/Pool#grow"), c.Class("io/netty/buffer/AdaptiveByteBufAllocator"), size, true, pooled, threadLocal)
	}
}

func TestEachFindingNeedsItsFault(t *testing.T) {
	for _, c := range []struct {
		want  string
		plant func(fakeNetty)
	}{
		{"", func(c fakeNetty) {}},
		{"", func(c fakeNetty) { // churn while warming up only
			c.spread("AllocateChunk", 50, 0, 1, mib, true, true)
			c.spread("FreeChunk", 50, 0, 1, mib, true, true)
		}},
		{"chunk-churn", func(c fakeNetty) {
			c.spread("AllocateChunk", 50, 1, 5, mib, true, true)
			c.spread("FreeChunk", 50, 1, 5, mib, true, true)
		}},
		{"", func(c fakeNetty) { c.spread("AllocateChunk", 50, 0, 10, mib/8, true, true) }}, // a pool finding its size
		{"chunk-growth", func(c fakeNetty) { c.spread("AllocateChunk", 50, 0, 10, mib, true, true) }},
		{"one-off-chunks", func(c fakeNetty) {
			c.spread("AllocateChunk", 50, 0, 10, 9*mib, false, true)
			c.spread("FreeChunk", 50, 0, 10, 9*mib, false, true)
		}},
		{"reallocations", func(c fakeNetty) {
			c.spread("ReallocateBuffer", 1000, 0, 10, 512, true, true)
			c.spread("AllocateBuffer", 1000, 0, 10, 512, true, true)
		}},
		{"buffers-held", func(c fakeNetty) { c.spread("AllocateBuffer", 1000, 0, 10, 512, true, true) }},
		{"shared-magazines", func(c fakeNetty) {
			c.spread("AllocateBuffer", 2000, 0, 10, 512, true, false)
			c.spread("FreeBuffer", 2000, 0, 10, 512, true, false)
		}},
		{"earlier-chunks", func(c fakeNetty) { c.spread("FreeChunk", 9, 9, 10, mib, true, true) }},
	} {
		fake := newFakeNetty("io.netty.%s")
		fake.spread("AllocateChunk", 4, 0, 1, mib, true, true)
		fake.spread("AllocateBuffer", 1000, 0, 10, 128, true, true)
		fake.spread("FreeBuffer", 1000, 0, 10, 128, true, true)
		c.plant(fake)
		if n := summarizeNetty(t, jfrtest.File(t, fake.Bytes()), NettyOptions{}); kinds(n) != c.want {
			t.Errorf("want %q, got %v", c.want, n.Findings)
		}
	}
}

func TestWindowKeepsEarlierChunksLive(t *testing.T) {
	for _, format := range []string{"io.netty.%s", "io.netty.%sEvent", "%sEvent"} {
		c := newFakeNetty(format)
		c.spread("AllocateChunk", 10, 0, 10, mib, true, true)
		c.spread("AllocateBuffer", 100, 0, 10, 100, true, true)
		c.spread("ReturnChunk", 10, 0, 10, mib, true, true)
		n := summarizeNetty(t, jfrtest.File(t, c.Bytes()), NettyOptions{
			From: jfrtest.Start.Add(4 * time.Second), To: jfrtest.Start.Add(6 * time.Second), Step: time.Second, Messages: 10,
		})
		if b := n.BufferAllocations; b.Count != 20 || b.PerSecond != 10 || *b.BytesPerMessage != 200 || n.ChunkAllocations.Count != 2 || n.ChunkReturns.Count != 2 {
			t.Fatalf("%s:\n%s", format, n.Text())
		}
		var want []LivePoint
		for s := int64(4); s <= 6; s++ {
			want = append(want, LivePoint{jfrtest.Start.Add(time.Duration(s) * time.Second), s * mib})
		}
		if !slices.Equal(n.LiveChunks[0].Points, want) {
			t.Errorf("got %v, want %v", n.LiveChunks[0].Points, want)
		}
	}
}

func TestCallSiteIsOutsideTheAllocator(t *testing.T) {
	const pool = "io.netty.buffer.PoolArena.allocate io.netty.buffer.AbstractByteBufAllocator.buffer "
	for stack, want := range map[string]string{
		pool + "b.allocator.ByteBufAllocatorImpl.buffer b.Cache.copy io.netty.util.concurrent.Loop.run":                  "Cache.copy",
		pool + "io.netty.channel.RecvByteBufAllocator$Handle.allocate io.netty.channel.Socket.read java.lang.Thread.run": "Socket.read",
		pool + "io.netty.handler.Encoder.write io.netty.channel.Pipeline.write b.Producer.send":                          "Encoder.write from Producer.send",
		"shade.io.netty.buffer.PoolArena.free shade.io.netty.util.ReferenceCountUtil.release b.Entry.close":              "Entry.close",
		"io.netty.buffer.PoolArena.free io.netty.buffer.PoolThreadCache.finalize java.lang.ref.Finalizer.run":            "PoolThreadCache.finalize",
		"": "no stack recorded",
	} {
		var site CallSite
		if site.Method, site.Caller = callSite(strings.Fields(stack)); site.Name() != want {
			t.Errorf("%s: got %s, want %s", stack, site.Name(), want)
		}
	}
}

func TestSizeClassBounds(t *testing.T) {
	for size, want := range map[int64]int{-1: 0, 0: 0, 64: 0, 65: 1, 256: 1, 257: 2, mib: 7, mib + 1: 8, 1 << 40: 8} {
		if got := sizeClass(size); got != want {
			t.Errorf("%d is in class %d, want %d", size, got, want)
		}
	}
}

func TestNoEventsSaysWhy(t *testing.T) {
	profiler, enabled := jfrtest.New(2), newFakeNetty("io.netty.%s")
	profiler.EventType("profiler.Log")
	addSetting(enabled.Chunk, 0, "io.netty.AllocateChunk", "enabled", "true")
	for want, c := range map[string]*jfrtest.Chunk{"from 4.2.4 on": jfrtest.New(2), "add jfrsync": profiler, "none happened": enabled.Chunk} {
		if n := summarizeNetty(t, jfrtest.File(t, c.Bytes()), NettyOptions{}); kinds(n) != "no-events" || !strings.Contains(n.Findings[0].Message, want) {
			t.Errorf("want %q, got %v", want, n.Findings)
		}
	}
}
