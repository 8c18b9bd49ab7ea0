// Package load sends and receives one agent's share of a workload.
//
// The types in this file travel between launcher and agents as JSON. Times are
// nanoseconds since the Unix epoch on the run's clock.
package load

import (
	"time"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/scenario"
)

// Config is one agent's share of the workload.
type Config struct {
	Run      string
	Workload scenario.Workload
	Limits   driver.Limits
	Seed     uint64 // of keys, arrivals and processing times
	// Shard counts from 0 among the Shards agents of this role. A gateway agent
	// owns whole gateways with their devices, an application agent whole applications.
	Shard, Shards int
	// Held lists applications whose consumers connect only on Join.
	Held     []int
	Budget   int64 // bytes for the agent's own data; 0 for no limit
	SpillDir string
	Client   []string // an outside client program, in place of the built-in driver
}

// Stage is one stretch of sending: the warm-up, the measurement, a step or a probe.
// Rate and Messages are over all shards; each agent works out its part.
type Stage struct {
	ID       int // from 0, never falling; below 256. Messages carry it.
	Start    int64
	Rate     float64 // 0 is as fast as the in-flight bounds allow
	Duration time.Duration
	Messages int64 // in place of Duration
	// Shaped has the stage follow the workload's shape. Rate is then its mean, and Duration its length.
	Shaped bool
}

// Length is how long the stage is planned to send, or zero if only the broker can tell.
func (s Stage) Length() time.Duration {
	if s.Messages > 0 && s.Rate > 0 {
		return time.Duration(float64(s.Messages) / s.Rate * float64(time.Second))
	}
	return s.Duration
}

// Progress is an agent's counts so far, and what it timed since it was last asked.
type Progress struct {
	At      int64
	Sends   measure.Sends
	Apps    []measure.AppProgress
	Timings []Timing
	Stalls  []measure.Gap
	Held    time.Duration // as in measure.Poll
}

// Timing is a histogram of one kind for one stage's messages, as latency.Histogram encodes it.
type Timing struct {
	Kind      string
	Stage     int
	Histogram []byte
	// Peaks, for the lag, are only the long delays that the broker had no part in.
	Peaks measure.Peaks
}

// Drain asks an application agent to wait for everything acknowledged so far.
type Drain struct {
	Stage   int
	Timeout time.Duration // from the last progress
	// Reset starts the stage's account anew afterwards, so that the turns of a pair can share one ID.
	Reset bool
}
