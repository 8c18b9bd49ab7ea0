package spikes

import (
	"slices"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/scenario"
)

// processing gives an account of the time that the slowest message's consumer spent on earlier messages, as the scenario asked.
func (s *suspects) processing(spike spike) []account {
	i := slices.IndexFunc(s.replicas, func(r *replica) bool { return r.Component.Component == scenario.Applications })
	if spike.queued <= 0 || i < 0 {
		return nil
	}
	return []account{{
		cause: result.CauseProcessing, replica: s.replicas[i], explains: spike.queued, spans: []span{{spike.slowest.to - int64(spike.queued), spike.slowest.to}},
		evidence: "its consumer was processing earlier messages for " + format(spike.queued) + " of the wait",
	}}
}
