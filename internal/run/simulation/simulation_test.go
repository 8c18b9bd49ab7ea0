package simulation

import (
	"flag"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/scenario"
)

var (
	cases = flag.Uint64("cases", 1000, "how many runs to simulate")
	first = flag.Uint64("first", 0, "the seed of the first")
)

func TestNoWrongPassAndNoWrongBlame(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // the heap is small, and the runs make much garbage
	var mu sync.Mutex
	ended, certain := map[string]int{}, 0
	const shards = 4
	t.Run("cases", func(t *testing.T) {
		for shard := range uint64(shards) {
			t.Run(fmt.Sprint("shard", shard), func(t *testing.T) {
				t.Parallel()
				for seed := *first + shard; seed < *first+*cases; seed += shards {
					c := draw(seed)
					t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
						synctest.Test(t, func(t *testing.T) {
							r := c.run(t)
							if wrong := c.check(r); wrong != "" {
								t.Errorf("%s\n%+v\n%+v", wrong, c, r.Problems)
							}
							mu.Lock()
							defer mu.Unlock()
							if ended[r.Status]++; len(c.statuses()) == 1 {
								certain++
							}
						})
					})
				}
			})
		}
	})
	t.Logf("%v; the model allowed only one status in %d", ended, certain)
	if *cases >= 100 && len(ended) != 3 {
		t.Errorf("the cases do not have every status: %v", ended)
	}
}

// check says how a result differs from the model.
func (c trial) check(r *result.Result) string {
	if !slices.Contains(c.statuses(), r.Status) {
		return fmt.Sprintf("%s, want one of %v", r.Status, c.statuses())
	}
	if r.Status != result.Passed {
		own := scenario.IsAgent(r.Problems[0].Component)
		if who := ownTroubles[c.own].who; r.Status == result.Failed && own || r.Status == result.Error && own && r.Problems[0].Component != who {
			return "the wrong party is named"
		}
	}
	if r.Status == result.Passed && !c.searches() && (c.own == "gateways freeze" || c.own == "applications freeze") &&
		!slices.ContainsFunc(r.Warnings, func(w result.Warning) bool { return w.Kind == result.KindSilentAgent }) {
		return "passed without a doubt about the frozen agent"
	}
	if r.Delivery.Lost > 0 && !c.loses() {
		return fmt.Sprintf("%d lost, though all were on their way", r.Delivery.Lost)
	}
	if throughput, gap, known := c.figures(); known {
		gotThroughput, hasThroughput := r.Metrics["throughput.delivered"]
		gotGap, hasGap := r.Metrics["delivery.longestGap"]
		if !hasThroughput || !hasGap || math.Abs(gotThroughput-throughput) > 0.25 || math.Abs(gotGap-gap) > 0.11 {
			return fmt.Sprintf("%v/s with a gap of %v s, want %v/s and %v s", gotThroughput, gotGap, throughput, gap)
		}
	}
	return ""
}

func TestABurstHidesNoLostBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := trial{mode: "fixed", delivery: "at-most-once", fault: "join", wrong: "drops most", begins: 23 * time.Millisecond, own: "gateways freeze"}.run(t)
		if seconds, has := r.Metrics["catchUp.time"]; has || r.Status != result.Error {
			t.Errorf("%s, and caught up after %v s", r.Status, seconds)
		}
	})
}

func TestALauncherThatDelaysTheNextStepIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := trial{mode: "steps", delivery: "at-most-once", wrong: "drops some", begins: 23 * time.Millisecond, own: "launcher blinks"}
		if r := c.run(t); c.check(r) != "" || r.Status != result.Error || r.Problems[0].Kind != result.KindOwnLimit {
			t.Errorf("%s: %+v", r.Status, r.Problems)
		}
	})
}
