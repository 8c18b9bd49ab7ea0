package faults

import (
	"cmp"
	"context"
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

// regardless calls the engine even after the run has been cut short. A replica must not
// be left frozen or cut off, since its evidence is still to be collected.
func regardless(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), engineTimeout)
	defer cancel()
	return call(ctx)
}
