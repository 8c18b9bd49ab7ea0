package verdict

import (
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
)

// What a component may receive, in bytes, and still have seen none of the load.
const (
	// chatter is a replica's address look-ups and heartbeats.
	chatter = 2 << 10
	// perMessage is less than any message takes, however it is compressed, and leaves room for heartbeats in a longer run.
	perMessage = 8
	// perOwnRequest covers a scrape or a request for a profile, with its connection.
	perOwnRequest = 1000
	// answerShare is the part of a long answer's size that comes back as acknowledgements of TCP.
	answerShare = 0.05
)

// Idle warns of each service that saw no traffic between two readings, by replica, in which so many messages were acknowledged.
// It is silent where a reading is missing, and where the load was too small to stand out from perfrun's own requests.
func Idle(s *scenario.Scenario, before, after map[string]measure.NetworkUse, messages int64) (warnings []result.Warning) {
	for _, component := range s.Services() {
		var flow measure.Flow
		var requests, allowed int64
		known := true
		for _, replica := range s.Replicas(component) {
			from, to := before[replica], after[replica]
			known = known && from.Starts > 0 && from.Starts == to.Starts
			since := to.Since(from)
			flow.Received, flow.Sent = flow.Received+since.Received, flow.Sent+since.Sent
			requests, allowed = requests+to.OwnRequests-from.OwnRequests, allowed+chatter
		}
		allowed += requests * perOwnRequest
		if !known || float64(messages)*s.Workload.Payload.Mean() < float64(2*allowed) {
			continue
		}
		allowed += messages * perMessage
		if requests > 0 { // what it sent may all be answers to those
			allowed, flow.Sent = allowed+int64(answerShare*float64(flow.Sent)), 0
		}
		if max(flow.Received, flow.Sent) <= allowed {
			warnings = append(warnings, result.Warningf(result.KindIdle, component,
				"%s saw no traffic beyond heartbeats and perfrun's own requests (it received %s while %s messages were sent), so the run says nothing about it: point workload.send and workload.receive at what it reads and writes",
				component, metric.Bytes.Format(float64(flow.Received)), metric.Integer(messages)))
		}
	}
	return warnings
}
