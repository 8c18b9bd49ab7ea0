package inprocess

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/wait"
)

// Decay is what happens to the messages that the broker keeps for an audit. Deliveries do not change.
type Decay struct {
	Forgets int  // this many of the latest
	Damages int  // this many of the earliest
	Vanish  bool // the topic is gone, with all that it holds
}

// Decay does that to the broker's storage now.
func (s *Scope) Decay(d Decay) {
	_ = s.change(func() error {
		b := s.broker
		if b.kept = b.kept[:max(len(b.kept)-d.Forgets, 0)]; d.Vanish {
			b.kept, b.vanished = nil, true
		}
		for i := range b.kept[:min(d.Damages, len(b.kept))] {
			body := bytes.Clone(b.kept[i].Body) // the applications' queues share it
			body[len(body)-1] ^= 1
			b.kept[i].Body = body
		}
		return nil
	})
}

// ReadBack stalls and keeps a pace as deliveries do.
func (c *client) ReadBack(ctx context.Context, audit driver.Audit) error {
	b := c.broker
	for read := 0; ; {
		var batch []driver.Delivery
		var now Misbehaviour
		var vanished bool
		err := c.exchange(ctx, func() bool {
			if now, vanished, batch = b.Misbehaviour, b.vanished, b.kept[min(read, len(b.kept)):]; now.Pace > 0 {
				batch = batch[:min(len(batch), 1)]
			}
			batch = slices.Clone(batch)
			return !now.Stalls
		})
		if err != nil {
			return fmt.Errorf("the broker does not answer: %w", err)
		}
		if vanished {
			audit.Vanished("the topic")
		}
		if len(batch) == 0 {
			return nil
		}
		audit.Read(batch)
		read += len(batch)
		_ = wait.Sleep(ctx, now.Pace)
	}
}
