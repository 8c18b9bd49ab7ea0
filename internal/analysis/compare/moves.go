package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/perfrun/perfrun/internal/analysis/stats"
	"github.com/perfrun/perfrun/internal/render/flame"
)

const (
	movedMethods = 15
	// fewestSamples is what a function needs, on both sides together, for its test to mean anything.
	fewestSamples = 8
)

// Move is a function's cost a message on both sides.
type Move struct {
	Name           string  `json:"name"`
	BaseSelf       float64 `json:"baseSelf"`
	CandidateSelf  float64 `json:"candidateSelf"`
	BaseTotal      float64 `json:"baseTotal"`
	CandidateTotal float64 `json:"candidateTotal"`
	// Significant says that the cost by which its list is ranked moved beyond its noise.
	Significant bool `json:"significant"`

	change, score float64 // of that cost; the score is in standard errors
}

// SelfChange is positive when the function's own code costs more in the candidate.
func (m Move) SelfChange() float64 { return m.CandidateSelf - m.BaseSelf }

// pooled is one view of one component over a side's runs.
type pooled struct {
	flame.Side
	runs []flame.Costs
	sum  float64
}

// total is the cost of a message.
func (p pooled) total() float64 { return p.sum * p.Scale }

// cost gives a function's unscaled cost over all runs, and the variance of its scaled cost that the runs' scatter implies.
func (p pooled) cost(name string, of func(flame.FunctionCost) flame.Cost) (all flame.Cost, variance float64) {
	var scaled []float64
	for _, run := range p.runs {
		cost := of(run.Functions[name])
		all.Value, all.Squares = all.Value+cost.Value, all.Squares+cost.Squares
		scaled = append(scaled, cost.Value/max(run.Sum, 1)*p.total())
	}
	_, variance = stats.MeanVariance(scaled)
	return all, variance / float64(len(scaled))
}

func selfCost(f flame.FunctionCost) flame.Cost  { return f.Self }
func totalCost(f flame.FunctionCost) flame.Cost { return f.Total }

// rank tests each function's change, and lists first those beyond their noise, by size, and then those nearest to it.
// scaleError is the standard error of the whole component's change, which every function shares.
func (p Profile) rank(of func(flame.FunctionCost) flame.Cost, scaleError float64) []Move {
	names := map[string]bool{}
	for _, run := range slices.Concat(p.base.runs, p.candidate.runs) {
		for name := range run.Functions {
			names[name] = true
		}
	}
	moves, b, c := []Move{}, p.base.Scale, p.candidate.Scale
	var tested []int
	var ps []float64
	for _, name := range slices.Sorted(maps.Keys(names)) {
		before, beforeScatter := p.base.cost(name, of)
		after, afterScatter := p.candidate.cost(name, of)
		both := before.Value + after.Value
		if both == 0 {
			continue
		}
		// Samples fall at random, and a JIT or a heap can also move a cost from one run to the next. The larger noise counts.
		weight, unchanged := (before.Squares+after.Squares)/both, both/(1/b+1/c)
		shared := before.Value * b * scaleError
		variance := max(weight*unchanged*(b+c), beforeScatter+afterScatter) + shared*shared
		m := Move{Name: name, change: after.Value*c - before.Value*b}
		m.score = math.Abs(m.change) / math.Sqrt(variance)
		if both/weight >= fewestSamples {
			tested, ps = append(tested, len(moves)), append(ps, math.Erfc(m.score/math.Sqrt2))
		}
		moves = append(moves, m)
	}
	for i, adjusted := range stats.Holm(ps) {
		moves[tested[i]].Significant = adjusted <= stats.Alpha
	}
	rounding := 1e-12 * (p.BaseTotal + p.CandidateTotal)
	moves = slices.DeleteFunc(moves, func(m Move) bool { return math.Abs(m.change) <= rounding })
	slices.SortStableFunc(moves, func(x, y Move) int {
		return cmp.Or(cmp.Compare(y.beyondNoise(), x.beyondNoise()), cmp.Compare(y.score, x.score))
	})
	moves = moves[:min(len(moves), movedMethods)]
	for i := range moves {
		m := &moves[i]
		m.BaseSelf, m.BaseTotal = p.base.scaled(m.Name)
		m.CandidateSelf, m.CandidateTotal = p.candidate.scaled(m.Name)
	}
	return moves
}

func (p pooled) scaled(name string) (self, total float64) {
	own, _ := p.cost(name, selfCost)
	all, _ := p.cost(name, totalCost)
	return own.Value * p.Scale, all.Value * p.Scale
}

// beyondNoise is the size of a significant change, and otherwise 0.
func (m Move) beyondNoise() float64 {
	if !m.Significant {
		return 0
	}
	return math.Abs(m.change)
}

// significant is the start of BySelf.
func (p Profile) significant() []Move {
	return slices.DeleteFunc(slices.Clone(p.BySelf), func(m Move) bool { return !m.Significant })
}
