package main

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// sides is a peer's two tools.
type sides struct {
	publish, consume, awaitConsumer func(context.Context) error
}

// run consumes after publishing or, at once, publishes to a consumer that is already waiting.
func (s sides) run(ctx context.Context, atOnce bool) error {
	if !atOnce {
		if err := s.publish(ctx); err != nil {
			return err
		}
		return s.consume(ctx)
	}
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return s.consume(ctx) })
	both.Go(func() error {
		if err := s.awaitConsumer(ctx); err != nil {
			return err
		}
		return s.publish(ctx)
	})
	return both.Wait()
}
