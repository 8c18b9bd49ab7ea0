package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/render/termtext"
)

// A comment on a pull request holds 65,536 characters, so Markdown cuts long lists. The page and JSON do not.
const (
	briefRows   = 10
	briefOthers = 120
)

// document is the page if whole, and otherwise what fits a pull request.
func (c *Comparison) document(whole bool) page.Page {
	cut := func(table page.Table, rows int) []page.Block {
		if whole {
			return []page.Block{table}
		}
		return table.Cut(rows)
	}
	var verdict page.Section
	for _, failure := range c.Failures {
		verdict.Add(page.Note{Tone: page.Bad, Title: "Fails", Text: failure.Message})
	}
	for _, warning := range c.Warnings {
		verdict.Add(page.Note{Tone: page.Warn, Title: "Warning", Text: warning.Message})
	}
	verdict.Add(metricTable(c.ordered(true), "Gated metric"), c.limitTable())
	verdict.Add(cut(c.doubtTable(), briefRows)...)

	setup := page.Section{Title: "Runs"}
	setup.Add(c.sideTable())
	setup.Add(cut(c.excludedTable(), briefRows)...)
	setup.Add(cut(c.differenceTable(), 2*briefRows)...)

	others := c.ordered(false)
	rest := page.Section{Title: "Other metrics"}
	rest.Add(cut(metricTable(moved(others), "Moved, not gated"), 2*briefRows)...)
	rest.Add(page.Fold{Summary: "All " + termtext.Count(len(others), "other metric"), Blocks: cut(metricTable(others, "Metric"), briefOthers)})

	sections := []page.Section{verdict}
	if whole {
		sections = append(sections, c.dotSection(), c.percentileSection())
	}
	sections = append(sections, c.profileSection(whole), c.nettySection(), rest, setup)
	return page.Page{Title: cmp.Or(c.Scenario, "Comparison"), Status: string(c.Verdict), Tone: c.tone(), Subtitle: c.subtitle(), Sections: sections}
}

// terminal ends with what matters most, which is what stays on the screen.
func (c *Comparison) terminal(color bool) string {
	blocks := []page.Block{c.sideTable(), c.excludedTable(), c.differenceTable(), metricTable(c.ordered(false), "Other metric")}
	blocks = append(blocks, c.briefProfiles()...)
	blocks = append(blocks, c.nettyTable(), c.doubtTable(), metricTable(c.ordered(true), "Gated metric"), c.limitTable(), page.Note{
		Tone: c.tone(), Title: strings.ToUpper(string(c.Verdict)), Text: c.Scenario + c.unjudged(), Blocks: []page.Block{page.Listing{Lines: Lines(c.Failures)}},
	})
	return page.Terminal(color, blocks...)
}

// unjudged keeps the verdict from being read as covering a gated metric that it leaves out.
func (c *Comparison) unjudged() (text string) {
	for _, m := range c.ordered(true) {
		if m.Verdict == Incomparable {
			text += "; " + m.name + " is not judged"
		} else if m.TooNoisy {
			text += "; " + m.name + " is too noisy to judge"
		}
	}
	return text
}

func (c *Comparison) tone() page.Tone {
	switch {
	case c.ExitCode != exit.Passed:
		return page.Bad
	case c.Verdict == Inconclusive:
		return page.Warn
	}
	return page.Good
}

func (c *Comparison) subtitle() string {
	if c.Pairs > 0 {
		return fmt.Sprintf("%s against %s, in %s. Values are geometric means of runs; intervals are 95%%.", c.Candidate.Name, c.Base.Name, termtext.Count(c.Pairs, "pair"))
	}
	return fmt.Sprintf("%s (%s) against %s (%s). Values are medians of runs; intervals are 95%%.",
		c.Candidate.Name, termtext.Count(len(c.Candidate.measured), "run"), c.Base.Name, termtext.Count(len(c.Base.measured), "run"))
}

func moved(metrics []*Metric) []*Metric {
	return slices.DeleteFunc(slices.Clone(metrics), func(m *Metric) bool { return m.Verdict != Regressed && m.Verdict != Improved })
}

func metricTable(metrics []*Metric, title string) page.Table {
	table := page.Table{Columns: []string{title, "Base", "Candidate", "Change", "95% interval", "Verdict"}}
	for _, m := range metrics {
		median := func(s *Sample) page.Cell {
			if s == nil {
				return page.NoData
			}
			return page.Number(m.Unit.Format(s.Center))
		}
		var change, interval page.Cell
		if m.onBothSides() && m.Verdict != Incomparable {
			change, interval = page.Number(m.Change.String()), page.Number("untested").In(page.Muted)
		}
		if m.Tested {
			interval = page.Number(m.Interval.Low.String() + " to " + m.Interval.High.String())
		}
		table.Add(page.Word(termtext.Shorten(m.name, 80)), median(m.Base), median(m.Candidate), change, interval, m.verdictCell())
	}
	return table
}

func (m *Metric) verdictCell() page.Cell {
	cell := page.Word(string(m.Verdict))
	switch {
	case m.Verdict == Incomparable:
		return page.Word("meaning changed").In(page.Warn)
	case m.Verdict == Regressed && m.Gated:
		return cell.In(page.Bad)
	case m.Verdict == Regressed:
		return cell.In(page.Warn)
	case m.Verdict == Improved:
		return cell.In(page.Good)
	case m.Verdict == Unchanged:
		return cell
	case !m.Gated:
		return cell.In(page.Muted)
	case !m.onBothSides():
		return cell.In(page.Bad)
	case m.TooNoisy:
		cell.Text = "too noisy"
	case !m.Tested:
		cell.Text += fmt.Sprintf(", needs %d+ runs", m.RunsNeeded)
	default:
		cell.Text += ", needs " + about(m.RunsNeeded) + " runs"
	}
	return cell.In(page.Warn)
}

func (c *Comparison) limitTable() page.Table {
	table := page.Table{Columns: []string{"Limit on", "Limit", "Measured", "Result"}}
	for _, limit := range c.Limits {
		outcome := page.Word("broken").In(page.Bad)
		if limit.Passed {
			outcome = page.Word("kept").In(page.Good)
		}
		table.Add(page.Word(limit.Metric), page.Word(limit.Limit), page.Number(limit.Measured), outcome)
	}
	return table
}

func (c *Comparison) sideTable() page.Table {
	table := page.Table{Columns: []string{"Side", "From", "Runs used", "Revision"}}
	for _, side := range c.sides() {
		table.Add(page.Word(side.role), page.Word(side.Name), page.Number(fmt.Sprint(len(side.measured), " of ", len(side.all))), page.Word(listValues(side.Revisions)))
	}
	return table.Compact()
}

const maxTextLength = 240

func (c *Comparison) excludedTable() page.Table {
	table := page.Table{Columns: []string{"In no figure", "Side", "Why"}}
	for _, side := range c.sides() {
		for _, run := range side.Excluded {
			table.Add(page.Word(run.Run), page.Word(side.role), page.Word(termtext.Shorten(run.Reason, maxTextLength)))
		}
	}
	return table
}

func (c *Comparison) doubtTable() page.Table {
	table := page.Table{Columns: []string{"Side", "Runs", "Doubt (figures of its first run)"}}
	for _, side := range c.sides() {
		for _, doubt := range side.Doubts {
			table.Add(page.Word(side.role), page.Number(fmt.Sprint(doubt.Runs, " of ", len(side.measured))), page.Word(termtext.Shorten(doubt.Text, maxTextLength)).In(page.Warn))
		}
	}
	return table
}

func (c *Comparison) differenceTable() page.Table {
	table := page.Table{Columns: []string{"Differs", "Base", "Candidate", "Note"}}
	for _, forced := range []bool{true, false} {
		for _, d := range c.Differences {
			var note page.Cell
			if d.Refused {
				note = page.Word("forced").In(page.Bad)
			}
			if d.Refused == forced {
				table.Add(page.Word(d.Setting), page.Word(listValues(d.Base)), page.Word(listValues(d.Candidate)), note)
			}
		}
	}
	return table.Compact()
}
