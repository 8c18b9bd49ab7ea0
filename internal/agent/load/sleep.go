package load

import (
	"context"
	"time"
)

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

// alarm sleeps for short times, exactly.
type alarm interface {
	sleep(d time.Duration)
	close()
}

type runtimeAlarm struct{}

func (runtimeAlarm) sleep(d time.Duration) { time.Sleep(d) }
func (runtimeAlarm) close()                {}
