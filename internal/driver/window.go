package driver

import "time"

// Window bounds a client's unanswered sends. One goroutine calls Enter. All sends
// that find it full share one deadline, so a dead broker does not cost a timeout a message.
type Window struct {
	places    chan struct{}
	fullSince time.Time
}

// NewWindow returns an empty Window.
func NewWindow(size int) *Window { return &Window{places: make(chan struct{}, size)} }

// TryEnter takes a place if one is free.
func (w *Window) TryEnter() bool {
	select {
	case w.places <- struct{}{}:
		w.fullSince = time.Time{}
		return true
	default:
		return false
	}
}

// Enter takes a place, unless the Window has been full for timeout or gone is closed.
func (w *Window) Enter(timeout time.Duration, gone <-chan struct{}) bool {
	if w.TryEnter() {
		return true
	}
	if w.fullSince.IsZero() {
		w.fullSince = time.Now()
	}
	select {
	case w.places <- struct{}{}:
		w.fullSince = time.Time{}
		return true
	case <-time.After(timeout - time.Since(w.fullSince)):
	case <-gone:
	}
	return false
}

// Leave frees a place that was taken.
func (w *Window) Leave() { <-w.places }
