// Package measure holds what a live run records and the verdict reads: the
// agents' counts, and the machine's state. Times that are integers are
// nanoseconds since the Unix epoch on the run's clock.
package measure

import "time"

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

// Merge joins two accounts, of two agents or two stages. Blocked and Behind are the worse one's.
func (r SendReport) Merge(other SendReport) SendReport {
	if r.Sent == 0 || other.Sent > 0 && other.FirstSend < r.FirstSend {
		r.FirstSend = other.FirstSend
	}
	r.Sent += other.Sent
	r.Acknowledged += other.Acknowledged
	r.AcknowledgedBytes += other.AcknowledgedBytes
	r.Unsent += other.Unsent
	r.LastSend, r.LastAck = max(r.LastSend, other.LastSend), max(r.LastAck, other.LastAck)
	r.Blocked, r.Behind = max(r.Blocked, other.Blocked), max(r.Behind, other.Behind)
	return r
}

// Merge joins one application's account of a stage with that of a later one.
func (r DrainReport) Merge(later DrainReport) DrainReport {
	later.Received += r.Received
	later.ReceivedBytes += r.ReceivedBytes
	later.LastReceipt = max(later.LastReceipt, r.LastReceipt)
	if r.LongestGap.To-r.LongestGap.From > later.LongestGap.To-later.LongestGap.From {
		later.LongestGap = r.LongestGap
	}
	return later
}
