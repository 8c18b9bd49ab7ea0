package jfrfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	headerSize   = 68
	metadataID   = 0
	checkpointID = 1
	maxChunks    = 1 << 20
	// maxNanos keeps sums of times from overflowing; it is in the year 2116.
	maxNanos = 1<<62 - 1
)

var magic = []byte("FLR\x00")

// A source is the uncompressed bytes of one file.
type source struct {
	io.ReaderAt
	size int64
	name string
}

// read fills b from offset as far as the file goes. An unreadable place reads
// as empty, which callers report as damage at that offset.
func (s *source) read(b []byte, offset int64) []byte {
	n, _ := s.ReadAt(b, offset)
	return b[:n]
}

// A header is where a chunk lies and how its clock runs.
type header struct {
	src          *source
	raw          [headerSize]byte
	offset, size int64
	// Both are relative to offset, and 0 when the writer never set them.
	lastCheckpoint, metadata int64

	startNanos, startTicks int64
	ticksPerNano           float64
	from, to               int64 // the time covered, in Unix nanoseconds
	unfinished, truncated  bool
}

// Nanos converts a reading of the chunk's clock to Unix nanoseconds.
func (h *header) Nanos(ticks int64) int64 { return h.startNanos + h.Timespan(ticks-h.startTicks) }

// Timespan converts a number of ticks to nanoseconds.
func (h *header) Timespan(ticks int64) int64 {
	if h.ticksPerNano == 1 {
		return ticks
	}
	return int64(float64(ticks) / h.ticksPerNano)
}

func readHeader(src *source, offset int64) (*header, error) {
	h := &header{src: src, offset: offset}
	raw := src.read(h.raw[:], offset)
	if !bytes.HasPrefix(raw, magic) {
		return nil, errors.New("no chunk starts here")
	}
	if len(raw) >= 8 {
		major, minor := binary.BigEndian.Uint16(raw[4:]), binary.BigEndian.Uint16(raw[6:])
		if major != 1 && major != 2 {
			return nil, fmt.Errorf("JFR format %d.%d is not supported, only 1.x and 2.x are; record with OpenJDK 8u262 or later", major, minor)
		}
	}
	if len(raw) < headerSize {
		return nil, errors.New("the file ends inside a chunk header")
	}
	long := func(at int) int64 { return int64(binary.BigEndian.Uint64(raw[at:])) }
	h.size, h.lastCheckpoint, h.metadata = long(8), long(16), long(24)
	h.startNanos, h.startTicks, h.ticksPerNano = long(32), long(48), float64(long(56))/1e9
	h.unfinished = raw[64] != 0
	if h.startNanos < 0 || h.startNanos > maxNanos || h.ticksPerNano <= 0 {
		return nil, errors.New("the chunk header has no valid clock")
	}
	h.from, h.to = h.startNanos, h.startNanos+min(max(long(40), 0), maxNanos-h.startNanos)
	return h, nil
}

// peek reads the start of the event at a chunk-relative position, and leaves
// the cursor after its type. ok says that it has that type and is all there.
func (h *header) peek(at int64, typeID uint64) (c cursor, size int64, ok bool) {
	if at < headerSize || at >= h.size {
		return c, 0, false
	}
	c.b = h.src.read(make([]byte, 6*maxVarint), h.offset+at)
	size = int64(c.varint())
	ok = c.varint() == typeID && !c.bad && size > int64(c.p) && size <= h.size-at
	return c, size, ok
}

// listChunks finds the chunks of a file, stepping over what is not one.
func (f *File) listChunks(ctx context.Context, src *source) error {
	for offset := int64(0); offset < src.size && ctx.Err() == nil; {
		if len(f.chunks) == maxChunks {
			return Invalidf("%s has more than %d chunks; split it", src.name, maxChunks)
		}
		h, err := readHeader(src, offset)
		if err != nil {
			next := findChunk(ctx, src, offset+1)
			f.warn(warning(src, offset, "%v; skipped %d bytes", err, next-offset))
			offset = next
			continue
		}
		offset = f.bound(ctx, h)
		f.chunks = append(f.chunks, h)
	}
	return ctx.Err()
}

// bound settles where a chunk really ends, and returns where to look for the next.
func (f *File) bound(ctx context.Context, h *header) (next int64) {
	src := h.src
	sized := h.size > headerSize && h.size <= src.size-h.offset
	next = h.offset + h.size
	if !sized || next < src.size && !bytes.Equal(src.read(make([]byte, len(magic)), next), magic) {
		next = findChunk(ctx, src, h.offset+headerSize)
	}
	switch {
	case !sized || next < h.offset+h.size:
		h.truncated, h.size = true, next-h.offset
		found := h.walk(ctx)
		if h.to == h.from || found.lastNanos < h.to {
			h.to = found.lastNanos
		}
		f.warn(warning(src, next, "the chunk that starts at offset %d is truncated or was never finished; its later events are lost, and stacks and names may be missing", h.offset))
		return next
	case h.unfinished:
		f.warn(warning(src, h.offset+h.size, "the chunk that starts at offset %d is unfinished; read it up to its last flush", h.offset))
		return next
	}
	h.readWindow()
	return h.offset + h.size
}

// findChunk is the offset of the next believable chunk, or the file's size.
// The JDK stores copies of the header among the constants, so the magic number
// alone proves nothing: the positions in the header must hold too.
func findChunk(ctx context.Context, src *source, from int64) int64 {
	buffer := make([]byte, 16<<10)
	for ; from < src.size && ctx.Err() == nil; from += int64(len(buffer) - len(magic)) {
		block := src.read(buffer, from)
		for at := 0; ; at++ {
			i := bytes.Index(block[at:], magic)
			if i < 0 {
				break
			}
			at += i
			if h, err := readHeader(src, from+int64(at)); err == nil {
				_, _, hasMetadata := h.peek(h.metadata, metadataID)
				_, _, hasConstants := h.peek(h.lastCheckpoint, checkpointID)
				if hasMetadata && hasConstants {
					return h.offset
				}
			}
		}
	}
	return src.size
}
