package flame

import (
	"strings"

	"github.com/google/pprof/profile"
)

// Cost is a sum of sampled values. Squares is the sum of their squares, which is its variance if samples fall at random.
type Cost struct{ Value, Squares float64 }

// FunctionCost is the cost of a function's own code, and that with its callees.
type FunctionCost struct{ Self, Total Cost }

// Costs is what a profile holds for each function, in its default sample type.
type Costs struct {
	Type, Unit string
	Sum        float64
	Functions  map[string]FunctionCost
}

// CostsOf adds a profile up by function.
func CostsOf(p *profile.Profile) (Costs, error) {
	set, err := newStackSet("", p)
	if err != nil {
		return Costs{}, err
	}
	costs := Costs{Type: set.valueType.Type, Unit: set.valueType.Unit, Functions: map[string]FunctionCost{}}
	functions := make([]FunctionCost, len(set.names))
	set.visit(func(s *stack, name int, self bool) {
		value, cost := float64(s.values[0]), &functions[name].Total
		if self {
			cost, costs.Sum = &functions[name].Self, costs.Sum+value
		}
		cost.Value, cost.Squares = cost.Value+value, cost.Squares+s.squares
	})
	for i, name := range set.names {
		if !strings.HasPrefix(name, ClassPrefix) {
			costs.Functions[name] = functions[i]
		}
	}
	return costs, nil
}

// squares estimates the sum of the squares of the samples that were merged into one. Go and JFR
// count them in the first value, but Go scales that of a heap profile up to all allocations.
func squares(p *profile.Profile, sample *profile.Sample, index int) float64 {
	value, count := float64(sample.Value[index]), 1.0
	if p.SampleType[0].Unit == "count" {
		count = float64(sample.Value[0])
	}
	if p.Period > 0 && p.PeriodType != nil && p.PeriodType.Unit == p.SampleType[index].Unit && p.PeriodType.Unit != "count" {
		if byPeriod := value / float64(p.Period); p.SampleType[0].Unit != "count" || byPeriod < count {
			count = byPeriod
		}
	}
	return value * value / max(count, 1)
}
