package compare

import (
	"fmt"
	"slices"

	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/render/termtext"
)

// A comment on a pull request holds 65,536 characters, so Markdown cuts long lists. The page and JSON do not.
const (
	briefRows    = 10
	briefOthers  = 120
	shownChanges = 6
)

// comment is the comparison for a pull request: what decides is open, and the rest is folded.
func (c *Comparison) comment() page.Page {
	body := c.verdictSection()
	differences := c.differenceTable()
	shown := min(len(differences.Rows), shownChanges)
	more := page.Table{Columns: differences.Columns, Rows: differences.Rows[shown:]}
	differences.Rows = differences.Rows[:shown]
	body.Add(page.Note{Title: "What changed", Text: c.changeSentence()}, differences)
	body.Add(page.Fold{Summary: termtext.Count(len(more.Rows), "more difference"), Blocks: more.Cut(2 * briefRows)})
	strays := warningNotes(c.Warnings, true)
	body.Add(strays[:min(len(strays), briefRows)]...)
	body.Add(metricTable(c.ordered(true), "Gated metric"), c.limitTable())

	warnings, doubts := warningNotes(c.Warnings, false), c.doubtTable()
	body.Add(page.Fold{Summary: termtext.Count(len(warnings)+len(doubts.Rows), "doubt"), Blocks: slices.Concat(warnings, doubts.Cut(briefRows))})
	for _, section := range []page.Section{c.profileSection(false), c.nettySection(false)} {
		body.Add(page.Fold{Summary: section.Title, Blocks: section.Blocks})
	}
	others := c.ordered(false)
	summary := termtext.Count(len(others), "other metric")
	if n := len(moved(others)); n > 0 {
		summary += fmt.Sprintf(", of which %d moved", n)
	}
	others = slices.Concat(moved(others), slices.DeleteFunc(slices.Clone(others), func(m *Metric) bool { return m.Verdict == Regressed || m.Verdict == Improved }))
	body.Add(page.Fold{Summary: summary, Blocks: metricTable(others, "Metric").Cut(briefOthers)})
	body.Add(page.Fold{Summary: "Runs", Blocks: append([]page.Block{c.sideTable()}, c.excludedTable().Cut(briefRows)...)})
	return c.page(body)
}
