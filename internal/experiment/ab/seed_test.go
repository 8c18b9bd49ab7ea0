package ab

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/perfrun/perfrun/internal/exit"
)

func TestBothSidesOfARoundMeetTheSameRandomFaults(t *testing.T) {
	for _, given := range [][]string{nil, {"seed=7"}} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, 2, "set:workload.nats.storage=memory")
			f.Launch.Set = slices.Concat([]string{"faults=[{at: 1s, within: 3s, pause: broker, for: 100ms}]"}, given)
			if printed := f.run(t.Context(), exit.Passed); strings.Contains(printed, "seed") {
				t.Errorf("the seeds count as a difference:\n%s", printed)
			}
			seed := func(side, round string) uint64 { return *f.result(side, round).Seed }
			first, second := seed("base", "1"), seed("base", "2")
			if first != seed("candidate", "1") || second != seed("candidate", "2") || (first == second) != (given != nil) || given != nil && first != 7 {
				t.Errorf("with %q: %d and %d, against %d and %d", given, first, second, seed("candidate", "1"), seed("candidate", "2"))
			}
		})
	}
}
