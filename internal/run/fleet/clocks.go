package fleet

import (
	"context"
	"math"
	"time"

	"github.com/perfrun/perfrun/internal/agent"
	"github.com/perfrun/perfrun/internal/agent/clock"
)

const pings = 12

// Offset is how far one clock is ahead of another, give or take Uncertainty.
type Offset struct {
	Value, Uncertainty time.Duration
	boot               string
}

// Ping measures an agent's clock against the launcher's. The agent read its
// clock some time between the question and the answer, so each round trip bounds
// the offset from both sides, whatever the delay in either direction.
func Ping(ctx context.Context, a Agent, launcher *clock.Clock) (Offset, error) {
	machine, err := agent.Describe.Call(ctx, a.Client, quickTimeout, agent.None{})
	if err != nil {
		return Offset{}, err
	}
	low, high := int64(math.MinInt64), int64(math.MaxInt64)
	for range pings {
		asked := launcher.Now()
		theirs, err := agent.Time.Call(ctx, a.Client, quickTimeout, agent.None{})
		if err != nil {
			return Offset{}, err
		}
		low, high = max(low, theirs-launcher.Now()), min(high, theirs-asked)
	}
	return Offset{Value: time.Duration(low + (high-low)/2), Uncertainty: time.Duration(high-low).Abs() / 2, boot: machine.Boot}, nil
}

// against restates an offset relative to another that was measured from the same clock.
func (o Offset) against(reference Offset) Offset {
	difference := Offset{Value: o.Value - reference.Value, Uncertainty: o.Uncertainty + reference.Uncertainty}
	// On one kernel there is one clock, and an estimate would only add its own error.
	if o.boot == reference.boot && o.boot != "" && difference.Value.Abs() <= difference.Uncertainty {
		return Offset{}
	}
	return difference
}

// Offsets measures every agent's clock against the reference agent's, in the order of All.
func (f *Fleet) Offsets(ctx context.Context, reference Agent, launcher *clock.Clock) ([]Offset, error) {
	// One at a time, since round trips that queue behind each other widen the bounds.
	var offsets []Offset
	for _, a := range append([]Agent{reference}, f.All()...) {
		offset, err := Ping(ctx, a, launcher)
		if err != nil {
			return nil, Error{a.Name, err}
		}
		offsets = append(offsets, offset)
	}
	for i := 1; i < len(offsets); i++ {
		offsets[i] = offsets[i].against(offsets[0])
	}
	return offsets[1:], nil
}

// Correct moves each agent's clock onto the reference that its offset was measured against.
func (f *Fleet) Correct(ctx context.Context, offsets []Offset) error {
	shifts := map[string]time.Duration{}
	for i, a := range f.All() {
		shifts[a.Name] = -offsets[i].Value
	}
	_, err := each(ctx, f.All(), func(ctx context.Context, a Agent) (agent.None, error) {
		return agent.Shift.Call(ctx, a.Client, quickTimeout, shifts[a.Name])
	})
	return err
}
