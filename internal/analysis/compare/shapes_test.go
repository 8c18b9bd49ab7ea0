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

func TestAFastApplicationsRegressionIsNotHiddenByASlowOne(t *testing.T) {
	unlike := func(i int, r *result.Result) {
		r.Workload.Applications, r.Workload.Processing = 3, scenario.Processing{{Mean: 1000}, {Time: new(scenario.Duration)}}
		for _, name := range []string{"0.latency.p50", "0.latency.p99", "1.latency.p50", "1.latency.p99", "2.latency.p99"} {
			r.Metrics["application."+name] = 1 + 0.001*float64(i)
		}
	}
	base, worse := side("base", 5, unlike), side("worse", 5, unlike, times("application.1.latency.p99", 1.1))
	if c := judged(t, base, worse); c.Verdict != Regressed || c.Metrics["application.2.latency.p99"].Gated {
		t.Errorf("%s with %+v", c.Verdict, c.Failures)
	}
	for _, c := range []*Comparison{judged(t, base, side("same", 5, unlike)), judged(t, base, worse, "--gate", "latency.p99")} {
		if c.Verdict != Unchanged {
			t.Errorf("%s with %+v", c.Verdict, c.Failures)
		}
	}
}
