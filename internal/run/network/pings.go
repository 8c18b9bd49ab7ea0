package network

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/agent/impair"
	"github.com/perfrun/perfrun/internal/wait"
)

const (
	baselinePings   = 9
	baselineTimeout = time.Second
	// A turn's first pings come quickly, so that a short one has some, and the rest once a second.
	quickPings, quickInterval = 50, 100 * time.Millisecond
	// pingTimeout is above the round trip of the longest delay.
	pingTimeout = 30 * time.Second
)

// pings are those of one rule.
type pings struct {
	mu    sync.Mutex
	sent  int
	trips []time.Duration
}

func median(trips []time.Duration) *float64 {
	if len(trips) == 0 {
		return nil
	}
	return new(slices.Sorted(slices.Values(trips))[len(trips)/2].Seconds())
}

// baseline is nil where a network policy keeps pings out, which stops no rule.
func (c *Control) baseline(ctx context.Context, l link) *float64 {
	var trips []time.Duration
	for range baselinePings {
		trip, err := impair.Ping.Call(ctx, c.helpers[l.from].client, baselineTimeout, l.to)
		if err != nil {
			break
		}
		trips = append(trips, trip)
	}
	return median(trips)
}

// keepPinging takes the links in turn. A ping that is under way when it stops stays unanswered.
func (c *Control) keepPinging(links []link, into *pings) (stop func()) {
	ctx, cancel := context.WithCancel(c.life)
	var all sync.WaitGroup
	all.Go(func() {
		for n, interval := 0, quickInterval; ; n++ {
			all.Go(func() {
				l := links[n%len(links)]
				trip, err := impair.Ping.Call(ctx, c.helpers[l.from].client, pingTimeout, l.to)
				into.mu.Lock()
				defer into.mu.Unlock()
				if into.sent++; err == nil {
					into.trips = append(into.trips, trip)
				}
			})
			if n == quickPings {
				interval = time.Second
			}
			if wait.Sleep(ctx, interval) != nil {
				return
			}
		}
	})
	return func() {
		cancel()
		all.Wait()
	}
}
