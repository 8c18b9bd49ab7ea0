package verdict

import (
	"fmt"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

// strayShare is the share of a rule's packets that may be late or merged before that is a doubt.
const strayShare = 0.01

// Network judges what the faults on links really did. A run that was cut short, and so is not
// complete, may not have come to use a link.
func Network(rules []result.NetworkRule, complete bool) (problems []result.Problem, doubts []result.Warning) {
	for _, r := range rules {
		name := fmt.Sprintf("the fault %s %s", r.Action, r.Target)
		problem := func(kind result.Kind, format string, args ...any) {
			problems = append(problems, result.Problem{Kind: kind, Message: fmt.Sprintf(format, args...)})
		}
		doubt := func(kind result.Kind, count, of int64, format string, args ...any) {
			if float64(count) > strayShare*float64(of) {
				doubts = append(doubts, result.Warning{Kind: kind, Doubt: true, Value: float64(count) / float64(max(of, count)), Message: fmt.Sprintf(format, args...)})
			}
		}
		p := r.Packets
		switch {
		case !complete:
		case r.Connections != nil:
			if *r.Connections == 0 && (p == nil || p.Dropped == 0) {
				problem(result.KindFault, "%s found no connection, so it tested nothing; name two ends that are connected at that time", name)
			}
		case p != nil && p.Matched == 0:
			problem(result.KindFault, "%s matched no packet, so it tested nothing; name two ends that talk to each other while it holds", name)
		}
		if p == nil {
			continue
		}
		if p.Overflow > 0 {
			problem(result.KindOwnLimit, "%s dropped %s packets that it should have delayed, as its queue overflowed; lower the rate or the delay, or give the host more CPU", name, metric.Integer(p.Overflow))
		}
		doubt(result.KindNetworkLate, p.Late, p.Delayed, "the network helper fell behind: %s held %s of %s packets more than 1 ms too long, and one by %s; give the host more CPU, or use a kernel with netem",
			name, metric.Integer(p.Late), metric.Integer(p.Delayed), metric.Seconds.Format(p.MostLate))
		doubt(result.KindNetworkMerged, p.Merged, p.Matched, "%s met %s of %s packets after a network card had merged them, so its losses came in bursts; turn GRO off on the nodes",
			name, metric.Integer(p.Merged), metric.Integer(p.Matched))
	}
	return problems, doubts
}
