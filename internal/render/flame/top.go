package flame

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

// A Function has the cost of its own code (Self) and with its callees (Total).
type Function struct {
	Name  string `json:"name"`
	Self  int64  `json:"self"`
	Total int64  `json:"total"`
}

// A Table lists a profile's costliest functions.
type Table struct {
	Type      string     `json:"type"`
	Unit      string     `json:"unit"`
	Total     int64      `json:"total"`
	Functions []Function `json:"functions"`
}

// costs holds one profile's sums, by index of name.
type costs struct {
	Self  []int64 `json:"self"`
	Total []int64 `json:"total"`
	Sum   int64   `json:"sum"`
}

func (s *stackSet) costs(side int) costs {
	c := costs{Self: make([]int64, len(s.names)), Total: make([]int64, len(s.names))}
	lastSeen := make([]int, len(s.names))
	for n := range s.stacks {
		stack := &s.stacks[n]
		value, leaf := stack.values[side], stack.depth()-1
		if leaf > 0 && strings.HasPrefix(s.names[stack.frame(leaf)], ClassPrefix) {
			leaf--
		}
		c.Sum += value
		c.Self[stack.frame(leaf)] += value
		for i := range stack.depth() {
			if name := stack.frame(i); lastSeen[name] != n+1 { // recursion counts once
				lastSeen[name] = n + 1
				c.Total[name] += value
			}
		}
	}
	return c
}

// Top lists up to limit functions by falling self cost, in the profile's default sample type.
func Top(p *profile.Profile, limit int) (Table, error) {
	set, err := newStackSet("", p)
	if err != nil {
		return Table{}, err
	}
	c := set.costs(0)
	table := Table{set.valueType.Type, set.valueType.Unit, c.Sum, []Function{}}
	for i, name := range set.names {
		if c.Self[i] > 0 {
			table.Functions = append(table.Functions, Function{name, c.Self[i], c.Total[i]})
		}
	}
	slices.SortStableFunc(table.Functions, func(a, b Function) int { return cmp.Compare(b.Self, a.Self) })
	table.Functions = table.Functions[:min(len(table.Functions), limit)]
	return table, nil
}

// A Side is one profile of a comparison. Its values are multiplied by Scale:
// 1/messages gives cost per message. A Scale of 0 means 1.
type Side struct {
	Profile *profile.Profile
	Scale   float64
}

func (s Side) scale() float64 {
	if s.Scale > 0 && !math.IsInf(s.Scale, 0) {
		return s.Scale
	}
	return 1
}

// A Move is a function's scaled cost in both profiles.
type Move struct {
	Name           string  `json:"name"`
	BaseSelf       float64 `json:"baseSelf"`
	CandidateSelf  float64 `json:"candidateSelf"`
	BaseTotal      float64 `json:"baseTotal"`
	CandidateTotal float64 `json:"candidateTotal"`
}

// SelfChange is positive when the function's own code costs more in the candidate.
func (m Move) SelfChange() float64 { return m.CandidateSelf - m.BaseSelf }

// TotalChange is SelfChange with callees.
func (m Move) TotalChange() float64 { return m.CandidateTotal - m.BaseTotal }

// Moves lists the functions whose cost changed most, either way.
type Moves struct {
	Type           string  `json:"type"`
	Unit           string  `json:"unit"`
	BaseTotal      float64 `json:"baseTotal"`
	CandidateTotal float64 `json:"candidateTotal"`
	BySelf         []Move  `json:"bySelf"`
	ByTotal        []Move  `json:"byTotal"`
}

// Movers ranks up to limit functions by the change in self and in total cost.
func Movers(base, candidate Side, limit int) (Moves, error) {
	set, err := newStackSet("", candidate.Profile, base.Profile)
	if err != nil {
		return Moves{}, err
	}
	after, before := set.costs(0), set.costs(1)
	b, c := base.scale(), candidate.scale()
	var all []Move
	for i, name := range set.names {
		if !strings.HasPrefix(name, ClassPrefix) {
			all = append(all, Move{name, float64(before.Self[i]) * b, float64(after.Self[i]) * c, float64(before.Total[i]) * b, float64(after.Total[i]) * c})
		}
	}
	moves := Moves{Type: set.valueType.Type, Unit: set.valueType.Unit, BaseTotal: float64(before.Sum) * b, CandidateTotal: float64(after.Sum) * c}
	rounding := 1e-12 * (moves.BaseTotal + moves.CandidateTotal)
	rank := func(change func(Move) float64) []Move {
		ranked := slices.DeleteFunc(append([]Move{}, all...), func(m Move) bool { return math.Abs(change(m)) <= rounding })
		slices.SortStableFunc(ranked, func(x, y Move) int { return cmp.Compare(math.Abs(change(y)), math.Abs(change(x))) })
		return ranked[:min(len(ranked), limit)]
	}
	moves.BySelf, moves.ByTotal = rank(Move.SelfChange), rank(Move.TotalChange)
	return moves, nil
}
