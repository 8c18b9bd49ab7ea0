package load

import (
	"context"
	"time"
)

const (
	stallPoll = 20 * time.Millisecond
	// Deliveries have stalled when the newest is older than this plus three times what is usual.
	shortestStall = 30 * time.Millisecond
)

// AwaitStall lets the launcher look into a component while deliveries stand still. It gives the time since when
// they have, or 0 if they flow. With 0 it waits for a stall. With an earlier answer it waits a while and looks again.
func (a *Applications) AwaitStall(ctx context.Context, since int64) (int64, error) {
	if since != 0 {
		err := a.clock.Sleep(ctx, max(2*stallPoll, time.Duration(a.clock.Now()-since)/4))
		if !a.overdue(a.NewestDue()) {
			since = 0
		}
		return since, err
	}
	// A silence that began before the call is a pause between stages, or has been reported.
	for before := a.NewestDue(); ; {
		if err := a.clock.Sleep(ctx, stallPoll); err != nil {
			return 0, err
		}
		if due := a.NewestDue(); due != before && a.overdue(due) {
			return due, nil
		}
	}
}

// NewestDue is when the latest message that has arrived was due. Every application gets every message, so one stands for all.
func (a *Applications) NewestDue() int64 {
	if len(a.applications) == 0 {
		return 0
	}
	app := a.applications[0]
	app.checker.Lock()
	defer app.checker.Unlock()
	return app.latestDue
}

func (a *Applications) overdue(due int64) bool {
	age, usual := a.clock.Now()-due, a.usualAge.Load()
	a.usualAge.Add((age - usual) / 64)
	// While a consumer is processing or paused, the wait is one that the scenario asked for.
	return age > int64(shortestStall)+3*usual && (len(a.applications) == 0 || a.applications[0].occupied.Load() == 0)
}
