package load

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// timerAlarm is a kernel timer that wakes the network poller, so that the thread that wakes is the one that sends.
// The runtime's own timers wait in epoll, which rounds every sleep up to a millisecond.
type timerAlarm struct {
	file   *os.File
	poller syscall.RawConn
	spec   unix.ItimerSpec
	armed  bool
	step   func(fd uintptr) (done bool)
}

func newAlarm() alarm {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return runtimeAlarm{} // coarser, which the schedule lag will show
	}
	a := &timerAlarm{file: os.NewFile(uintptr(fd), "timer")}
	a.poller, _ = a.file.SyscallConn() // fails only on a nil file
	// Setting the timer clears its count, so it need never be read.
	a.step = func(fd uintptr) bool {
		if a.armed {
			return true
		}
		a.armed = unix.TimerfdSettime(int(fd), 0, &a.spec, nil) == nil
		return !a.armed
	}
	return a
}

func (*timerAlarm) name() string { return "timerfd" }

func (a *timerAlarm) sleep(d time.Duration) {
	if d <= 0 {
		return // zero would disarm the timer
	}
	a.spec.Value, a.armed = unix.NsecToTimespec(int64(d)), false
	if a.poller.Read(a.step) != nil || !a.armed {
		time.Sleep(d)
	}
}

func (a *timerAlarm) close() { _ = a.file.Close() }
