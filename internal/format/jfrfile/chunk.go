package jfrfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/perfrun/perfrun/internal/format/jfrfile/keymap"
)

const (
	maxMetadataBytes = 32 << 20
	maxConstantBytes = 1 << 30
	maxCheckpoints   = 1 << 22
	maxWorkers       = 8
	// constantBudget caps the pools of the chunks being read at once, so that
	// memory does not grow with the number of cores.
	constantBudget = 32 << 20
)

// A Chunk is a self-contained part of a recording, ready to be read.
type Chunk struct {
	*header
	meta        *metadata
	end         int64
	checkpoints []extent
	constants   []byte       // the checkpoint events, joined
	pools       []keymap.Map // by Type.Index: a key's value in constants
	scratch     *scratch
	warnings    []string
}

// Types lists the chunk's types.
func (c *Chunk) Types() []*Type { return c.meta.types }

// Size is the chunk's length in bytes.
func (c *Chunk) Size() int64 { return c.size }

// TypeByID finds a type by the number that settings use for it, or gives nil.
func (c *Chunk) TypeByID(id int64) *Type { return c.meta.byID[uint64(id)] }

func (c *Chunk) warnAt(at int64, format string, args ...any) {
	if len(c.warnings) <= maxWarnings {
		c.warnings = append(c.warnings, warning(c.src, c.offset+at, format, args...))
	}
}

// Each calls scan for every readable chunk, on several cores. The functions
// that scan returns are called one at a time and in file order, while the
// chunk is still loaded: that is where results are merged.
func (f *File) Each(ctx context.Context, scan func(*Chunk) (merge func() error)) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxWorkers))
	budget := semaphore.NewWeighted(constantBudget)
	readable := 0
	turn := make(chan struct{})
	close(turn)
	for _, h := range f.chunks {
		l := h.locate(groupCtx)
		weight := min(l.constantBytes(), constantBudget)
		if budget.Acquire(groupCtx, weight) != nil {
			break
		}
		mine, next := turn, make(chan struct{})
		turn = next
		group.Go(func() error {
			defer budget.Release(weight)
			c, loadErr := f.load(h, l)
			defer c.release()
			var merge func() error
			if loadErr == nil {
				merge = scan(c)
			}
			select {
			case <-mine:
			case <-groupCtx.Done():
				return nil
			}
			if loadErr != nil {
				f.warnSkipped(h, loadErr)
			} else {
				readable++
				if err := merge(); err != nil {
					return err
				}
				f.warn(c.warnings...)
			}
			close(next)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if ctx.Err() == nil && readable == 0 {
		return f.unreadable()
	}
	return ctx.Err()
}

// Sequentially calls visit for every readable chunk, in file order and on the
// caller's goroutine.
func (f *File) Sequentially(ctx context.Context, visit func(*Chunk) error) error {
	readable := 0
	for _, h := range f.chunks {
		c, err := f.load(h, h.locate(ctx))
		if err != nil {
			f.warnSkipped(h, err)
			continue
		}
		readable++
		err = visit(c)
		c.release()
		f.warn(c.warnings...)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	if ctx.Err() == nil && readable == 0 {
		return f.unreadable()
	}
	return ctx.Err()
}

func (f *File) warnSkipped(h *header, cause error) {
	f.warn(warning(h.src, h.offset, "skipped a chunk of %d bytes: %v", h.size, cause))
}

func (f *File) load(h *header, l layout) (*Chunk, error) {
	c := &Chunk{header: h, end: l.end, checkpoints: l.checkpoints}
	err := errors.New("its metadata is missing")
	for _, place := range l.metadata {
		if c.meta, err = f.readMetadata(h, place); err == nil {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	if l.rebuilt && !h.truncated {
		c.warnAt(0, "the chunk's metadata or constants are not where its header says; stacks and names may be missing")
	}
	total := l.constantBytes()
	if total > maxConstantBytes {
		return nil, fmt.Errorf("its constants take %d bytes and the limit is %d; record with smaller chunks", total, maxConstantBytes)
	}
	c.allocate(int(total))
	// As in the JDK, the earliest checkpoint has the last word on a repeated key.
	for _, place := range slices.Backward(l.checkpoints) {
		start := total - place.size
		n := len(h.src.read(c.constants[start:total], h.offset+place.at))
		if !c.indexCheckpoint(cursor{b: c.constants[:int(start)+n], p: int(start)}) {
			c.warnAt(place.at, "damaged constant pool; some stacks and names are missing")
		}
		total = start
	}
	return c, nil
}

func (f *File) readMetadata(h *header, place extent) (*metadata, error) {
	if place.size > maxMetadataBytes {
		return nil, fmt.Errorf("its metadata takes %d bytes and the limit is %d", place.size, maxMetadataBytes)
	}
	c := cursor{b: h.src.read(make([]byte, place.size), h.offset+place.at)}
	c.skipVarints(5) // size, type, start, duration, serial number
	body := c.b[c.p:]
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.lastMetadata == nil || !bytes.Equal(body, f.lastMetadata.body) {
		m, err := parseMetadata(body)
		if err != nil {
			return nil, err
		}
		m.body = body
		f.lastMetadata = m
	}
	return f.lastMetadata, nil
}

// indexCheckpoint notes where each constant is. They are decoded when asked for.
func (c *Chunk) indexCheckpoint(in cursor) (whole bool) {
	in.skipVarints(5) // size, type, start, duration, step to the previous one
	in.byte()         // flags
	for pools := in.count(); pools > 0 && !in.bad; pools-- {
		t := c.meta.byID[in.varint()]
		entries := in.count()
		if t == nil {
			return false
		}
		pool := &c.pools[t.Index]
		for pool.Expect(min(entries, 1<<18)); entries > 0; entries-- {
			key, at := in.varint(), in.p
			if in.skipValue(t, 0); in.bad {
				return false
			}
			pool.Put(key, uint32(at))
		}
	}
	return !in.bad
}

// constant gives the bytes from the start of a pool entry on, or nil.
func (c *Chunk) constant(t *Type, key uint64) []byte {
	if t == nil || t.Index < 0 {
		return nil
	}
	if at, ok := c.pools[t.Index].Get(key); ok {
		return c.constants[at:]
	}
	return nil
}
