package faults

import (
	"context"

	"github.com/perfrun/perfrun/internal/scenario"
)

type join struct {
	Count scenario.Count `json:"join" min:"1" doc:"This many applications start consuming only now"`
}

func (j *join) Occupies() scenario.Occupation { return scenario.Occupation{Joiners: j.Count} }

func (j *join) Validate(c Check) {
	path, w := c.Path+".join", c.Scenario.Workload
	var joiners scenario.Count
	for _, f := range c.Scenario.Faults[:c.Index+1] {
		if f.Action != nil {
			joiners += f.Action.Occupies().Joiners
		}
	}
	if joiners > w.Applications {
		c.Conflict([]string{path, "workload.applications"}, "%d applications join late, but there are only %d", joiners, w.Applications)
	}
	if w.Backlog > 0 {
		c.Conflict([]string{path, "workload.backlog"}, "join and backlog both hold applications back; keep one")
	}
	if c.Scenario.Faults[c.Index].Every > 0 {
		c.Refuse(c.Path+".every", "an application joins once and stays; remove every")
	}
}

func (j *join) Apply(ctx context.Context, t Target) error { return t.Consumers.Join(ctx, t.Joiners) }

// Undo leaves the applications connected.
func (j *join) Undo(context.Context, Target) error { return nil }
