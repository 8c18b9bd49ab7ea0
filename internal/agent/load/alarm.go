package load

import (
	"context"
	"time"

	"github.com/perfrun/perfrun/internal/agent/clock"
)

// alarm sleeps for short times, exactly.
type alarm interface {
	sleep(d time.Duration)
	close()
}

type runtimeAlarm struct{}

func (runtimeAlarm) sleep(d time.Duration) { time.Sleep(d) }
func (runtimeAlarm) close()                {}

type simulatedAlarm struct{ clock *clock.Clock }

func (a simulatedAlarm) sleep(d time.Duration) { _ = a.clock.Sleep(context.Background(), d) }
func (simulatedAlarm) close()                  {}
