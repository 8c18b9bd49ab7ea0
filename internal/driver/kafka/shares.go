package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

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

// vanishedCheck is how long a wait for a group lasts before it asks whether the topics are still there.
const vanishedCheck = 2 * time.Second

// partitionsLeft counts the run's partitions, less those that the broker says it does not have.
func (d *kafkaDriver) partitionsLeft(ctx context.Context) int {
	left := len(d.topics) * d.partitions
	ctx, cancel := context.WithTimeout(ctx, vanishedCheck)
	defer cancel()
	admin, err := d.admin(ctx)
	if err != nil {
		return left
	}
	defer admin.Close()
	topics, _ := admin.ListTopics(ctx, d.topics...) // without an answer, none is known to be gone
	for _, topic := range topics {
		if topic.Err == nil || errors.Is(topic.Err, kerr.UnknownTopicOrPartition) {
			left -= d.partitions - len(topic.Partitions)
		}
	}
	return left
}

// Settle waits until the group has shared out every partition evenly.
func (d *kafkaDriver) Settle(ctx context.Context, application int) error {
	ctx, cancel := context.WithTimeout(ctx, driver.ReadyTimeout)
	defer cancel()
	all := len(d.topics) * d.partitions
	for checked := time.Now(); ; {
		if time.Since(checked) > vanishedCheck {
			all, checked = d.partitionsLeft(ctx), time.Now()
		}
		counts, total := d.shares.of(application)
		if all == 0 || total == all && slices.Max(counts)-slices.Min(counts) <= 1 {
			return nil
		}
		if wait.Sleep(ctx, 20*time.Millisecond) != nil {
			return fmt.Errorf("group %s did not settle: its consumers hold %v of %d partitions: %w", d.config.Application(application), counts, all, ctx.Err())
		}
	}
}
