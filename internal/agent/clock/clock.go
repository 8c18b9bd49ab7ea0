// Package clock gives all agents of a run one time scale.
package clock

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/perfrun/perfrun/internal/wait"
)

// Clock reads the run's time. It is anchored to the wall clock once and
// monotonic after that, so a stepped system clock does not distort latencies.
type Clock struct {
	// Frozen is set where time may be testing/synctest's, which no kernel timer follows.
	// It is called after each sleep, and blocks while the simulated process stands still.
	Frozen func()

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

// Sleep is wait.Sleep in this clock's process.
func (c *Clock) Sleep(ctx context.Context, d time.Duration) error {
	err := wait.Sleep(ctx, d)
	if c.Frozen != nil {
		c.Frozen()
	}
	return err
}
