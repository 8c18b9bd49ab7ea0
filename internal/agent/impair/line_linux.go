package impair

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"sort"
	"sync"
	"time"

	"github.com/florianl/go-nfqueue/v2"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

const (
	// frameHeader is Ethernet's, which netem counts too.
	frameHeader = 14
	// A wake-up for each packet would cost more CPU than the broker uses. So packets that are due within
	// a fortieth of the delay leave together, though none further from its time than these bounds.
	leastSlack, mostSlack = 50 * time.Microsecond, 250 * time.Microsecond
	// For the same reason, the reader pauses once it has caught up, if the delay is many pauses long.
	readPause, pausesInDelay = time.Millisecond, 8
)

// line is one kernel queue. Packets leave it in order, so one verdict releases all that are due.
type line struct {
	kernel  *nfqueue.Nfqueue
	timer   *os.File // the runtime's own timers round up to a millisecond
	timerFD int
	arrived chan struct{}
	stop    context.CancelFunc
	stopped sync.WaitGroup

	mu      sync.Mutex
	shape   Shape
	waiting []packet
	last    time.Time // when the latest packet is due
	counts  Counts
	failure error
}

type packet struct {
	id  uint32
	due time.Time
}

func openLine(number uint16, limit int) (*line, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	l := &line{timer: os.NewFile(uintptr(fd), "timer"), timerFD: fd, arrived: make(chan struct{}, 1)}
	// With one byte of a packet, the kernel also gives its length.
	l.kernel, err = nfqueue.Open(&nfqueue.Config{
		NfQueue: number, MaxQueueLen: uint32(limit), Copymode: nfqueue.NfQnlCopyPacket, MaxPacketLen: 1, Flags: nfqueue.NfQaCfgFlagGSO,
	})
	if err != nil {
		return nil, errors.Join(err, l.timer.Close())
	}
	var ctx context.Context
	ctx, l.stop = context.WithCancel(context.Background())
	// The kernel counts what does not fit into the socket, and take reads that.
	err = cmp.Or(l.kernel.SetOption(netlink.NoENOBUFS, true), l.kernel.Con.SetReadBuffer(socketBuffer),
		l.kernel.RegisterWithErrorFunc(ctx, l.receive, func(err error) int {
			l.fail(err)
			return 1
		}))
	if err != nil {
		return nil, errors.Join(err, l.close())
	}
	l.stopped.Go(func() { l.fail(l.release(ctx)) })
	return l, nil
}

func (l *line) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failure = cmp.Or(l.failure, err)
}

func (l *line) set(s Shape) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.shape = s
}

func (l *line) take() (counts Counts, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	counts, l.counts = l.counts, Counts{}
	return counts, l.failure
}

func (l *line) receive(a nfqueue.Attribute) int {
	if a.PacketID == nil {
		return 0
	}
	// From the kernel's stamp, the wait for this process is part of the delay, and shows if it is longer.
	var waited time.Duration
	now := time.Now()
	if a.Timestamp != nil {
		waited = max(now.Sub(*a.Timestamp), 0)
	}
	if least := l.hold(a, now.Add(-waited)); a.Timestamp != nil && waited < mostSlack && least >= pausesInDelay*readPause {
		time.Sleep(readPause)
	}
	return 0
}

// hold gives a packet its time, as netem would. It returns the least delay that any packet has.
func (l *line) hold(a nfqueue.Attribute, arrived time.Time) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	due := arrived.Add(l.shape.Delay)
	if jitter := l.shape.Jitter; jitter > 0 {
		due = due.Add(rand.N(2*jitter) - jitter)
	}
	if due.Before(l.last) {
		due = l.last
	}
	if rate := l.shape.BitsPerSecond; rate > 0 && a.CapLen != nil {
		due = due.Add(time.Duration(*a.CapLen+frameHeader) * 8 * time.Second / time.Duration(rate))
	}
	l.last, l.waiting = due, append(l.waiting, packet{*a.PacketID, due})
	if len(l.waiting) == 1 {
		select {
		case l.arrived <- struct{}{}:
		default:
		}
	}
	return l.shape.Delay - l.shape.Jitter
}

func (l *line) release(ctx context.Context) (err error) {
	for err == nil && ctx.Err() == nil {
		switch last, some, next := l.takeDue(time.Now()); {
		case some:
			err = l.kernel.SetVerdictBatch(last, nfqueue.NfAccept)
		case next > 0:
			err = l.sleep(next)
		default:
			select {
			case <-l.arrived:
			case <-ctx.Done():
			}
		}
	}
	return err
}

// takeDue removes the packets that are due and names the last, or says how long the first has to wait.
func (l *line) takeDue(now time.Time) (last uint32, some bool, next time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	slack := min(max(l.shape.Delay/80, leastSlack), mostSlack)
	for len(l.waiting) > 0 {
		late := now.Sub(l.waiting[0].due)
		if late < -slack {
			return last, some, l.middle(2 * slack).Sub(now)
		}
		if l.counts.MostLate = max(l.counts.MostLate, late); late > LateAfter {
			l.counts.Late++
		}
		last, some, l.waiting = l.waiting[0].id, true, l.waiting[1:]
	}
	return last, some, 0
}

// middle is halfway through the packets that are due within span of the first, so that as many leave early as late.
func (l *line) middle(span time.Duration) time.Time {
	first := l.waiting[0].due
	count := sort.Search(len(l.waiting), func(i int) bool { return l.waiting[i].due.Sub(first) > span })
	return first.Add(l.waiting[count-1].due.Sub(first) / 2)
}

func (l *line) sleep(d time.Duration) error {
	if err := unix.TimerfdSettime(l.timerFD, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil); err != nil {
		return err
	}
	var expirations [8]byte
	_, err := l.timer.Read(expirations[:])
	return err
}

func (l *line) close() error {
	l.stop()
	err := l.timer.SetReadDeadline(time.Now())
	l.stopped.Wait()
	return errors.Join(err, l.timer.Close(), l.kernel.Close())
}
