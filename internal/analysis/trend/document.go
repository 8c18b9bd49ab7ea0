package trend

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result/runs"
)

const shownRows = 12

func (t *Trend) status() (string, page.Tone) {
	switch {
	case slices.ContainsFunc(t.Series, (*Series).regressed):
		return "regressed", page.Bad
	case t.ExitCode == exit.Failed:
		return "failed", page.Bad
	case t.ExitCode != exit.Passed:
		return "inconclusive", page.Bad
	case !slices.ContainsFunc(t.Series, func(s *Series) bool { return s.Nights >= fewestNights }):
		return "too few runs", page.Warn
	}
	return "no new regression", page.Good
}

func (t *Trend) document(charts bool) page.Page {
	var verdict page.Section
	for _, failure := range t.Failures {
		title := "Fails"
		if failure.Kind == compare.KindRegression {
			title = "New regression"
		}
		verdict.Add(page.Note{Tone: page.Bad, Title: title, Text: failure.Message})
	}
	for _, warning := range t.Warnings {
		verdict.Add(page.Note{Tone: page.Warn, Title: "Warning", Text: warning.Message})
	}
	verdict.Add(t.seriesTable().Folded(2 * shownRows)...)
	document := page.Page{Title: "Trend", Sections: []page.Section{verdict}}
	document.Status, document.Tone = t.status()
	document.Subtitle = fmt.Sprintf("The runs in %s. A change is new if it began within the last %d nights of its series or the newest night revealed it, unless it has been undone.", t.dir, t.options.Recent)

	for _, series := range t.Series {
		section := page.Section{Title: series.Name}
		section.Add(series.changeTable(true).Folded(shownRows)...)
		others := page.Fold{Summary: "Other metrics", Blocks: series.changeTable(false).Cut(10 * shownRows)}
		if charts && series.Nights > 1 {
			section.Add(series.charts(true)...)
			others.Blocks = append(others.Blocks, series.charts(false)...)
		}
		section.Add(others)
		document.Sections = append(document.Sections, section)
	}
	excluded := page.Section{Title: "Runs in no figure"}
	excluded.Add(t.excludedTable().Folded(shownRows)...)
	document.Sections = append(document.Sections, excluded)
	return document
}

func (t *Trend) terminal(color bool) string {
	blocks := t.excludedTable().Cut(shownRows)
	blocks = append(blocks, t.seriesTable())
	for _, series := range t.Series {
		if table := series.changeTable(true); len(table.Rows) > 0 {
			blocks = append(append(blocks, page.Heading(series.Name)), table.Cut(shownRows)...)
		}
	}
	status, tone := t.status()
	return page.Terminal(color, append(blocks, page.Note{Tone: tone, Title: strings.ToUpper(status), Blocks: []page.Block{page.Listing{Lines: compare.Lines(t.Failures)}}})...)
}

func (t *Trend) seriesTable() page.Table {
	table := page.Table{Columns: []string{"Series", "Nights", "Runs", "First", "Last", "Gated changes", "Other changes"}}
	for _, series := range t.Series {
		count := map[bool]int64{}
		for _, change := range series.Changes {
			count[change.Gated]++
		}
		gated, others := page.Integer(count[true]), page.Integer(count[false])
		switch {
		case series.regressed():
			gated = gated.In(page.Bad)
		case series.Nights < fewestNights:
			gated, others = page.Number("untested").In(page.Muted), page.Number("untested").In(page.Muted)
		}
		table.Add(page.Word(series.Name), page.Integer(int64(series.Nights)), page.Integer(int64(series.Runs)), page.Word(day(series.runs[0])), page.Word(day(series.runs[series.Runs-1])), gated, others)
	}
	return table.Compact()
}

func (t *Trend) excludedTable() page.Table {
	table := page.Table{Columns: []string{"In no figure, newest first", "Why"}}
	for _, run := range slices.Backward(t.Excluded) {
		table.Add(page.Word(run.Run), page.Word(termtext.Shorten(run.Reason, 240)))
	}
	return table
}

func (s *Series) changeTable(gated bool) page.Table {
	table := page.Table{Columns: []string{"Metric", "Before", "After", "Change", "Last before", "First after", "On", "Verdict"}}
	for _, c := range s.Changes {
		if c.Gated != gated {
			continue
		}
		verdict := page.Word("better").In(page.Good)
		if c.Worse {
			verdict = page.Word("worse").In(page.Warn)
		}
		if c.New {
			verdict.Text += ", new"
		}
		if c.fails() {
			verdict.Tone = page.Bad
		}
		table.Add(page.Word(c.Metric), page.Number(c.unit.Format(c.Before.Median)), page.Number(c.unit.Format(c.After.Median)),
			page.Number(c.Change.String()), page.Word(runName(c.Before.run)), page.Word(runName(c.After.run)), page.Word(day(c.After.run)), verdict)
	}
	return table.Compact()
}

func runName(run runs.Run) string { return cmp.Or(run.Result.Revision.Short(), run.Dir) }

func day(run runs.Run) string {
	if run.Result.Started.IsZero() {
		return ""
	}
	return run.Result.Started.UTC().Format(time.DateOnly)
}
