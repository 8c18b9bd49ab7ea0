package faults

import (
	"context"

	"github.com/perfrun/perfrun/internal/scenario"
)

type restartConsumers struct {
	Fraction float64 `json:"restartConsumers" max:"1" doc:"Reconnect this fraction of every application's consumers, above 0 and up to 1"`
	restarting
}

// Occupies has no target, since each restart takes consumers that no other one has.
func (r *restartConsumers) Occupies() scenario.Occupation {
	return scenario.Occupation{For: r.downtime()}
}

func (r *restartConsumers) Validate(c Check) {
	if r.Fraction == 0 {
		c.Refuse(c.Path+".restartConsumers", "is a fraction above 0 and up to 1")
	}
}

func (r *restartConsumers) Apply(ctx context.Context, t Target) error {
	return t.Consumers.StopConsumers(ctx, t.Fault, r.Fraction)
}

func (r *restartConsumers) Undo(ctx context.Context, t Target) error {
	return t.Consumers.StartConsumers(ctx, t.Fault)
}
