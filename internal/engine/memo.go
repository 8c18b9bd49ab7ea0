package engine

import (
	"context"
	"sync"
)

// Memo computes each key's value once, with one caller trying at a time. It does not
// keep failures, so that one caller's cancellation does not fail another.
type Memo[T any] struct{ entries sync.Map }

type memoEntry[T any] struct {
	lock  chan struct{}
	known bool
	value T
}

// Get returns the key's value, and calls compute if there is none yet.
func (m *Memo[T]) Get(ctx context.Context, key string, compute func() (T, error)) (value T, err error) {
	stored, _ := m.entries.LoadOrStore(key, &memoEntry[T]{lock: make(chan struct{}, 1)})
	entry := stored.(*memoEntry[T])
	select {
	case entry.lock <- struct{}{}:
		defer func() { <-entry.lock }()
	case <-ctx.Done():
		return value, ctx.Err()
	}
	if !entry.known {
		entry.value, err = compute()
		entry.known = err == nil
	}
	return entry.value, err
}

// Forget makes the next Get compute the key's value again.
func (m *Memo[T]) Forget(key string) { m.entries.Delete(key) }
