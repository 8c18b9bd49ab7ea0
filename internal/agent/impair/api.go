// Package impair is the network helper. It runs in one replica's network namespace, with
// NET_ADMIN, and acts on the packets between that replica and its peers.
//
// nftables counts and drops packets as they arrive, so that a sender is not told. Holding them
// back is left to a shaper: netem where the kernel has it, and otherwise a packet queue.
// A shaper drops nothing by plan, so whatever it drops is overflow.
package impair

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/perfrun/perfrun/internal/agent/wire"
)

// Mechanism is what holds packets back.
type Mechanism string

// The mechanisms.
const (
	Netem Mechanism = "netem"
	Queue Mechanism = "queue"
)

// LateAfter is how long after its time a packet may leave the queue before it counts as late.
const LateAfter = time.Millisecond

// The helper's methods. Describe comes first, and Open second.
const (
	Describe wire.Method[None, Endpoint] = "network.describe"
	// Open answers with the mechanism, if one was needed.
	Open wire.Method[Setup, Mechanism] = "network.open"
	// Set replaces the rules in force, in one step.
	Set wire.Method[[]Rule, None] = "network.set"
	// Isolate cuts the replica off, or ends that. In between, the engine may replace its interface.
	Isolate wire.Method[bool, None] = "network.isolate"
	// Abort ends the TCP connections with some peers, and lists them.
	Abort wire.Method[Abortion, []Connection] = "network.abort"
	// Reveal lets the peers learn of the connections that a rule has ended silently.
	Reveal wire.Method[int, None] = "network.reveal"
	// Ping measures one round trip to a peer's helper. Its packets are impaired, and never counted.
	Ping wire.Method[string, time.Duration] = "network.ping"
	// Count gives each rule's totals so far, by its ID.
	Count wire.Method[None, map[int]Counts] = "network.count"
)

// None is an empty request or answer.
type None struct{}

// Endpoint is how a replica is known on the network.
type Endpoint struct {
	Addresses []netip.Addr
	PingPort  uint16
}

// Setup names the peers, and says what the run will ask for, so that a kernel that lacks it is found before any load.
type Setup struct {
	Peers          map[string]Endpoint
	Shapes, Aborts bool
	// Mechanism is empty to take the best one. Netem acts at the sender and the queue
	// at the receiver, so all helpers of a run must use the same.
	Mechanism Mechanism
	// Limit is how many packets of one peer may be held; zero is the default.
	Limit int
}

// Rule is what one fault does to this replica's packets.
type Rule struct {
	ID int
	// From and To name the peers whose packets, and to whom packets, are impaired.
	From, To []string
	Effect
}

// Effect is what happens to the packets in one direction.
type Effect struct {
	Shape
	Loss      float64
	Partition bool
	// Refuse answers each new connection with a reset.
	Refuse bool
}

// Shape is how packets are held back. They always keep their order.
type Shape struct {
	Delay, Jitter time.Duration
	BitsPerSecond int64 // zero is no limit
}

// then is the shape of two links in a row.
func (s Shape) then(next Shape) Shape {
	return Shape{
		Delay: s.Delay + next.Delay, Jitter: s.Jitter + next.Jitter,
		BitsPerSecond: min(cmp.Or(s.BitsPerSecond, next.BitsPerSecond), cmp.Or(next.BitsPerSecond, s.BitsPerSecond)),
	}
}

// Abortion asks to end the connections with some peers. Unless it is Silent, they get a reset.
type Abortion struct {
	Rule   int
	Peers  []string
	Silent bool
}

// Connection is a TCP connection as one end sees it.
type Connection struct{ Local, Remote netip.AddrPort }

// Counts are packets.
type Counts struct {
	Matched, Delayed, Dropped int64
	// Merged packets were above the link's MTU when they met a rule with loss, and so stood for several.
	Merged int64
	// Overflow is what the shaper dropped for lack of room, and Late what it held too long.
	Overflow, Late int64
	MostLate       time.Duration
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Matched += other.Matched
	c.Delayed += other.Delayed
	c.Dropped += other.Dropped
	c.Merged += other.Merged
	c.Overflow += other.Overflow
	c.Late += other.Late
	c.MostLate = max(c.MostLate, other.MostLate)
}
