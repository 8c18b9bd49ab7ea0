package load

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/perfrun/perfrun/internal/agent/budget"
	"github.com/perfrun/perfrun/internal/agent/message"
	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/scenario"
)

// BudgetUse is what one named part of an agent holds of its memory budget.
// Slashes in the name make a tree, of which only the leaves are listed.
type BudgetUse = budget.Use

// connecting bounds the connections that an agent opens or closes at once.
const connecting = 64

// CheckPayload refuses, before any traffic, messages that the broker is known not to take.
func CheckPayload(w scenario.Workload, limits driver.Limits) error {
	largest := int64(w.Payload.Largest())
	if limits.MaxMessage <= 0 || largest <= limits.MaxMessage {
		return nil
	}
	if w.Oversize == "split" && partsOf(int(largest), int(limits.MaxMessage)) > 0 {
		return nil
	}
	return &driver.TooLargeError{Size: largest, Limit: limits.MaxMessage, Setting: limits.Setting}
}

// layout checks what this package relies on, which a loaded scenario always has.
func (c Config) layout() (message.Layout, error) {
	w := c.Workload
	for _, count := range []scenario.Count{w.Devices, w.Gateways, w.Topics, w.Applications, w.Consumers} {
		if count < 1 || count >= math.MaxUint32 {
			return message.Layout{}, errors.New("workload.devices, gateways, topics, applications and consumers must each be from 1 to 4 billion")
		}
	}
	if c.Shard < 0 || c.Shard >= c.shards() {
		return message.Layout{}, fmt.Errorf("there is no shard %d among %d", c.Shard, c.Shards)
	}
	if len(w.Payload) == 0 {
		return message.Layout{}, errors.New("workload.payload has no size")
	}
	for _, part := range w.Payload {
		if part.Size < message.HeaderSize || part.Size > math.MaxInt32 {
			return message.Layout{}, fmt.Errorf("workload.payload is %d B: it must be from %d B to under 2 GiB", part.Size, message.HeaderSize)
		}
	}
	return message.NewLayout(int64(w.Devices), int64(w.Gateways), int64(w.Topics)).Skewed(w.Keys, c.Seed), nil
}

func (c Config) shards() int { return max(c.Shards, 1) }

// Share is how many of count things this shard has.
func (c Config) Share(count scenario.Count) uint64 { return uint64(len(c.owned(int(count)))) }

// owned lists this shard's part of count things.
func (c Config) owned(count int) []int {
	var owned []int
	for i := c.Shard; i < count; i += c.shards() {
		owned = append(owned, i)
	}
	return owned
}

// wireConfig carries the payload file as bytes: as a JSON string, one that is not UTF-8 would be changed.
type wireConfig struct {
	plainConfig
	PayloadFile []byte `json:",omitempty"`
}

type plainConfig Config

// MarshalJSON keeps a binary payload file intact.
func (c Config) MarshalJSON() ([]byte, error) {
	wire := wireConfig{plainConfig: plainConfig(c)}
	if file := c.Workload.PayloadFile; file != nil {
		wire.PayloadFile, wire.Workload.PayloadFile = []byte(file.Content), nil
	}
	return json.Marshal(wire)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (c *Config) UnmarshalJSON(data []byte) error {
	var wire wireConfig
	err := json.Unmarshal(data, &wire)
	if *c = Config(wire.plainConfig); wire.PayloadFile != nil {
		c.Workload.PayloadFile = &scenario.File{Content: string(wire.PayloadFile)}
	}
	return err
}
