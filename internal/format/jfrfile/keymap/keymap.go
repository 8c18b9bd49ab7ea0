// Package keymap maps pool keys to small numbers. Reading stacks is mostly
// such look-ups, and this table does them several times as fast as a map.
package keymap

import (
	"math/bits"
	"math/rand/v2"
)

type slot struct {
	key          uint64
	valuePlusOne uint32
}

// A Map keeps the keys just above its base in an array, since writers mostly
// count up, and the others in an open-addressed hash table. The zero Map is empty.
type Map struct {
	small         []uint32 // values plus one
	base          uint64   // the key of small[0]
	slots         []slot
	count, hashed int
	shift         uint8
}

// seed keeps a crafted file from aiming all its keys at one slot.
var seed = rand.Uint64()

// Expect prepares an empty Map for about n keys.
func (m *Map) Expect(n int) {
	if m.count == 0 && 2*n > len(m.small) {
		m.small = make([]uint32, 2*n)
	}
}

// Reset empties the Map. It keeps the memory that was well used.
func (m *Map) Reset() {
	if len(m.small)+len(m.slots) > 32*m.count {
		*m = Map{}
	}
	clear(m.small)
	clear(m.slots)
	m.count, m.hashed = 0, 0
}

// Get finds a key.
func (m *Map) Get(key uint64) (value uint32, ok bool) {
	if i := key - m.base; i < uint64(len(m.small)) {
		value = m.small[i]
	} else if len(m.slots) > 0 {
		value = m.find(key).valuePlusOne
	}
	return value - 1, value != 0
}

// find gives a key's slot, or the free one where it belongs.
func (m *Map) find(key uint64) *slot {
	high, low := bits.Mul64(key^seed, 0x9e3779b97f4a7c15)
	for i := int((high ^ low) * 0xff51afd7ed558ccd >> (m.shift & 63)); ; i = (i + 1) & (len(m.slots) - 1) {
		if s := &m.slots[i]; s.key == key || s.valuePlusOne == 0 {
			return s
		}
	}
}

// Put sets a key. The value must be below the largest uint32.
func (m *Map) Put(key uint64, value uint32) {
	if m.count == 0 {
		m.base = key >> 24 << 24 // symbols carry a serial number above these bits
	}
	if i := key - m.base; i < uint64(len(m.small)) {
		if m.small[i] == 0 {
			m.count++
		}
		m.small[i] = value + 1
		return
	}
	if 2*m.hashed >= len(m.slots) {
		m.grow()
	}
	s := m.find(key)
	if s.valuePlusOne == 0 {
		m.count, m.hashed = m.count+1, m.hashed+1
	}
	*s = slot{key, value + 1}
}

func (m *Map) grow() {
	old, width := m.slots, bits.Len(uint(max(15, len(m.slots), len(m.small)-2*m.count)))
	m.slots, m.shift = make([]slot, 1<<width), uint8(64-width)
	for _, s := range old {
		if s.valuePlusOne != 0 {
			*m.find(s.key) = s
		}
	}
}

// Len is the number of keys.
func (m *Map) Len() int { return m.count }

// Keys yields the keys, in no order.
func (m *Map) Keys(yield func(uint64) bool) {
	for i, valuePlusOne := range m.small {
		if valuePlusOne != 0 && !yield(m.base+uint64(i)) {
			return
		}
	}
	for _, s := range m.slots {
		if s.valuePlusOne != 0 && !yield(s.key) {
			return
		}
	}
}
