package delivery

import (
	"encoding/binary"
	"math/bits"
)

func count(page *[pageBytes]byte) (set int) {
	for i := 0; i < pageBytes; i += 8 {
		set += bits.OnesCount64(binary.LittleEndian.Uint64(page[i:]))
	}
	return set
}

// absent visits, in order, the ordinals of a gateway within the ranges that are
// not in the set: bit i of the word stands for base+i. It reads spilled pages
// without bringing them back into memory.
func (s *seen) absent(gateway uint32, within Ranges, visit func(base, word uint64)) {
	var scratch [pageBytes]byte
	var view *[pageBytes]byte
	var viewed uint64
	full := s.tracks[gateway].full
	for _, r := range within {
		for at := r.From; at < r.To; {
			number := at / pageBits
			if i := full.after(number); i < len(full) && full[i].From <= number {
				at = full[i].To * pageBits
				continue
			}
			if view == nil || viewed != number {
				if p := s.pages[s.slot(gateway, number)]; p != nil {
					view = p.bits
				} else {
					view = &scratch
					s.read(gateway, number, view)
				}
				viewed = number
			}
			for end := min(r.To, (number+1)*pageBits); at < end; at = at&^63 + 64 {
				base := at &^ 63
				word := ^binary.LittleEndian.Uint64(view[base/8%pageBytes:]) >> (at - base) << (at - base)
				if end-base < 64 {
					word &= 1<<(end-base) - 1
				}
				if word != 0 {
					visit(base, word)
				}
			}
		}
	}
}

func (s *seen) countAbsent(gateway uint32, within Ranges) (absent int64) {
	s.absent(gateway, within, func(_, word uint64) { absent += int64(bits.OnesCount64(word)) })
	return absent
}

// countPresent looks only at pages that were touched, since a forged sequence can make the range vast.
func (s *seen) countPresent(gateway uint32, within Range) (present int64) {
	t := &s.tracks[gateway]
	touched := append(Ranges{}, t.full...)
	touched.Add(Range{0, t.onDisk})
	for _, p := range s.resident {
		if p.gateway == gateway {
			touched.Add(Range{p.number, p.number + 1})
		}
	}
	for _, pages := range touched {
		if r := (Range{max(within.From, pages.From*pageBits), min(within.To, pages.To*pageBits)}); r.From < r.To {
			present += int64(r.To-r.From) - s.countAbsent(gateway, Ranges{r})
		}
	}
	return present
}
