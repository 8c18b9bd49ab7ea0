package compare

import (
	"maps"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/scenario"
)

func TestEveryShapeOfLoadIsAConditionOfItsOwn(t *testing.T) {
	hold := func(rate scenario.PerSecond) scenario.Shape {
		return scenario.Shape{{Rate: &rate, For: scenario.Duration(time.Second)}}
	}
	conditions := func(w scenario.Workload) map[string]string { return Conditions(&result.Result{Workload: w}) }
	loads := []scenario.Workload{
		{}, {Arrivals: scenario.Poisson}, {Shape: hold(10_000)}, {Shape: hold(10_001)},
		{Keys: &scenario.Keys{Zipf: new(0.0)}}, {Keys: &scenario.Keys{Zipf: new(1.1)}}, {Keys: &scenario.Keys{Hot: 0.01, Share: 0.5}},
		{Processing: scenario.Processing{{Time: new(scenario.Duration(1000))}}}, {Processing: scenario.Processing{{Mean: 1000}}},
		{Processing: scenario.Processing{{Mean: 1000}, {Time: new(scenario.Duration)}}},
	}
	for i, a := range loads {
		for _, b := range loads[:i] {
			if maps.Equal(conditions(a), conditions(b)) {
				t.Errorf("load %d is taken for an earlier one: %v", i, conditions(a))
			}
		}
	}
	if spelt := conditions(scenario.Workload{Arrivals: scenario.Even, Processing: scenario.Processing{{Time: new(scenario.Duration)}}}); !maps.Equal(spelt, conditions(loads[0])) {
		t.Errorf("the defaults, written out, make a difference: %v", spelt)
	}
}
