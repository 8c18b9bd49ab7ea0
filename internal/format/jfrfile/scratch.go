package jfrfile

import (
	"runtime"
	"sync"

	"github.com/perfrun/perfrun/internal/format/jfrfile/keymap"
)

// scratch is the memory that one chunk hands on to the next. With small chunks,
// allocating it anew would take a fifth of the time.
type scratch struct {
	constants, window []byte
	pools             []keymap.Map
	windowTaken       bool
}

var scratches = sync.Pool{New: func() any { return &scratch{window: make([]byte, blockSize+slack)} }}

// allocate makes room for the chunk's constants and their index.
func (c *Chunk) allocate(size int) {
	s := scratches.Get().(*scratch)
	if cap(s.constants) < size {
		s.constants = make([]byte, size, size+min(size/4, blockSize))
	}
	if len(s.pools) != len(c.meta.types) {
		s.pools = make([]keymap.Map, len(c.meta.types))
	}
	for i := range s.pools {
		s.pools[i].Reset()
	}
	s.windowTaken = false
	c.scratch, c.constants, c.pools = s, s.constants[:size], s.pools
}

func (c *Chunk) newWindow() window {
	if c.scratch.windowTaken {
		return newWindow(c.header, c.end)
	}
	c.scratch.windowTaken = true
	return window{h: c.header, end: c.end, buffer: c.scratch.window}
}

// release ends the use of a chunk. Large constants are collected at once: at
// the collector's own pace they would linger beside the next chunk's.
func (c *Chunk) release() {
	if c == nil {
		return
	}
	s := c.scratch
	c.scratch, c.constants, c.pools = nil, nil, nil
	if cap(s.constants) <= constantBudget/4 {
		scratches.Put(s)
		return
	}
	*s = scratch{}
	runtime.GC()
}
