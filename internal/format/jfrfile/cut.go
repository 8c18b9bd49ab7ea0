package jfrfile

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/newfile"
)

// describesJVM lists the events that a JVM writes once, or once a chunk, about
// itself, its host and its settings. Flags are matched by name in IsOneTime.
var describesJVM = map[string]bool{
	"jdk.ActiveRecording": true, "jdk.ActiveSetting": true, "datadog.ProfilerSetting": true,
	"jdk.JVMInformation": true, "jdk.InitialSystemProperty": true, "jdk.InitialEnvironmentVariable": true,
	"jdk.InitialSecurityProperty": true, "jdk.JavaAgent": true, "jdk.NativeAgent": true, "jdk.NativeLibrary": true,
	"jdk.OSInformation": true, "jdk.CPUInformation": true, "jdk.CPUTimeStampCounter": true,
	"jdk.VirtualizationInformation": true, "jdk.ContainerConfiguration": true, "jdk.PhysicalMemory": true,
	"jdk.GCConfiguration": true, "jdk.GCHeapConfiguration": true, "jdk.GCSurvivorConfiguration": true,
	"jdk.GCTLABConfiguration": true, "jdk.YoungGenerationConfiguration": true,
	"jdk.CodeCacheConfiguration": true, "jdk.CodeSweeperConfiguration": true, "jdk.CompilerConfiguration": true,
}

// IsOneTime reports whether a cut keeps events of this type whatever their time.
func IsOneTime(name string) bool {
	return describesJVM[name] || strings.HasPrefix(name, "jdk.") && strings.HasSuffix(name, "Flag")
}

// Bounds gives a window in Unix nanoseconds. A zero time leaves that side open.
func Bounds(from, to time.Time) (fromNanos, toNanos int64) {
	nanos := func(t time.Time, open int64) int64 {
		switch {
		case t.IsZero():
			return open
		case t.Unix() < 0:
			return 0
		case t.Unix() > maxNanos/int64(time.Second):
			return maxNanos
		}
		return t.UnixNano()
	}
	return nanos(from, math.MinInt64), nanos(to, math.MaxInt64)
}

// Cut writes the events that overlap [from, to), and the one-time events, as a
// new recording whose chunks are all finished and whole. It returns how many
// events overlapped. output appears only when it is complete.
func (f *File) Cut(ctx context.Context, output string, from, to time.Time) (kept int64, err error) {
	if !from.IsZero() && !to.IsZero() && !from.Before(to) {
		return 0, Invalidf("the window is empty: its start, %s, must be before its end, %s", stamp(from), stamp(to))
	}
	fromNanos, toNanos := Bounds(from, to)
	if start, end := f.Span(); fromNanos > end.UnixNano() || toNanos <= start.UnixNano() {
		return 0, Invalidf("the window is outside %s, which covers %s to %s (%s)", f.name, stamp(start), stamp(end), end.Sub(start).Round(time.Millisecond))
	}
	if err := CheckOutput(f.name, output); err != nil {
		return 0, err
	}
	err = newfile.Write(output, func(file *os.File) error {
		w := &cutter{file: file, out: bufio.NewWriterSize(file, blockSize), from: fromNanos, to: toNanos}
		err := f.Sequentially(ctx, func(c *Chunk) error { return w.writeChunk(ctx, c) })
		kept = w.kept
		return err
	})
	return kept, err
}

// CheckOutput refuses an output that leads to the input, or to one of the
// chunk files in an input folder.
func CheckOutput(input, output string) error {
	target, err := os.Stat(output)
	if err != nil {
		return nil
	}
	paths, _ := members(input)
	for _, path := range paths {
		if member, err := os.Stat(path); err == nil && os.SameFile(member, target) {
			return Invalidf("the output %s is the input, which is never overwritten; choose another name", output)
		}
	}
	return nil
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

type cutter struct {
	file     io.WriterAt
	out      *bufio.Writer
	from, to int64
	offset   int64 // where the current chunk starts
	size     int64 // of the current chunk so far
	kept     int64
}

// write leaves errors to Flush, which repeats the first.
func (w *cutter) write(b []byte) {
	_, _ = w.out.Write(b)
	w.size += int64(len(b))
}

// writeChunk writes a header, the events, one checkpoint and the metadata.
func (w *cutter) writeChunk(ctx context.Context, c *Chunk) error {
	head := c.raw
	w.write(head[:])
	used := w.writeEvents(ctx, c)
	from := min(max(c.from, w.from), c.to)
	to := max(min(c.to, w.to), from)

	put := func(at int, v int64) { binary.BigEndian.PutUint64(head[at:], uint64(v)) }
	put(16, w.size)
	w.writeCheckpoint(c, used, from)
	put(24, w.size)
	w.write(eventStart(len(c.meta.body), metadataID, uint64(c.startTicks), 0, uint64(w.offset)+1))
	w.write(c.meta.body)
	put(8, w.size)
	if c.ticksPerNano == 1 {
		put(32, from)
		put(48, c.startTicks+from-c.startNanos)
		put(40, to-from)
	} else {
		// Moving this clock's origin would round the times of events anew, so
		// it stays, and only the checkpoint says where the window starts.
		put(40, to-c.startNanos)
	}
	head[64] = 0 // finished
	if err := w.out.Flush(); err != nil {
		return fmt.Errorf("writing the recording: %w", err)
	}
	_, err := w.file.WriteAt(head[:], w.offset)
	w.offset, w.size = w.offset+w.size, 0
	return err
}

// writeEvents returns the constants that the chunk still needs; nil means all.
// Only chunks outside the window are pruned: they keep few events, and would
// otherwise drag all their stacks along.
func (w *cutter) writeEvents(ctx context.Context, c *Chunk) *usage {
	var used *usage
	if c.to <= w.from || c.from >= w.to {
		used = newUsage(c)
	}
	plans := make([]*Plan, len(c.Types()))
	for i, t := range c.Types() {
		if t.IsEvent && !IsOneTime(t.ModernName()) {
			plans[i] = t.Plan("startTime", "duration")
		}
	}
	var row Row
	for e := c.Events(ctx); e.Next(); {
		plan := plans[e.Type.Index]
		if plan != nil {
			if !e.Read(plan, &row) {
				continue
			}
			start, end := c.Nanos(row[0]), c.Nanos(row[0]+row[1])
			if start >= w.to || start < w.from && end <= w.from {
				continue
			}
		}
		if !e.Whole() {
			continue
		}
		if plan != nil {
			w.kept++
		}
		if used != nil {
			used.markEvent(e)
		}
		w.write(e.buffer[e.start:e.next])
	}
	return used
}

// eventStart encodes an event's size and first fields; rest more bytes follow.
func eventStart(rest int, fields ...uint64) []byte {
	const sizeBytes = 5 // padded, since the size counts its own bytes
	b := make([]byte, sizeBytes)
	for _, field := range fields {
		b = appendVarint(b, field)
	}
	size := len(b) + rest
	for i := range sizeBytes {
		b[i] = byte(size>>(7*i)) | 0x80
	}
	b[sizeBytes-1] &^= 0x80
	return b
}
