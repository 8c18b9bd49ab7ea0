// Package load sends and receives one agent's share of a workload.
//
// The types in this file travel between launcher and agents as JSON. Times are
// nanoseconds since the Unix epoch on the run's clock.
package load

import (
	"time"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/scenario"
)

// Config is one agent's share of the workload.
type Config struct {
	Run      string
	Workload scenario.Workload
	Limits   driver.Limits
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
	ID       int // from 0, rising by one; below 256. Messages carry it.
	Start    int64
	Rate     float64 // 0 is as fast as the in-flight bounds allow
	Duration time.Duration
	Messages int64 // in place of Duration
}

// Progress is an agent's counts so far, and what it timed since it was last asked.
type Progress struct {
	At      int64
	Sends   Sends
	Apps    []AppProgress
	Timings []Timing
}

// Sends counts a gateway agent's messages over all stages.
type Sends struct {
	Sent, Acknowledged, Failed, Unknown int64
	AcknowledgedBytes                   int64
	// Errors holds the first few distinct reasons for failed and unknown sends.
	Errors []string
}

// AppProgress counts one application's deliveries over all stages.
type AppProgress struct {
	Application                                        int
	Received, Duplicates, OutOfOrder, Invalid, Foreign int64
	// Gaps holds the pauses of 100 ms or more between first deliveries that
	// ended since it was last asked.
	Gaps []Gap
}

// Gap is a time without a first delivery.
type Gap struct{ From, To int64 }

// The things that are timed.
const (
	EndToEnd = "latency" // intended send to first receipt
	Publish  = "publish" // intended send to acknowledgement
	Lag      = "lag"     // intended send to actual send
)

// Timing is a histogram of one kind for one stage's messages, as latency.Histogram encodes it.
type Timing struct {
	Kind      string
	Stage     int
	Histogram []byte
}

// SendReport is a gateway agent's account of a stage, once every send has its outcome.
type SendReport struct {
	Sent, Acknowledged           int64
	AcknowledgedBytes            int64
	FirstSend, LastSend, LastAck int64 // FirstSend is the intended time
	// Unsent counts messages that were due but never sent, because the stage ran far over its time.
	Unsent int64
	// Blocked is how long sending waited for the broker, and Behind how long it
	// was late with nothing to wait for: the generator's own fault. Both are
	// means over the agent's gateways, so they compare with the stage's length.
	Blocked, Behind time.Duration
}

// Drain asks an application agent to wait for everything acknowledged so far.
type Drain struct {
	Stage   int
	Timeout time.Duration
	Linger  time.Duration // keep listening this long once complete, for late duplicates
}

// DrainReport is one application's account of a stage.
type DrainReport struct {
	Application   int
	Received      int64 // first deliveries of the stage's messages
	ReceivedBytes int64
	LastReceipt   int64
	LongestGap    Gap
	// LatencyGrowth is the seconds by which latency rose for each second of the stage.
	LatencyGrowth float64
	Missing       int64 // acknowledged in any stage, and not delivered yet
}
