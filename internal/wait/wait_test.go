package wait

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestSleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cause := errors.New("out of time")
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Minute, cause)
		defer cancel()
		began := time.Now()
		if err := Sleep(ctx, time.Second); err != nil || time.Since(began) != time.Second {
			t.Errorf("a short sleep gave %v after %v", err, time.Since(began))
		}
		if err := Sleep(ctx, time.Hour); err != cause || time.Since(began) != time.Minute {
			t.Errorf("a long sleep gave %v after %v", err, time.Since(began))
		}
	})
}

func TestRetry(t *testing.T) {
	refused, forbidden := errors.New("refused"), errors.New("forbidden")
	for name, c := range map[string]struct {
		third func(context.Context) error
		want  error
		took  time.Duration
	}{
		"succeeds":       {func(context.Context) error { return nil }, nil, 30 * time.Millisecond},
		"fails for good": {func(context.Context) error { return Permanent(forbidden) }, forbidden, 30 * time.Millisecond},
		"is cut short":   {func(ctx context.Context) error { return Sleep(ctx, time.Hour) }, refused, time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			began, attempts := time.Now(), 0
			err := Retry(ctx, time.Second, func(ctx context.Context) error {
				if attempts++; attempts < 3 {
					return refused
				}
				return c.third(ctx)
			})
			if err != c.want || attempts != 3 || time.Since(began) != c.took {
				t.Errorf("the third attempt %s: got %v after %d attempts and %v", name, err, attempts, time.Since(began))
			}
		})
	}
}
