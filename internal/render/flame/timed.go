package flame

import (
	"time"

	"github.com/google/pprof/profile"
)

// A Stretch is the time [From, To) on some axis.
type Stretch struct{ From, To time.Duration }

// Length is 0 for an empty stretch.
func (s Stretch) Length() time.Duration { return max(0, s.To-s.From) }

// Within is the part of s that lies in other.
func (s Stretch) Within(other Stretch) Stretch {
	return Stretch{max(s.From, other.From), min(s.To, other.To)}
}

// Has reports whether a moment lies in the stretch.
func (s Stretch) Has(at time.Duration) bool { return s.From <= at && at < s.To }

// Timed is a profile that knows when its samples were taken.
type Timed struct {
	// Profile has the stacks, with a count of samples as their only value.
	Profile *profile.Profile
	Hits    []Hit
	// Stretch is the time that it covers. Samples outside it do not count.
	Stretch
	// Slices are there if a sample is only known to lie in one of them. Its hit is then at the slice's start.
	Slices []Stretch
	// Round is the interval of a sampler that takes all threads at once. A stretch may have a round more or less by chance.
	Round time.Duration
}

// A Hit is Count samples of one stack, spread evenly from At to At+Span.
type Hit struct {
	At, Span      time.Duration
	Sample, Count int32 // Sample is an index of Profile.Sample
}

// each visits the samples of a hit that lie within a stretch.
func (h Hit) each(within Stretch, do func(at time.Duration, count int32)) {
	if h.Span <= 0 || h.Count < 2 {
		if within.Has(h.At) {
			do(h.At, h.Count)
		}
		return
	}
	interval := h.Span / time.Duration(h.Count-1)
	for i := range time.Duration(h.Count) {
		if at := h.At + i*interval; within.Has(at) {
			do(at, 1)
		}
	}
}

// covered is the time in which samples were taken.
func (t *Timed) covered() []Stretch {
	if t.Slices != nil {
		return t.Slices
	}
	return []Stretch{t.Stretch}
}

// Widen gives the stretch that can stand for s: its part of the profile, grown to whole slices.
func (t *Timed) Widen(s Stretch) Stretch {
	wide := s.Within(t.Stretch)
	for _, slice := range t.Slices {
		if s.Within(slice).Length() > 0 {
			wide = Stretch{min(wide.From, slice.From), max(wide.To, slice.To)}
		}
	}
	return wide
}

// Split gives the samples of a stretch, the others, and the stretch's share of the time.
func (t *Timed) Split(s Stretch) (selected, rest *profile.Profile, share float64) {
	inside, outside := make([]int64, len(t.Profile.Sample)), make([]int64, len(t.Profile.Sample))
	for _, hit := range t.Hits {
		hit.each(t.Stretch, func(at time.Duration, count int32) {
			if s.Has(at) {
				inside[hit.Sample] += int64(count)
			} else {
				outside[hit.Sample] += int64(count)
			}
		})
	}
	var part, all time.Duration
	for _, covered := range t.covered() {
		part, all = part+covered.Within(s).Length(), all+covered.Length()
	}
	return t.counting(inside), t.counting(outside), float64(part) / float64(max(all, 1))
}

func (t *Timed) counting(counts []int64) *profile.Profile {
	from := t.Profile
	p := &profile.Profile{
		SampleType: from.SampleType, PeriodType: from.PeriodType, Period: from.Period, Comments: from.Comments,
		Mapping: from.Mapping, Location: from.Location, Function: from.Function,
	}
	for i, count := range counts {
		if count > 0 {
			p.Sample = append(p.Sample, &profile.Sample{Location: from.Sample[i].Location, Value: []int64{count}})
		}
	}
	return p
}
