package trend

import (
	"slices"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/analysis/stats"
	"github.com/perfrun/perfrun/internal/render/termtext"
)

// violations are the metrics that fail a trend by appearing, even where a scenario allows them.
var violations = []string{"delivery.lost", "delivery.lostFromStorage", "delivery.duplicates", "delivery.outOfOrder"}

// checkLatest fails what the search for levels cannot see yet: last nights that are too few for a level and need no test.
func (t *Trend) checkLatest(s *Series) {
	for _, m := range s.metrics {
		n := len(m.values)
		if n == 0 || m.positions[n-1] != s.Nights-1 {
			continue
		}
		since := func(nights int) string { return runName(s.nights[m.positions[n-nights]][0]) }
		if slices.Contains(violations, m.name) {
			if nights := m.newlyViolated(); nights > 0 && uint(nights) <= t.options.Recent {
				t.fail(compare.Findingf(compare.KindCorrectness, m.name, "%s: %s was 0, and has been above it since %s", s.Name, m.name, since(nights)))
				continue
			}
		}
		if nights, change := m.overwhelmed(); m.gated() && nights > 0 && uint(nights) <= t.options.Recent {
			t.fail(compare.Findingf(compare.KindRegression, m.name, "%s: %s %s since %s, which is beyond any noise although it is only %s",
				s.Name, m.name, change, since(nights), termtext.Count(nights, "night")))
			t.suggest(bisectCommand(m.name, s.nights[m.positions[n-nights-1]].last(), s.nights[m.positions[n-nights]][0]))
		}
	}
}

// newlyViolated counts the last nights above zero, if those before them had none.
func (m *history) newlyViolated() (nights int) {
	clean := len(m.values)
	for clean > 0 && m.values[clean-1] > 0 {
		clean--
	}
	if clean < shortestLevel || slices.Max(m.values[max(clean-fewestNights, 0):clean]) > 0 {
		return 0
	}
	return len(m.values) - clean
}

// overwhelmed counts the last nights of the current level that are overwhelmingly worse than those just before them.
func (m *history) overwhelmed() (nights int, change compare.Change) {
	level := m.values[m.levels[len(m.levels)-1].from:]
	for nights = min(len(level)-1, fewestNights); nights > 0; nights-- {
		split := len(level) - nights
		before, after := level[max(split-fewestNights, 0):split], level[split:]
		by := stats.Relative(stats.Median(before), stats.Median(after))
		if by < 0 == m.definition.HigherIsBetter && stats.Overwhelming(before, after) {
			return nights, compare.Change(by)
		}
	}
	return 0, 0
}
