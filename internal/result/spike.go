package result

import (
	"cmp"
	"strings"
	"time"
)

// MaxSpikes bounds Result.Spikes. Of more, the highest are kept.
const MaxSpikes = 1000

// Cause is what a spike is put down to.
type Cause string

// The causes.
const (
	CauseGC         Cause = "gc"
	CauseSafepoint  Cause = "safepoint"
	CauseJIT        Cause = "jit"
	CauseLock       Cause = "lock"
	CauseDisk       Cause = "disk"
	CauseThrottling Cause = "throttling"
	CauseCPU        Cause = "cpu"
	CauseFault      Cause = "fault"
	CauseProcessing Cause = "processing"
	CauseGenerator  Cause = "generator"
	CauseUnknown    Cause = "unknown"
)

// The values of Spike.Side.
const (
	SidePublish  = "publish"  // acknowledgements were late too
	SideDelivery = "delivery" // they came on time
)

// Spike is a stretch in which end-to-end latency stood out, from when its first
// late message was due until its last one arrived, on the run's clock.
type Spike struct {
	From      time.Time `json:"from"`
	To        time.Time `json:"to"`
	Latency   float64   `json:"latency"`   // its highest
	Component string    `json:"component"` // a Component's Name, or empty if none is to blame
	Cause     Cause     `json:"cause"`
	Evidence  string    `json:"evidence"`
	Side      string    `json:"side,omitempty"` // absent if the broker does not acknowledge
}

// SpikeSearch says how spikes were looked for. A run without it was not searched.
type SpikeSearch struct {
	Threshold float64 `json:"threshold"` // the least latency that would have been a spike
	Found     int     `json:"found"`     // more than there are Spikes, if some were left out
}

// ThreadPool is the kernel's account of a replica's threads of one name, over the measured window.
type ThreadPool struct {
	Name     string  `json:"name"`
	Threads  int     `json:"threads"`
	CPU      float64 `json:"cpu"`
	RunQueue float64 `json:"runQueue"` // ready to run, and waiting for a core or for CPU quota
}

// PoolOf drops a thread's trailing numbers: pulsar-io-3-14 is of pulsar-io.
func PoolOf(thread string) string {
	return cmp.Or(strings.TrimRight(thread, "0123456789-_#. "), thread)
}
