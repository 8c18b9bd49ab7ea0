package spikes

import (
	"slices"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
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

// heldUp is the longest part of a peak that was surely no wait behind earlier messages.
func heldUp(p measure.Peak) span {
	if p.Queued == 0 && p.Rest.Length() == 0 {
		return span{p.Due, p.Ended}
	}
	return span{p.Rest.From, p.Rest.To}
}

// stall is what built the queue in which the slowest message waited, if that was a stall. That message may have come long after it.
func (s spike) stall() (stall spike, ok bool) {
	length := s.held.length()
	stall = spike{span: s.span, slowest: s.held, usual: min(s.usual, length/leastFactor), stage: s.stage}
	return stall, length >= leastExcess && float64(length) >= mustLead*float64(s.excess()) && s.held.from < s.slowest.to
}
