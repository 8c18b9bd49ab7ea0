package kafka

import (
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// throttle adds up the time in which a broker held any of the driver's clients back, to keep it within a quota.
type throttle struct {
	mu    sync.Mutex
	total time.Duration // up to until
	until time.Time
}

// OnBrokerThrottle is told of a pause that starts now. Brokers before Kafka 2.0 tell of one that has just ended.
func (t *throttle) OnBrokerThrottle(_ kgo.BrokerMetadata, pause time.Duration, starts bool) {
	end := time.Now()
	if starts {
		end = end.Add(pause)
	}
	t.add(end, pause)
}

func (t *throttle) add(end time.Time, pause time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if end.After(t.until) {
		t.total, t.until = t.total+min(pause, end.Sub(t.until)), end
	}
}

func (t *throttle) by(now time.Time) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.total - max(t.until.Sub(now), 0)
}

func (d *kafkaDriver) Throttled() time.Duration { return d.throttle.by(time.Now()) }
