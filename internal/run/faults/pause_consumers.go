package faults

import (
	"context"

	"github.com/perfrun/perfrun/internal/scenario"
)

type pauseConsumers struct {
	Fraction float64 `json:"pauseConsumers" max:"1" doc:"Stop this fraction of every application's consumers without closing them, above 0 and up to 1"`
	lasting
}

func (p *pauseConsumers) Occupies() scenario.Occupation { return scenario.Occupation{For: p.For} }

func (p *pauseConsumers) Validate(c Check) {
	path := c.Path + ".pauseConsumers"
	p.lasting.Validate(c)
	if p.Fraction == 0 {
		c.Refuse(path, "is a fraction above 0 and up to 1")
	}
	if len(c.Scenario.Components[scenario.Applications].Client) > 0 {
		c.Conflict([]string{path, "components.applications.client"}, "an outside client goes on receiving whatever perfrun does; use pause: applications, or the built-in client")
	}
}

func (p *pauseConsumers) Apply(ctx context.Context, t Target) error {
	return t.Consumers.PauseConsumers(ctx, t.Fault, p.Fraction)
}

func (p *pauseConsumers) Undo(ctx context.Context, t Target) error {
	return t.Consumers.ResumeConsumers(ctx, t.Fault)
}
