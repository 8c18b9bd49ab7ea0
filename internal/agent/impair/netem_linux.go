package impair

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/google/nftables/expr"
	"github.com/vishvananda/netlink"
)

const (
	rootHandle = 0x7000
	// unlimited is a rate in bits a second that no link reaches.
	unlimited = 1e12
	// longestDelay is about what netem's 32 bits of ticks hold.
	longestDelay = 4 * time.Minute
)

// netem gives each lane a netem discipline, under an HTB that only sorts packets: by their
// priority, which nftables sets to the lane's class. HTB sends all other packets at once.
type netem struct {
	device int
	link   netlink.Link
	limit  uint32
	drops  map[uint16]uint32 // by lane, as last taken
}

func newNetem(d *device, limit int) (shaper, error) {
	n := &netem{device: d.Attrs().Index, link: d.Link, limit: uint32(limit), drops: map[uint16]uint32{}}
	if err := netlink.QdiscAdd(n.root()); err != nil {
		return nil, err
	}
	if err := n.shape(1, Shape{}); err != nil {
		return nil, errors.Join(err, n.close())
	}
	return n, nil
}

func (n *netem) root() netlink.Qdisc {
	return netlink.NewHtb(netlink.QdiscAttrs{LinkIndex: n.device, Handle: netlink.MakeHandle(rootHandle, 0), Parent: netlink.HANDLE_ROOT})
}

func class(lane uint16) uint32 { return netlink.MakeHandle(rootHandle, lane) }

func (*netem) atSender() bool { return true }

func (n *netem) shape(lane uint16, s Shape) error {
	if _, made := n.drops[lane]; !made {
		const burst = 1 << 30
		attributes := netlink.ClassAttrs{LinkIndex: n.device, Parent: netlink.MakeHandle(rootHandle, 0), Handle: class(lane)}
		if err := netlink.ClassAdd(netlink.NewHtbClass(attributes, netlink.HtbClassAttrs{Rate: unlimited, Buffer: burst, Cbuffer: burst, Quantum: 1 << 16})); err != nil {
			return err
		}
		n.drops[lane] = 0
	}
	return netlink.QdiscReplace(netlink.NewNetem(
		netlink.QdiscAttrs{LinkIndex: n.device, Parent: class(lane), Handle: netlink.MakeHandle(lane, 0)},
		netlink.NetemQdiscAttrs{
			Latency: uint32(min(s.Delay, longestDelay).Microseconds()), Jitter: uint32(min(s.Jitter, longestDelay).Microseconds()), Limit: n.limit,
			// netem keeps order only when it has a rate.
			Rate64: uint64(cmp.Or(s.BitsPerSecond, unlimited) / 8),
		}))
}

func (*netem) steer(lane uint16) []expr.Any {
	return []expr.Any{
		&expr.Immediate{Register: 1, Data: binary.NativeEndian.AppendUint32(nil, class(lane))},
		&expr.Meta{Key: expr.MetaKeyPRIORITY, SourceRegister: true, Register: 1},
	}
}

func (n *netem) take(lane uint16) (counts Counts, held int, err error) {
	disciplines, err := netlink.QdiscList(n.link)
	if err != nil {
		return counts, 0, fmt.Errorf("reading netem's counters: %w", err)
	}
	for _, each := range disciplines {
		if a := each.Attrs(); a.Parent == class(lane) && a.Statistics != nil && a.Statistics.Queue != nil {
			queue := a.Statistics.Queue
			counts.Overflow, n.drops[lane] = int64(queue.Drops-n.drops[lane]), queue.Drops
			return counts, int(queue.Qlen), nil
		}
	}
	return counts, 0, errors.New("netem is no longer on the interface")
}

func (n *netem) close() error { return netlink.QdiscDel(n.root()) }
