// Package wait sleeps and retries under a context.
package wait

import (
	"context"
	"errors"
	"time"
)

const firstPause = 10 * time.Millisecond

// Sleep waits for d. If ctx has ended by then, it returns the cause.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

type permanent struct{ error }

// Permanent marks an error that trying again cannot cure.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanent{err}
}

// Retry calls attempt until it succeeds, its error is Permanent, or ctx ends. The pauses
// between attempts double, up to maxPause. An attempt that the end of ctx cut short
// says little, so the error of the one before it is returned.
func Retry(ctx context.Context, maxPause time.Duration, attempt func(context.Context) error) error {
	var last error
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		err := attempt(ctx)
		if final, ok := errors.AsType[permanent](err); ok {
			return final.error
		}
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if Sleep(ctx, pause) != nil {
			return last
		}
	}
}
