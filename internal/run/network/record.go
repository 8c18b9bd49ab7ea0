package network

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/agent/impair"
	"github.com/perfrun/perfrun/internal/result"
)

// closeTimeout is how long the helpers have to give their counts and lift their rules.
const closeTimeout = 15 * time.Second

// record is what one rule has done so far.
type record struct {
	rule        Rule
	turns       int
	connections int64
	before      *float64
	pings       pings
}

// Close lifts all rules, and says what each one did that was ever in force. After an error, the packets are not counted.
func (c *Control) Close(ctx context.Context) (rules []result.NetworkRule, err error) {
	c.changing.Lock()
	defer c.changing.Unlock()
	defer c.end()
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	for _, t := range c.inForce {
		t.stopPings()
	}
	var counts map[string]map[int]impair.Counts
	for _, fault := range slices.Sorted(maps.Keys(c.records)) {
		if r := c.records[fault]; r.turns > 0 {
			if rules == nil {
				counts, err = callEach(ctx, c, slices.Collect(maps.Keys(c.helpers)), impair.Count, func(string) impair.None { return impair.None{} })
			}
			rules = append(rules, r.describe(c.mechanism, counts))
		}
	}
	for _, h := range c.helpers {
		h.closing.Store(true)
		_ = h.input.Close()
	}
	for _, h := range c.helpers {
		select {
		case <-h.ended:
		case <-ctx.Done():
		}
	}
	return rules, err
}

func (r *record) describe(shaper impair.Mechanism, counts map[string]map[int]impair.Counts) result.NetworkRule {
	rule := r.rule
	described := result.NetworkRule{
		Fault: rule.Fault, Action: rule.Action, Target: rule.Target, Throughout: rule.Throughout, Turns: r.turns,
		RoundTrip: result.RoundTrip{Before: r.before, Median: median(r.pings.trips), Pings: r.pings.sent, Answered: len(r.pings.trips)},
	}
	if rule.Shape != (impair.Shape{}) {
		described.Mechanisms = append(described.Mechanisms, string(shaper))
	}
	if rule.Reset || rule.HalfOpen {
		described.Mechanisms, described.Connections = append(described.Mechanisms, "abort"), &r.connections
	}
	if rule.Loss > 0 || rule.Partition || rule.Refuse {
		described.Mechanisms = append(described.Mechanisms, "filter")
	}
	if rule.actsOnPackets() && counts != nil {
		var sum impair.Counts
		for _, each := range counts {
			sum.Add(each[rule.Fault])
		}
		delayed := max(sum.Delayed-sum.Overflow, 0)
		if sum.Late = min(sum.Late, delayed); sum.Late == 0 { // the queue cannot tell the pings from the traffic
			sum.MostLate = 0
		}
		described.Packets = &result.Packets{
			Matched: sum.Matched, Delayed: delayed, Dropped: sum.Dropped,
			Overflow: sum.Overflow, Late: sum.Late, MostLate: sum.MostLate.Seconds(), Merged: sum.Merged,
		}
	}
	return described
}
