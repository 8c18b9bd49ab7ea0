package delivery

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/perfrun/perfrun/internal/agent/budget"
)

const (
	pageBytes = 1024
	pageBits  = pageBytes * 8
	pageCost  = pageBytes + 96 // with its bookkeeping
	// maxMessages keeps every offset in the spill file within what file systems allow.
	maxMessages = 1 << 46
)

// ErrSpill is a failure of the file that gap sets spill to.
var ErrSpill = errors.New("the checker cannot use its spill file")

// page has a bit for each of pageBits consecutive ordinals of one gateway.
type page struct {
	bits     *[pageBytes]byte
	number   uint64
	gateway  uint32
	set      int32
	position int32 // in seen.resident
	recent   bool
}

// track is what has been seen of one gateway. A page is full, in memory, on disk or untouched.
type track struct {
	current *page
	full    Ranges // of page numbers
	onDisk  uint64 // no page from this number on was ever spilled
}

// seen is the exact set of delivered messages. Only pages with a gap take
// memory, so it does not grow while messages arrive, and those pages can spill.
// Its checker's lock guards it.
type seen struct {
	tracks   []track
	pages    map[uint64]*page // by slot
	resident []*page
	hand     int // of the clock that picks a page to spill
	spare    *page
	// spillable counts the pages beyond the one that it needs to work at all.
	spillable atomic.Int64

	account *budget.Account
	file    *os.File // nil without a budget
	spilled int64    // pages written
	err     error    // the first failure; the set is no longer exact
}

// slot is a page's place in the sparse spill file, so that pages on disk need no index.
func (s *seen) slot(gateway uint32, number uint64) uint64 {
	return number*uint64(len(s.tracks)) + uint64(gateway)
}

// openSpill makes the file beforehand, since spilling must not allocate.
// It has no name, so that it goes away however the agent ends.
func (s *seen) openSpill(dir string) (err error) {
	if err = os.MkdirAll(cmp.Or(dir, os.TempDir()), 0o755); err == nil {
		s.file, err = os.CreateTemp(dir, "perfrun-spill-")
	}
	if err == nil {
		err = os.Remove(s.file.Name())
	}
	if err != nil {
		return fmt.Errorf("%w (the agent needs a folder that it can write to): %w", ErrSpill, err)
	}
	return nil
}

func (s *seen) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// has reports whether a message is in the set.
func (s *seen) has(gateway uint32, ordinal uint64) bool {
	p := s.page(gateway, ordinal/pageBits)
	return p == nil || p.bits[ordinal/8%pageBytes]&(1<<(ordinal%8)) != 0
}

// add puts a message into the set and reports whether it is new.
func (s *seen) add(gateway uint32, ordinal uint64) bool {
	p := s.tracks[gateway].current
	if p == nil || p.number != ordinal/pageBits {
		if p = s.page(gateway, ordinal/pageBits); p == nil {
			return false
		}
	}
	cell, bit := &p.bits[ordinal/8%pageBytes], byte(1)<<(ordinal%8)
	if *cell&bit != 0 {
		return false
	}
	*cell |= bit
	p.recent = true
	if p.set++; p.set == pageBits {
		s.retire(p)
	}
	return true
}

// page brings a page into memory. It is nil for a full one.
func (s *seen) page(gateway uint32, number uint64) *page {
	t := &s.tracks[gateway]
	p := s.pages[s.slot(gateway, number)]
	if p == nil {
		if t.full.Has(number) {
			return nil
		}
		p = s.vacant()
		s.read(gateway, number, p.bits)
		*p = page{bits: p.bits, number: number, gateway: gateway, set: int32(count(p.bits)), position: int32(len(s.resident))}
		s.pages[s.slot(gateway, number)], s.resident = p, append(s.resident, p)
		s.recount()
	}
	t.current = p
	return p
}

// vacant finds a page to use. There is always one: the first is never given up.
func (s *seen) vacant() *page {
	if p := s.spare; p != nil {
		s.spare = nil
		return p
	}
	if s.account.Grow(pageCost) {
		return &page{bits: new([pageBytes]byte)}
	}
	return s.evict()
}

// read copies a page that is not in memory.
func (s *seen) read(gateway uint32, number uint64, into *[pageBytes]byte) {
	clear(into[:])
	if number < s.tracks[gateway].onDisk {
		if _, err := s.file.ReadAt(into[:], int64(s.slot(gateway, number))*pageBytes); err != nil && !errors.Is(err, io.EOF) {
			s.fail(fmt.Errorf("%w: %w", ErrSpill, err))
		}
	}
}

// retire replaces a full page by its number.
func (s *seen) retire(p *page) {
	s.remove(p)
	if s.spare != nil {
		s.account.Release(pageCost)
	}
	s.spare = p
	s.recount()
	full, number := &s.tracks[p.gateway].full, p.number
	if err := full.Grow(func(bytes int64) error { return s.account.Reserve(bytes, s.spill) }); err != nil {
		s.fail(err)
		return
	}
	full.Add(Range{number, number + 1})
}

func (s *seen) remove(p *page) {
	last := len(s.resident) - 1
	s.resident[last].position = p.position
	s.resident[p.position], s.resident[last] = s.resident[last], nil
	s.resident = s.resident[:last]
	delete(s.pages, s.slot(p.gateway, p.number))
	if t := &s.tracks[p.gateway]; t.current == p {
		t.current = nil
	}
}

// evict writes out a page that was not used lately, and returns it.
func (s *seen) evict() *page {
	for {
		s.hand = (s.hand + 1) % len(s.resident)
		p := s.resident[s.hand]
		if p.recent {
			p.recent = false
			continue
		}
		if _, err := s.file.WriteAt(p.bits[:], int64(s.slot(p.gateway, p.number))*pageBytes); err != nil {
			s.fail(fmt.Errorf("%w (free some disk, or raise memory.budget): %w", ErrSpill, err))
		}
		t := &s.tracks[p.gateway]
		t.onDisk = max(t.onDisk, p.number+1)
		s.spilled++
		s.remove(p)
		return p
	}
}

// spill gives memory back to the budget.
func (s *seen) spill(want int64) (freed int64) {
	for ; freed < want && s.spillable.Load() > 0; freed += pageCost {
		if s.spare != nil {
			s.spare = nil
		} else {
			s.evict()
		}
		s.account.Release(pageCost)
		s.recount()
	}
	return freed
}

func (s *seen) recount() {
	held := len(s.resident)
	if s.spare != nil {
		held++
	}
	s.spillable.Store(int64(held - 1))
}
