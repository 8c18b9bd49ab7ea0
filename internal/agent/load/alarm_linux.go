package load

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// timerAlarm is a kernel timer that wakes the network poller. The runtime's own
// timers wait in epoll, which rounds every sleep up to a millisecond.
type timerAlarm struct {
	fd    int
	file  *os.File
	ticks [8]byte
}

func newAlarm() alarm {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return runtimeAlarm{} // coarser, which the schedule lag will show
	}
	return &timerAlarm{fd: fd, file: os.NewFile(uintptr(fd), "timer")}
}

func (a *timerAlarm) sleep(d time.Duration) {
	if d <= 0 {
		return // zero would disarm the timer
	}
	err := unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil)
	if err == nil {
		_, err = a.file.Read(a.ticks[:])
	}
	if err != nil {
		time.Sleep(d)
	}
}

func (a *timerAlarm) close() { _ = a.file.Close() }
