// Package delivery proves that one application got each message once and in order.
package delivery

import (
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/agent/budget"
	"github.com/perfrun/perfrun/internal/agent/message"
	"github.com/perfrun/perfrun/internal/result"
)

const (
	examplesPerKind = 10
	listedLosses    = 100
	evidenceBytes   = 3*examplesPerKind*128 + listedLosses*64
	gatewayBytes    = 128
)

// Options describe one application's checker.
type Options struct {
	Application int
	Layout      message.Layout
	Budget      *budget.Budget
	// Spill lets the gap sets go to a file in SpillDir, or in the system's temporary folder.
	Spill    bool
	SpillDir string
}

// Checker counts one application's deliveries. Callers hold its lock around
// every method but Close; the lock is theirs so that it is taken once a batch.
type Checker struct {
	sync.Mutex
	application int
	layout      message.Layout
	maxSequence uint64

	// The halves of each device's highest sequence; the upper is made when first needed.
	lower, upper []uint32
	gateways     []expectation
	seen         seen
	assemblies   map[messageID]*assembly

	counts   result.Counts
	missing  int64
	examples []result.Example

	devicesAccount, manifestAccount, partsAccount *budget.Account
}

// expectation is what the manifest says of one gateway.
type expectation struct {
	devices              uint64 // that send in turn; 1 under a skew, whose sequences count the whole gateway's messages
	known                bool
	sent                 uint64
	acknowledged, failed Ranges
}

// ordinal is that of a sequence of the gateway's nth device.
func (e *expectation) ordinal(nth uint32, sequence uint64) uint64 {
	if e.devices == 1 {
		return sequence - 1
	}
	return (sequence-1)*e.devices + uint64(nth)
}

// New takes what a checker cannot work without from the budget.
func New(o Options) (*Checker, error) {
	c := &Checker{
		application: o.Application, layout: o.Layout, maxSequence: maxMessages / uint64(o.Layout.Devices),
		assemblies: map[messageID]*assembly{},
	}
	account := func(name string, spill budget.Spiller) *budget.Account {
		return o.Budget.Account(fmt.Sprintf("application %d/%s", o.Application, name), spill)
	}
	c.seen.account = account("gap sets", c.spillForOthers)
	c.devicesAccount, c.manifestAccount, c.partsAccount = account("devices", nil), account("ledger", nil), account("split messages", nil) // memory.jsonl has these names
	c.reserve(c.devicesAccount, 4*int64(o.Layout.Devices))
	c.reserve(c.manifestAccount, gatewayBytes*int64(o.Layout.Gateways))
	c.reserve(account("evidence", nil), evidenceBytes)
	c.reserve(c.seen.account, pageCost)
	if c.seen.err == nil && o.Spill {
		c.seen.fail(c.seen.openSpill(o.SpillDir))
	}
	if c.seen.err != nil {
		return nil, c.seen.err
	}
	c.lower, c.gateways = make([]uint32, o.Layout.Devices), make([]expectation, o.Layout.Gateways)
	for g := range c.gateways {
		if c.gateways[g].devices = 1; o.Layout.Skew == nil {
			c.gateways[g].devices = uint64(o.Layout.DevicesOf(uint32(g)))
		}
	}
	if o.Layout.Skew != nil {
		c.maxSequence = maxMessages / uint64(o.Layout.Gateways)
	}
	c.seen.tracks, c.seen.pages = make([]track, o.Layout.Gateways), map[uint64]*page{}
	c.seen.spare = &page{bits: new([pageBytes]byte)}
	return c, nil
}

func (c *Checker) spillForOthers(want int64) (freed int64, busy bool) {
	if c.seen.spillable.Load() <= 0 {
		return 0, false
	}
	if !c.TryLock() {
		return 0, true
	}
	defer c.Unlock()
	return c.seen.spill(want), false
}

// reserve reports whether the memory was granted. If not, the checker has failed.
func (c *Checker) reserve(account *budget.Account, bytes int64) bool {
	if c.seen.err == nil {
		c.seen.fail(account.Reserve(bytes, c.seen.spill))
	}
	return c.seen.err == nil
}

// Receipt says when and where something was delivered.
type Receipt struct {
	At       int64
	Consumer int
}

// Deliver counts a sound message of this run, or a part of one, and reports
// whether that makes its first delivery.
func (c *Checker) Deliver(h *message.Header, r Receipt) bool {
	if h.Device >= c.layout.Devices || h.Sequence-1 >= c.maxSequence {
		c.Invalid(h, message.NeverSent, r)
		return false
	}
	index := h.Device / c.layout.Gateways
	gateway := h.Device - index*c.layout.Gateways
	expected := &c.gateways[gateway]
	ordinal := expected.ordinal(index, h.Sequence)
	if h.Parts > 0 && !c.assemble(h, messageID{ordinal, gateway}, r) {
		return false
	}
	if !c.seen.add(gateway, ordinal) {
		c.duplicate(h, r)
		return false
	}
	c.counts.Received++
	if h.Sequence < c.highest(h.Device) {
		c.counts.OutOfOrder++
		c.note("outOfOrder", c.counts.OutOfOrder, h, r, "")
	} else {
		c.raise(h.Device, h.Sequence)
	}
	if ordinal < expected.sent && expected.acknowledged.Has(ordinal) {
		c.missing--
	}
	return true
}

func (c *Checker) highest(device uint32) uint64 {
	if c.upper != nil {
		return uint64(c.upper[device])<<32 | uint64(c.lower[device])
	}
	return uint64(c.lower[device])
}

func (c *Checker) raise(device uint32, sequence uint64) {
	if sequence > math.MaxUint32 && c.upper == nil && c.reserve(c.devicesAccount, 4*int64(len(c.lower))) {
		c.upper = make([]uint32, len(c.lower))
	}
	if c.upper != nil {
		c.upper[device] = uint32(sequence >> 32)
	}
	c.lower[device] = uint32(sequence)
}

func (c *Checker) duplicate(h *message.Header, r Receipt) {
	c.counts.Duplicates++
	c.note("duplicates", c.counts.Duplicates, h, r, "")
}

// Invalid counts a flawed delivery.
func (c *Checker) Invalid(h *message.Header, flaw message.Flaw, r Receipt) {
	c.counts.Invalid++
	c.note("invalid", c.counts.Invalid, h, r, flaw.String())
}

// Foreign counts a message of another run.
func (c *Checker) Foreign() { c.counts.Foreign++ }

// note keeps the nth case of a kind if it is among the first.
func (c *Checker) note(kind result.Kind, nth int64, h *message.Header, r Receipt, detail string) {
	if nth > examplesPerKind {
		return
	}
	example := result.Example{
		Kind: kind, Device: h.Device, Sequence: h.Sequence, At: time.Unix(0, r.At).UTC(), Consumer: r.Consumer, Detail: detail,
	}
	if h.Device < c.layout.Devices {
		example.Highest = c.highest(h.Device)
	}
	c.examples = append(c.examples, example)
}

// Counts is the deliveries so far. Losses, and messages never sent, are known only to Final.
func (c *Checker) Counts() result.Counts { return c.counts }

// Missing counts the acknowledged messages that have not been delivered.
func (c *Checker) Missing() int64 { return c.missing }

// Err is what has made the counts inexact, if anything has.
func (c *Checker) Err() error { return c.seen.err }

// Close removes the spill file.
func (c *Checker) Close() error {
	if c.seen.file == nil {
		return nil
	}
	return c.seen.file.Close()
}
