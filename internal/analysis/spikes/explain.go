package spikes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
)

// The shares of a spike's excess that count.
const (
	mustExplain = 0.6  // all causes together
	mustLead    = 0.35 // the one that is named
	worthAWord  = 0.25
	// Of causes that explain nearly as much as the best, the deepest is named.
	nearly = 0.75
)

// deepestFirst orders causes that can show as one another: a paused broker seems to collect garbage for long,
// a collection keeps threads waiting for locks, and a generator without a core is late.
var deepestFirst = []result.Cause{
	result.CauseFault, result.CauseProcessing, result.CauseUnknown, result.CauseGC, result.CauseSafepoint, result.CauseDisk, result.CauseThrottling,
	result.CauseJIT, result.CauseLock, result.CauseCPU, result.CauseGenerator,
}

// account is what one cause in one replica explains of a spike.
type account struct {
	cause    result.Cause
	replica  *replica // nil if no one replica is to blame
	explains time.Duration
	spans    []span // when, if that is known
	evidence string
}

func (s *suspects) explain(spike spike, side string) (cause result.Cause, component, evidence string) {
	accounts := slices.Concat(s.faults(spike), s.processing(spike), s.shortages(spike))
	for _, r := range s.replicas {
		accounts = append(accounts, s.waits(r, spike)...)
	}
	share := func(d time.Duration) float64 { return float64(d) / float64(spike.excess()) }
	accounts = slices.DeleteFunc(accounts, func(a account) bool { return share(a.explains) < worthAWord/2 || !a.reaches(side) })
	leaveTheRest(accounts, spike)
	slices.SortStableFunc(accounts, func(a, b account) int { return cmp.Compare(b.explains, a.explains) })
	if len(accounts) == 0 || share(accounts[0].explains) < mustLead || share(together(accounts)) < mustExplain {
		return result.CauseUnknown, "", s.unexplained(spike, side, accounts)
	}
	lead := 0
	for i, a := range accounts {
		if min(share(a.explains), 1) >= max(nearly*min(share(accounts[0].explains), 1), mustLead) && a.depth() < accounts[lead].depth() {
			lead = i
		}
	}
	named := s.blame(accounts[lead], spike)
	for i, a := range accounts {
		// A late generator or a stopped replica is mostly the named cause, seen again.
		if i != lead && share(a.explains) >= worthAWord && a.cause != result.CauseGenerator && a.cause != result.CauseUnknown {
			named.evidence += "; also, " + a.evidence
			break
		}
	}
	if named.replica != nil {
		component = named.replica.Name
	}
	return named.cause, component, named.evidence
}

// leaveTheRest bounds waiting for a core by what the timed waits leave over. While a message stands behind a lock, it is in no run queue.
func leaveTheRest(accounts []account, spike spike) {
	var timed []span
	for _, a := range accounts {
		if a.cause != result.CauseGenerator {
			timed = append(timed, a.spans...)
		}
	}
	for i, a := range accounts {
		if a.cause == result.CauseCPU {
			accounts[i].explains = min(a.explains, spike.slowest.length()-union(timed))
		}
	}
}

func (a account) depth() int { return slices.Index(deepestFirst, a.cause) }

// reaches says whether the account's replica can cause a delay on that side. Consumers hold up no acknowledgement, and gateways no delivery alone.
func (a account) reaches(side string) bool {
	role := a.replica.Component.Component
	if a.cause == result.CauseProcessing { // the message would have queued however it came
		return true
	}
	return (a.cause != result.CauseFault || a.replica.carries()) &&
		(role != scenario.Applications || side != result.SidePublish) && (role != scenario.Gateways || side != result.SideDelivery)
}

// together counts no time twice. Waiting for a core has no exact time, so it adds only to other replicas' waits.
func together(accounts []account) time.Duration {
	var spans []span
	var short time.Duration
	for _, a := range accounts {
		spans = append(spans, a.spans...)
		if a.spans == nil && !slices.ContainsFunc(accounts, func(b account) bool { return b.spans != nil && b.replica == a.replica }) {
			short = max(short, a.explains)
		}
	}
	return max(union(spans)+short, accounts[0].explains)
}

func union(spans []span) (total time.Duration) {
	var covered int64
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b span) int { return cmp.Compare(a.from, b.from) }) {
		total += span{max(s.from, covered), s.to}.length()
		covered = max(covered, s.to)
	}
	return total
}

// blame puts whatever happened inside an agent down to the generator, unless the whole machine was the trouble.
func (s *suspects) blame(a account, spike spike) account {
	if a.cause == result.CauseProcessing {
		a.replica = nil // the scenario asked for it
	}
	if a.replica == nil || !a.replica.isAgent() || a.cause == result.CauseFault || a.cause == result.CauseCPU {
		return a
	}
	var launcher []span
	for _, stall := range s.launcher {
		launcher = append(launcher, stall.within(spike.slowest))
	}
	if a.cause == result.CauseGenerator && float64(union(launcher)) >= nearly*float64(spike.excess()) {
		return account{cause: result.CauseCPU, evidence: a.evidence + ", and the launcher stood still with it, so the whole machine had no CPU"}
	}
	a.cause = result.CauseGenerator
	return a
}

// unexplained says what is known all the same, and how to learn more.
func (s *suspects) unexplained(spike spike, side string, accounts []account) string {
	parts := []string{"nothing recorded on the messages' path covers it"}
	if len(accounts) > 0 && float64(accounts[0].explains) >= worthAWord*float64(spike.excess()) {
		parts[0] = "only a part is explained: " + accounts[0].evidence
	}
	for _, a := range s.faults(spike) {
		if !a.reaches(side) {
			parts = append(parts, a.evidence+", but does not lie on this path")
			break
		}
	}
	var unprofiled []string
	for _, r := range s.replicas {
		if pool, cpu := r.busiest(spike); cpu >= spike.excess()*3/4 {
			parts = append(parts, fmt.Sprintf("%q in %s was on a core for %s, which its CPU flame graph for this time would show", pool, r.Name, format(cpu)))
		}
		if name := r.Component.Component; r.Profiling == nil && !r.isAgent() && r.carries() && !slices.Contains(unprofiled, name) {
			unprofiled = append(unprofiled, name)
		}
	}
	if len(unprofiled) > 0 && len(unprofiled) <= 3 {
		parts = append(parts, "GC and locks are seen only with profiling, which is off in "+strings.Join(unprofiled, " and "))
	}
	return strings.Join(parts, "; ")
}

func format(d time.Duration) string { return metric.Seconds.Format(d.Seconds()) }
