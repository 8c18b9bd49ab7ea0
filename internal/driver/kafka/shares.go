package kafka

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/wait"
)

// shares counts the partitions of each open consumer. An application never
// spans agents, so this is the whole of its group.
type shares struct {
	mu    sync.Mutex
	owned map[*consumer]int
}

func (s *shares) add(c *consumer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.owned == nil {
		s.owned = map[*consumer]int{}
	}
	s.owned[c] = 0
}

func (s *shares) remove(c *consumer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.owned, c)
}

func (s *shares) change(c *consumer, partitions map[string][]int32, sign int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, open := s.owned[c]; open {
		for _, numbers := range partitions {
			s.owned[c] += sign * len(numbers)
		}
	}
}

func (s *shares) of(application int) (counts []int, total int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c, count := range s.owned {
		if c.application == application {
			counts, total = append(counts, count), total+count
		}
	}
	return counts, total
}

// Settle waits until the group has shared out every partition evenly.
func (d *kafkaDriver) Settle(ctx context.Context, application int) error {
	ctx, cancel := context.WithTimeout(ctx, driver.ReadyTimeout)
	defer cancel()
	all := len(d.topics) * d.partitions
	for {
		counts, total := d.shares.of(application)
		if total == all && slices.Max(counts)-slices.Min(counts) <= 1 {
			return nil
		}
		if wait.Sleep(ctx, 20*time.Millisecond) != nil {
			return fmt.Errorf("group %s did not settle: its consumers hold %v of %d partitions: %w", d.config.Application(application), counts, all, ctx.Err())
		}
	}
}
