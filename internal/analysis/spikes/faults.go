package spikes

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/result"
)

// faultSlack is how long an engine may take to apply or undo a fault.
const faultSlack = 250 * time.Millisecond

// faults gives an account for each planned fault whose start, end or recovery the spike met.
// One in the calm middle of a long fault has another cause.
func (s *suspects) faults(spike spike) (accounts []account) {
	for _, f := range s.Faults {
		hit := func(r *replica) bool {
			return r.Name == f.Target || r.Component.Component == f.Target || slices.Contains(f.Replicas, r.Name)
		}
		i := max(slices.IndexFunc(s.replicas, func(r *replica) bool { return hit(r) && r.carries() }), slices.IndexFunc(s.replicas, hit))
		if f.At.IsZero() || f.Error != "" || i < 0 {
			continue
		}
		began, ended := f.At.UnixNano(), cmp.Or(f.Ended, f.At).UnixNano()
		effect := span{began, spike.to}
		if f.Recovery != nil {
			effect.to = max(ended, began+int64(*f.Recovery*float64(time.Second)))
		}
		if f.Action == "join" {
			effect.from = spike.from // the backlog has waited since before
		}
		near := spike.widened(faultSlack + s.Spacing)
		if !near.holds(began) && !near.holds(ended) && (f.Recovery == nil || !(span{ended, effect.to}).holds(spike.from)) {
			continue
		}
		met := effect.within(spike.slowest)
		what := fmt.Sprintf("the planned fault %s %s", f.Action, f.Target)
		if f.Unplanned {
			what = fmt.Sprintf("the restart of %s, which had died,", f.Target)
		}
		evidence := fmt.Sprintf("%s began %s %s", what, format(time.Duration(began-spike.from).Abs()), beforeOrInto(began < spike.from))
		if ended > began {
			evidence += " and lasted " + format(time.Duration(ended-began))
		}
		accounts = append(accounts, account{cause: result.CauseFault, replica: s.replicas[i], explains: met.length(), spans: []span{met}, evidence: evidence})
	}
	return accounts
}

func beforeOrInto(before bool) string {
	if before {
		return "before the spike"
	}
	return "into the spike"
}
