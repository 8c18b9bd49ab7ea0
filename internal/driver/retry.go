package driver

import (
	"context"
	"errors"
	"time"

	"github.com/perfrun/perfrun/internal/wait"
)

// How long drivers keep trying.
const (
	// ReachTimeout is for a broker that does not answer at all.
	ReachTimeout = 5 * time.Second
	// ReadyTimeout is for one that answers, but is starting or electing leaders.
	ReadyTimeout = 90 * time.Second
	// CloseTimeout is for the last acknowledgements of a closing client.
	CloseTimeout = 5 * time.Second
	// ReconnectDelay is the pause between attempts to reach a broker that was
	// lost. It is short and fixed, so that the time to recover is the broker's.
	ReconnectDelay = 250 * time.Millisecond
)

// Timeout is the cause of a context that was cancelled because the broker took too long. Retry then gives the broker's last answer.
type Timeout string

func (e Timeout) Error() string { return string(e) }

// Retry is wait.Retry with a timeout, and with the pauses that all drivers use.
func Retry(ctx context.Context, timeout time.Duration, attempt func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := wait.Retry(limited, 2*ReconnectDelay, attempt)
	if err != nil && errors.Is(ctx.Err(), context.Canceled) && !errors.As(context.Cause(ctx), new(Timeout)) {
		return ctx.Err() // the caller gave up, which says nothing of the broker
	}
	return err
}
