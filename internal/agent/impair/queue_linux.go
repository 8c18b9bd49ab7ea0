package impair

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/google/nftables/expr"
	"github.com/google/nftables/xt"
)

// queue has the kernel keep each arriving packet until this process lets it go on.
// At the sender, a held packet would count against its socket and slow that down.
type queue struct {
	limit   int
	target  func(number uint16) []expr.Any
	lines   map[uint16]*line
	dropped map[uint16]int64 // by lane, as last taken
}

func newQueue(f *filter, limit int) (shaper, error) {
	q := &queue{limit: limit, target: nativeTarget, lines: map[uint16]*line{}, dropped: map[uint16]int64{}}
	if f.try(q.target(1)) != nil {
		q.target = legacyTarget
		if err := f.try(q.target(1)); err != nil {
			return nil, err
		}
	}
	return q, q.shape(1, Shape{})
}

func nativeTarget(number uint16) []expr.Any { return []expr.Any{&expr.Queue{Num: number}} }

// legacyTarget is iptables' NFQUEUE, which some kernels have in place of nftables' own.
func legacyTarget(number uint16) []expr.Any {
	info := xt.Unknown(append(binary.NativeEndian.AppendUint16(nil, number), make([]byte, 6)...))
	return []expr.Any{&expr.Target{Name: "NFQUEUE", Info: &info}}
}

func (*queue) atSender() bool { return false }

func (q *queue) steer(lane uint16) []expr.Any { return q.target(lane) }

func (q *queue) shape(lane uint16, s Shape) error {
	if q.lines[lane] == nil {
		opened, err := openLine(lane, q.limit)
		if err != nil {
			return err
		}
		q.lines[lane] = opened
		// Each line sleeps in a system call. Without a spare processor, the runtime would take its own away every time.
		runtime.GOMAXPROCS(len(q.lines) + 2)
	}
	q.lines[lane].set(s)
	return nil
}

func (q *queue) take(lane uint16) (counts Counts, held int, err error) {
	if counts, err = q.lines[lane].take(); err != nil {
		return counts, 0, fmt.Errorf("the packet queue stopped: %w", err)
	}
	table, err := os.ReadFile("/proc/net/netfilter/nfnetlink_queue")
	if err != nil {
		return counts, 0, fmt.Errorf("reading the packet queue's counters: %w", err)
	}
	for row := range strings.Lines(string(table)) {
		// Packets are dropped when the queue is full, and when this process's socket is.
		var number, owner, mode, size, full, unread int64
		if _, err := fmt.Sscan(row, &number, &owner, &held, &mode, &size, &full, &unread); err == nil && number == int64(lane) {
			counts.Overflow, q.dropped[lane] = full+unread-q.dropped[lane], full+unread
			return counts, held, nil
		}
	}
	return counts, 0, errors.New("the kernel no longer has the packet queue")
}

func (q *queue) close() (err error) {
	for _, l := range q.lines {
		err = errors.Join(err, l.close())
	}
	return err
}
