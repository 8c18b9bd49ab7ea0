package load

import (
	"time"
)

// alarm sleeps for short times, exactly.
type alarm interface {
	sleep(d time.Duration)
	close()
}

type runtimeAlarm struct{}

func (runtimeAlarm) sleep(d time.Duration) { time.Sleep(d) }
func (runtimeAlarm) close()                {}
