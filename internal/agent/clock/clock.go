// Package clock gives all agents of a run one time scale.
package clock

import (
	"sync/atomic"
	"time"
)

// Clock reads the run's time. It is anchored to the wall clock once and
// monotonic after that, so a stepped system clock does not distort latencies.
type Clock struct {
	// Simulated is set where time may be testing/synctest's, which no kernel timer follows.
	Simulated bool

	anchor time.Time
	base   atomic.Int64
}

// New returns a clock that starts at the system's time.
func New() *Clock {
	c := &Clock{anchor: time.Now()}
	c.base.Store(c.anchor.UnixNano())
	return c
}

// Now is nanoseconds since the Unix epoch.
func (c *Clock) Now() int64 { return c.base.Load() + int64(time.Since(c.anchor)) }

// Shift moves the clock by d.
func (c *Clock) Shift(d time.Duration) { c.base.Add(int64(d)) }
