package verdict

import (
	"maps"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/result/measure"
)

// busy has a broker of two replicas, which each did the same for 10 messages.
func busy(change func(second *measure.Reading)) *Measurement {
	before := measure.Reading{Activity: measure.Activity{IO: &measure.IO{Calls: 5, Bytes: 50}, Switches: map[int]int64{1: 10, 2: 99}}}
	after := measure.Reading{CPU: time.Second, Activity: measure.Activity{IO: &measure.IO{Calls: 25, Bytes: 550}, Switches: map[int]int64{1: 15, 3: 10}, Compiling: 50 * time.Millisecond}}
	second := after
	change(&second)
	return &Measurement{
		Sends: measure.SendReport{Acknowledged: 10}, Replicas: map[string][]string{"broker": {"a", "b"}},
		Before: Edge{Readings: map[string]measure.Reading{"a": before, "b": before}}, After: Edge{Readings: map[string]measure.Reading{"a": after, "b": second}},
	}
}

func TestKernelCountsCoverEveryReplicaOrAreAbsent(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*measure.Reading)
		want   map[string]float64
	}{
		"all known":      {func(*measure.Reading) {}, map[string]float64{"syscalls.perMessage.broker": 4, "io.perMessage.broker": 100, "contextSwitches.perMessage.broker": 3}},
		"another user's": {func(r *measure.Reading) { r.IO = nil }, map[string]float64{"contextSwitches.perMessage.broker": 3}},
		"a process left": {func(r *measure.Reading) { r.IO = &measure.IO{Calls: 1} }, map[string]float64{"contextSwitches.perMessage.broker": 3}},
		"restarted":      {func(r *measure.Reading) { r.Starts++ }, nil},
	} {
		got := map[string]float64{}
		if busy(c.change).addActivity(got); !maps.Equal(got, c.want) {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestOnlyABusyJITIsDoubted(t *testing.T) {
	if doubts := busy(func(*measure.Reading) {}).Compiling(); len(doubts) > 0 {
		t.Errorf("at 5%%: %v", doubts)
	}
	if doubts := busy(func(r *measure.Reading) { r.Compiling = 950 * time.Millisecond }).Compiling(); len(doubts) != 1 || doubts[0].Value != 0.5 || doubts[0].Component != "broker" {
		t.Errorf("at 50%%: %v", doubts)
	}
}
