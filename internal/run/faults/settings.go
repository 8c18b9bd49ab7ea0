package faults

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/perfrun/perfrun/internal/scenario"
)

const engineTimeout = time.Minute

// lasting is the setting of a fault that is undone after a time.
type lasting struct {
	For scenario.Duration `json:"for,omitempty" doc:"how long"`
}

func (l lasting) Validate(c Check) {
	if l.For == 0 {
		c.Refuse(c.Path+".for", "%s needs to know how long, such as for: 5s", c.Scenario.Faults[c.Index].Name)
	}
}

// restarting is the setting of a fault that ends something, and may start it again.
type restarting struct {
	RestartAfter *scenario.Duration `json:"restartAfter,omitempty" doc:"start again after this long; a component without it stays down"`
}

func (r restarting) downtime() scenario.Duration {
	return *cmp.Or(r.RestartAfter, new(scenario.Duration))
}

// asking is the setting of a fault that asks a replica to do something, and is over when it has.
type asking struct {
	Timeout scenario.Duration `json:"timeout,omitempty" default:"1m" min:"1ms" max:"1h" doc:"how long it may take"`
}

func (a asking) ask(ctx context.Context, do func(context.Context) (string, error)) (string, error) {
	limited, cancel := context.WithTimeout(ctx, a.Timeout.Std())
	defer cancel()
	answer, err := do(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("it had not finished after %v; if it needs longer, raise the fault's timeout", a.Timeout)
	}
	return answer, err
}

// Undo has nothing to do.
func (asking) Undo(context.Context, Target) error { return nil }

// regardless calls the engine even after the run has been cut short. A replica must not
// be left frozen or cut off, since its evidence is still to be collected.
func regardless(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), engineTimeout)
	defer cancel()
	return call(ctx)
}
