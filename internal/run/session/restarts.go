package session

import (
	"context"
	"slices"

	"github.com/perfrun/perfrun/internal/agent/load"
	"github.com/perfrun/perfrun/internal/result/measure"
)

// drainAcrossRestarts does not count the time in which a replica starts again against
// the drain's timeout, which would call lost what is only waiting for it.
func (t *traffic) drainAcrossRestarts(ctx context.Context, drain load.Drain) ([]measure.DrainReport, error) {
	for before := t.cluster.AwaitRestarts(ctx); ; {
		reports, err := t.fleet.Drain(ctx, drain)
		after := t.cluster.AwaitRestarts(ctx)
		if err != nil || after == before || drain.Reset {
			return reports, err
		}
		before = after
	}
}

// withRestarts gives both in order of time, since the recovery from each is judged alike.
func withRestarts(planned, restarts []measure.Fault) []measure.Fault {
	all := slices.Concat(planned, restarts)
	slices.SortStableFunc(all, func(a, b measure.Fault) int { return a.At.Compare(b.At) })
	return all
}
