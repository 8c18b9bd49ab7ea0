package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/render/termtext"
)

// changeSentence sums up the differences.
func (c *Comparison) changeSentence() string {
	var text string
	switch {
	case c.Identical:
		text = "The sides are identical, so any change in the figures comes from the machine or from chance."
		if len(c.Differences) > 0 {
			text += " What differs below made no difference to what ran."
		}
		if slices.ContainsFunc(c.components(), (*component).buildsAlike) {
			text += " Builds of one commit are taken to be the same."
		}
	case len(c.Changed) == 1:
		text = "The component " + c.Changed[0] + " changed."
	case len(c.Changed) > 1:
		text = "These components changed: " + firstFew(c.Changed, ", ") + "."
	case len(c.Differences) == 0:
		text = "No difference was found in what the runs record."
	default:
		text = "No component under test is known to have changed."
	}
	if len(c.NotCompared) > 0 {
		text += " Not compared: " + firstFew(c.NotCompared, "; ") + "."
	}
	return text
}

func firstFew(items []string, separator string) string {
	const most = 4
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprint("and ", len(items)-most, " more"))
	}
	return strings.Join(items, separator)
}

// differenceTable has the commits first, and then what was forced.
func (c *Comparison) differenceTable() page.Table {
	table := page.Table{Columns: []string{"Differs", "Base", "Candidate", "Note"}}
	for _, first := range []bool{true, false} {
		for _, d := range c.Differences {
			if (d.Refused || d.Setting == commitSetting) != first {
				continue
			}
			var note page.Cell
			if d.Refused {
				note = page.Word("forced").In(page.Bad)
			}
			base, candidate := d.Base, d.Candidate
			if len(base) == 1 && len(candidate) == 1 && d.Setting != commitSetting {
				before, after := withoutCommonEnds(base[0], candidate[0])
				if strings.HasSuffix(d.Setting, "."+jvmFlags) {
					before, after = withoutSharedFlags(base[0], candidate[0])
				}
				base, candidate = []string{before}, []string{after}
			}
			table.Add(page.Word(d.Setting), page.Word(listValues(base)), page.Word(listValues(candidate)), note)
		}
	}
	return table.Compact()
}

// withoutSharedFlags leaves the flags that only one side has or, if their order is all that differs, where it does.
func withoutSharedFlags(a, b string) (string, string) {
	only := func(own, other string) string {
		shared := strings.Fields(other)
		return strings.Join(slices.DeleteFunc(strings.Fields(own), func(flag string) bool { return slices.Contains(shared, flag) }), " ")
	}
	if before, after := only(a, b), only(b, a); before+after != "" {
		return cmp.Or(before, notSet), cmp.Or(after, notSet)
	}
	return withoutCommonEnds(a, b)
}

// withoutCommonEnds cuts two long values down to where they differ, with a little of what is around that.
func withoutCommonEnds(a, b string) (string, string) {
	const long, context = 60, 24
	x, y := []rune(a), []rune(b)
	if max(len(x), len(y)) <= long {
		return a, b
	}
	var start, end int
	for start < min(len(x), len(y)) && x[start] == y[start] {
		start++
	}
	for end < min(len(x), len(y))-start && x[len(x)-1-end] == y[len(y)-1-end] {
		end++
	}
	cut := func(text []rune) string {
		from, to := start, len(text)-end
		for from > 0 && start-from < context && (from == start || text[from-1] != ' ') {
			from--
		}
		for limit := to + context; to < min(len(text), limit) && text[to] != ' '; {
			to++
		}
		return strings.Repeat("…", min(from, 1)) + string(text[from:to]) + strings.Repeat("…", min(len(text)-to, 1))
	}
	return cut(x), cut(y)
}

// benchmarkNote is a line that the benchmark format's readers pass over.
func (c *Comparison) benchmarkNote() string { return "# " + termtext.Line(c.changeSentence()) + "\n" }
