package batch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/perfrun/perfrun/internal/newfile"
	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
)

const (
	maxCauseLength = 400
	// summaryRows keeps a step summary under GitHub's limit of 1 MiB.
	summaryRows = 300
)

var tones = map[string]page.Tone{
	result.Passed: page.Good, result.Failed: page.Bad, result.Error: page.Bad, result.Interrupted: page.Warn, notRun: page.Muted,
}

func (b *batch) writeIndex() error {
	document := b.document(true)
	html, err := document.HTML()
	if err != nil {
		return err
	}
	return errors.Join(
		newfile.Replace(filepath.Join(b.dir, result.PageFile), html),
		newfile.Replace(filepath.Join(b.dir, result.ReadmeFile), document.Markdown(1)),
		b.writeJUnit(filepath.Join(b.dir, JUnitFile)))
}

// document is the index. Without besideRuns it is for a step summary, and has no links and at most summaryRows rows.
func (b *batch) document(besideRuns bool) page.Page {
	status := b.worst()
	if status == notRun {
		status = "unfinished"
	}
	p := page.Page{Title: termtext.Count(len(b.entries), "run"), Status: status, Tone: tones[b.worst()], Subtitle: b.tally()}
	if len(b.Scenarios) == 1 {
		p.Title = b.entries[0].scenario + ", " + p.Title
	}
	if i := slices.IndexFunc(b.entries, func(e *entry) bool { return e.run != nil && e.run.Result != nil }); i >= 0 {
		r := b.entries[i].run.Result
		facts := []string{p.Subtitle, r.Started.UTC().Format("2006-01-02 15:04 UTC"), r.Host.Name, r.Revision.Short()}
		p.Subtitle = strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), " · ")
	}
	problems, doubts := b.remarks(besideRuns)
	for i, table := range []page.Table{problems, b.table(besideRuns), doubts} {
		section := page.Section{Title: []string{"Problems", "Runs", "Doubts and retries"}[i]}
		if besideRuns {
			section.Add(table)
		} else {
			section.Add(table.Cut(summaryRows)...)
		}
		p.Sections = append(p.Sections, section)
	}
	return p
}

func (b *batch) tally() string {
	counts := map[string]int{}
	for _, e := range b.entries {
		counts[e.status()]++
	}
	var parts []string
	for _, status := range []string{result.Passed, result.Failed, result.Error, result.Interrupted, notRun} {
		if n := counts[status]; n > 0 && status == result.Error {
			parts = append(parts, termtext.Count(n, status))
		} else if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, status))
		}
	}
	return strings.Join(parts, ", ")
}

func (e *entry) link(text string, linked bool) page.Cell {
	if !linked || e.run == nil || e.run.Result == nil {
		return page.Word(text)
	}
	return page.Link(text, path.Join(e.path, result.PageFile))
}

// table has a row for each run, with the repeats of a cell together.
func (b *batch) table(linked bool) page.Table {
	t := page.Table{Columns: []string{"Scenario"}}
	for _, value := range b.entries[0].values {
		name, _, _ := strings.Cut(value, "=")
		t.Columns = append(t.Columns, name)
	}
	if b.Repeated {
		t.Columns = append(t.Columns, "Run")
	}
	t.Columns = append(t.Columns, "Status", "Delivered", "p50", "p99", "CPU a message")
	for _, e := range b.byCell() {
		row := []page.Cell{e.link(e.scenario, linked)}
		for _, value := range e.values {
			_, label, _ := strings.Cut(value, "=")
			row = append(row, page.Word(termtext.Shorten(label, 60)))
		}
		if b.Repeated {
			row = append(row, page.Integer(int64(e.round)))
		}
		row = append(row, page.Word(e.status()).In(tones[e.status()]))
		var metrics map[string]float64
		throughput := "throughput.delivered"
		if e.run != nil && e.run.Result != nil {
			if metrics = e.run.Result.Metrics; e.run.Result.Delivery.NotChecked {
				throughput, t.Columns[len(t.Columns)-4] = "throughput.published", "Throughput"
			}
		}
		for _, name := range []string{throughput, "latency.p50", "latency.p99", "cpu.perMessage"} {
			row = append(row, page.Metric(metrics, name))
		}
		t.Add(row...)
	}
	return t
}

func (b *batch) byCell() (sorted []*entry) {
	cells := len(b.entries) / b.rounds()
	for first := range cells {
		for i := first; i < len(b.entries); i += cells {
			sorted = append(sorted, b.entries[i])
		}
	}
	return sorted
}

func (b *batch) remarks(linked bool) (problems, doubts page.Table) {
	problems.Columns, doubts.Columns = []string{"Run", "Status", "Cause"}, []string{"Run", "Remark"}
	brief := func(text string) page.Cell { return page.Word(termtext.Shorten(termtext.Line(text), maxCauseLength)) }
	for _, e := range b.byCell() {
		if e.run == nil {
			continue
		}
		name := e.link(termtext.Shorten(e.title(), 200), linked)
		if status := e.status(); status != result.Passed {
			problems.Add(name, page.Word(status).In(tones[status]), brief(e.run.Cause()))
		}
		for i, cause := range e.run.Discarded {
			remark := brief(fmt.Sprintf("attempt %d was discarded: %s", i+1, cause))
			attempt := path.Join(e.path, runs.Attempts, strconv.Itoa(i+1), result.PageFile)
			if _, err := os.Stat(filepath.Join(b.dir, attempt)); linked && err == nil {
				remark.Path = attempt
			}
			doubts.Add(name, remark)
		}
		if e.run.Result != nil {
			for _, doubt := range e.run.Result.Doubts() {
				doubts.Add(name, brief(doubt.Message))
			}
		}
	}
	return problems, doubts
}

func (b *batch) printSummary() {
	table := page.Terminal(termtext.WantsColor(b.stdout), b.table(false))
	_, _ = fmt.Fprintf(b.stdout, "\n%s\n\n%s\nIndex: %s\n", strings.Trim(table, "\n"), b.tally(), filepath.Join(b.dir, result.PageFile))
}

// AddStepSummary appends to the summary of the GitHub Actions step, if this is one. Failing to is only a warning.
func AddStepSummary(markdown []byte, stderr io.Writer) {
	name := os.Getenv("GITHUB_STEP_SUMMARY")
	if name == "" {
		return
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err == nil {
		_, err = fmt.Fprintf(file, "%s\n", markdown)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		_, _ = fmt.Fprintln(stderr, "warning: cannot write GITHUB_STEP_SUMMARY:", err)
	}
}
