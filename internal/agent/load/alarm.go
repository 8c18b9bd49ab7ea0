package load

import (
	"context"
	"time"

	"github.com/perfrun/perfrun/internal/agent/clock"
)

// alarm sleeps for short times. It may wake early.
type alarm interface {
	// name is what results call a pacer on this alarm.
	name() string
	sleep(d time.Duration)
	close()
}

type runtimeAlarm struct{}

func (runtimeAlarm) name() string          { return "runtime" }
func (runtimeAlarm) sleep(d time.Duration) { time.Sleep(d) }
func (runtimeAlarm) close()                {}

type simulatedAlarm struct{ clock *clock.Clock }

func (simulatedAlarm) name() string            { return "simulated" }
func (a simulatedAlarm) sleep(d time.Duration) { _ = a.clock.Sleep(context.Background(), d) }
func (simulatedAlarm) close()                  {}
