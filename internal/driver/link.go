package driver

import (
	"sync"
	"time"
)

// Link lets a producer wait out a lost connection. All sends of one outage share
// one deadline, so a broker that stays down does not cost a timeout a message.
// The zero Link is up.
type Link struct {
	mu    sync.Mutex
	back  chan struct{} // nil while up
	since time.Time
}

// Down marks the connection as lost.
func (l *Link) Down() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.back == nil {
		l.back, l.since = make(chan struct{}), time.Now()
	}
}

// Up marks it as working.
func (l *Link) Up() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.back != nil {
		close(l.back)
		l.back = nil
	}
}

// Wait reports whether the connection works before its outage has lasted for timeout.
func (l *Link) Wait(timeout time.Duration) bool {
	l.mu.Lock()
	back, since := l.back, l.since
	l.mu.Unlock()
	if back == nil {
		return true
	}
	left := timeout - time.Since(since)
	if left <= 0 {
		return false
	}
	select {
	case <-back:
		return true
	case <-time.After(left):
		return false
	}
}
