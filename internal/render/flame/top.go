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
	Self, Total []int64
	Sum         int64
}

// visit calls do for each stack with each function on it, and again, as self, with the one whose own code it is.
func (s *stackSet) visit(do func(s *stack, name int, self bool)) {
	lastSeen := make([]int, len(s.names))
	for n := range s.stacks {
		stack := &s.stacks[n]
		leaf := stack.depth() - 1
		if leaf > 0 && strings.HasPrefix(s.names[stack.frame(leaf)], ClassPrefix) {
			leaf--
		}
		do(stack, stack.frame(leaf), true)
		for i := range stack.depth() {
			if name := stack.frame(i); lastSeen[name] != n+1 { // recursion counts once
				lastSeen[name] = n + 1
				do(stack, name, false)
			}
		}
	}
}

func (s *stackSet) costs() costs {
	c := costs{Self: make([]int64, len(s.names)), Total: make([]int64, len(s.names))}
	s.visit(func(s *stack, name int, self bool) {
		if value := s.values[0]; self {
			c.Self[name], c.Sum = c.Self[name]+value, c.Sum+value
		} else {
			c.Total[name] += value
		}
	})
	return c
}

// Top lists up to limit functions by falling self cost, in the profile's default sample type.
func Top(p *profile.Profile, limit int) (Table, error) {
	set, err := newStackSet("", p)
	if err != nil {
		return Table{}, err
	}
	c := set.costs()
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
