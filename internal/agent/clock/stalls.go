package clock

import (
	"context"
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/result/measure"
)

const (
	beat = 100 * time.Millisecond
	// shortestStall is longer than any delay that a busy machine gives a healthy process.
	shortestStall = 250 * time.Millisecond
)

// Stalls notes the times when the process did not run: it was stopped, swapped out or short of CPU.
type Stalls struct {
	mu    sync.Mutex
	noted []measure.Gap
}

// Watch notes each sleep that ends late, until ctx ends.
func (s *Stalls) Watch(ctx context.Context, c *Clock) {
	for began := time.Now(); c.Sleep(ctx, beat) == nil; began = time.Now() {
		if late := time.Since(began) - beat; late >= shortestStall {
			now := c.Now()
			s.mu.Lock()
			s.noted = append(s.noted, measure.Gap{From: now - int64(late), To: now})
			s.mu.Unlock()
		}
	}
}

// Take returns the stalls that have ended since the call before.
func (s *Stalls) Take() (stalls []measure.Gap) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stalls, s.noted = s.noted, nil
	return stalls
}
