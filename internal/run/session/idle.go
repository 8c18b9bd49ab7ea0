package session

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/result/measure"
)

const bytesTimeout = 5 * time.Second

// readBytes takes the network counts of each replica that should see the load. One that cannot be read is absent.
func (s *Session) readBytes(ctx context.Context) map[string]measure.NetworkUse {
	ctx, cancel := context.WithTimeout(ctx, bytesTimeout)
	defer cancel()
	var mu sync.Mutex
	var all sync.WaitGroup
	services, uses := s.Scenario().Services(), map[string]measure.NetworkUse{}
	for _, m := range s.cluster.Members {
		meter, meters := m.Instance.(engine.NetworkMeter)
		if !meters || !slices.Contains(services, m.Spec.Component) {
			continue
		}
		all.Go(func() {
			if flows, err := meter.Flows(ctx); err == nil {
				starts, _ := m.Starts()
				mu.Lock()
				defer mu.Unlock()
				uses[m.Name] = measure.NetworkUse{Flows: flows, Starts: starts, OwnRequests: m.OwnRequests()}
			}
		})
	}
	all.Wait()
	return uses
}
