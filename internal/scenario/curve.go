package scenario

import (
	"math"
	"sort"
	"time"
)

// Curve is a rate over time, as straight pieces. It is never empty.
type Curve []Piece

// Piece is a stretch in which the rate is level, or changes steadily.
type Piece struct {
	Start, Length time.Duration
	From, To      float64
	before        float64 // the messages of all earlier pieces
}

// Messages is the area under the piece.
func (p Piece) Messages() float64 { return (p.From + p.To) / 2 * p.Length.Seconds() }

func (p Piece) slope() float64 { return (p.To - p.From) / p.Length.Seconds() }

// Level is the curve of one rate.
func Level(rate float64, length time.Duration) Curve {
	return Curve{{Length: max(length, 1), From: rate, To: rate}}
}

// Curve writes out the bursts of a loaded shape. It is nil for no shape.
func (s Shape) Curve() (c Curve) {
	var start time.Duration
	var before float64
	add := func(from, to PerSecond, length Duration) {
		if p := (Piece{start, length.Std(), float64(from), float64(to), before}); length > 0 {
			c, start, before = append(c, p), start+p.Length, before+p.Messages()
		}
	}
	for _, segment := range s {
		switch b, left := segment.Burst, segment.For; {
		case segment.Rate != nil:
			for i := range segment.Bursts() {
				calm := Duration(i+1)*b.Every - (segment.For - left)
				burst := min(b.For, left-calm)
				add(*segment.Rate, *segment.Rate, calm)
				add(b.Rate, b.Rate, burst)
				left -= calm + burst
			}
			add(*segment.Rate, *segment.Rate, left)
		case segment.From != nil && segment.To != nil:
			add(*segment.From, *segment.To, left)
		}
	}
	return c
}

// Length is the time of all pieces.
func (c Curve) Length() time.Duration { return c[len(c)-1].Start + c[len(c)-1].Length }

// Messages is the area under the curve.
func (c Curve) Messages() float64 { return c[len(c)-1].before + c[len(c)-1].Messages() }

// Mean is the rate over the whole length.
func (c Curve) Mean() float64 { return c.Messages() / c.Length().Seconds() }

// Peak is the highest rate.
func (c Curve) Peak() (peak float64) {
	for _, p := range c {
		peak = max(peak, p.From, p.To)
	}
	return peak
}

// Opening is the rate of a warm-up: the first, or the mean if that is 0.
func (c Curve) Opening() float64 {
	if c[0].From > 0 {
		return c[0].From
	}
	return c.Mean()
}

// at finds the piece of a time, and how far into it that is. Times outside the curve count as its ends.
func (c Curve) at(t time.Duration) (index int, seconds float64) {
	index = max(sort.Search(len(c), func(i int) bool { return c[i].Start > t })-1, 0)
	return index, min(max(t-c[index].Start, 0), c[index].Length).Seconds()
}

// Rate is the rate at a time.
func (c Curve) Rate(t time.Duration) float64 {
	i, seconds := c.at(t)
	return c[i].From + c[i].slope()*seconds
}

// Count is the messages up to a time.
func (c Curve) Count(t time.Duration) float64 {
	i, seconds := c.at(t)
	return c[i].before + (c[i].From+c[i].slope()*seconds/2)*seconds
}

// Time is the inverse of Count. A count that a rate of 0 holds has the time at which that ends.
func (c Curve) Time(count float64) time.Duration {
	p := &c[max(sort.Search(len(c), func(i int) bool { return c[i].before > count })-1, 0)]
	var seconds float64
	switch rest := count - p.before; {
	case p.From+p.To == 0:
		return p.Start + p.Length
	case rest <= 0:
	case p.From == p.To:
		seconds = rest / p.From
	default: // this form of the quadratic's root stays exact for a gentle slope
		seconds = 2 * rest / (p.From + math.Sqrt(max(p.From*p.From+2*p.slope()*rest, 0)))
	}
	return p.Start + time.Duration(min(seconds*float64(time.Second)+0.5, float64(p.Length)))
}

// Idle is how much of the time between two has a rate of 0.
func (c Curve) Idle(from, to time.Duration) (idle time.Duration) {
	for i, _ := c.at(from); i < len(c) && c[i].Start < to; i++ {
		if p := c[i]; p.From+p.To == 0 {
			idle += max(min(to, p.Start+p.Length)-max(from, p.Start), 0)
		}
	}
	return idle
}

// AfterSending is when the rate will have been above 0 for so long, counted from a time.
func (c Curve) AfterSending(from, length time.Duration) time.Duration {
	until := from + length
	for i, _ := c.at(from); i < len(c) && c[i].Start < until; i++ {
		if p := c[i]; p.From+p.To == 0 {
			until += max(p.Start+p.Length-max(from, p.Start), 0)
		}
	}
	return until
}

// MidBurst is the middle of the first stretch of sending that follows a rate of 0, begins at from or later,
// and has its middle after the earliest time. It is never beyond the latest.
func (c Curve) MidBurst(from, earliest, latest time.Duration) time.Duration {
	began := time.Duration(-1)
	for i, _ := c.at(from); i < len(c) && (c[i].Start < latest || began >= 0); i++ {
		if c[i].Messages() == 0 {
			began = -1
			continue
		}
		if i > 0 && c[i-1].Messages() == 0 {
			began = c[i].Start
		}
		last := i == len(c)-1 || c[i+1].Messages() == 0
		if middle := (began + c[i].Start + c[i].Length) / 2; last && began >= max(from, 0) && middle > earliest {
			return min(middle, latest)
		}
	}
	return latest
}
