package delivery

import (
	"slices"
	"sort"
)

// Range is the numbers from From up to, and not including, To.
type Range struct{ From, To uint64 }

// RangeBytes is the memory that one takes.
const RangeBytes = 16

// Ranges is a set of numbers as sorted ranges, no two of which touch.
type Ranges []Range

// after is the index of the first range that ends after n.
func (r Ranges) after(n uint64) int {
	return sort.Search(len(r), func(i int) bool { return r[i].To > n })
}

// Has reports whether n is in the set.
func (r Ranges) Has(n uint64) bool {
	i := r.after(n)
	return i < len(r) && r[i].From <= n
}

// Add puts a range into the set. It allocates only when the set is at its capacity.
func (r *Ranges) Add(add Range) {
	if add.From >= add.To {
		return
	}
	set := *r
	first := sort.Search(len(set), func(i int) bool { return set[i].To >= add.From })
	last := first
	for ; last < len(set) && set[last].From <= add.To; last++ {
		add = Range{min(add.From, set[last].From), max(add.To, set[last].To)}
	}
	*r = slices.Replace(set, first, last, add)
}

// Complement is the numbers below limit that are not in the set.
func (r Ranges) Complement(limit uint64) Ranges {
	var rest Ranges
	var from uint64
	for _, in := range r {
		rest.Add(Range{from, min(in.From, limit)})
		from = in.To
	}
	rest.Add(Range{from, limit})
	return rest
}

// Grow makes room for one more range, once reserve has granted the memory.
func (r *Ranges) Grow(reserve func(bytes int64) error) error {
	if len(*r) < cap(*r) {
		return nil
	}
	more := cap(*r)/2 + 1
	if err := reserve(int64(more) * RangeBytes); err != nil {
		return err
	}
	*r = append(make(Ranges, 0, cap(*r)+more), *r...)
	return nil
}
