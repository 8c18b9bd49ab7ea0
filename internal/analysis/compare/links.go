package compare

import (
	"net/url"
	"os"
	"path/filepath"

	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
)

// runTable links to each run's report from a page in folder, or in the current one if that is empty.
func (c *Comparison) runTable(folder string) page.Table {
	table := page.Table{Columns: []string{"Run", "Side", "Status"}}
	for _, side := range c.sides() {
		for _, run := range side.all {
			status := page.Word("no result").In(page.Warn)
			if run.Passed() {
				status = page.Word(run.Result.Status)
			} else if run.Result != nil {
				status = page.Word(run.Result.Status).In(page.Bad)
			}
			table.Add(runLink(folder, run.Dir), page.Word(side.role), status)
		}
	}
	return table
}

// runLink tells the report the way back in its address, since comparing changes no run.
func runLink(folder, dir string) page.Cell {
	name := termtext.Shorten(dir, maxTextLength)
	from, to := runs.RealPath(folder), runs.RealPath(dir)
	there, errThere := filepath.Rel(from, filepath.Join(to, result.PageFile))
	back, errBack := filepath.Rel(to, filepath.Join(from, Files[HTML]))
	if _, err := os.Stat(filepath.Join(dir, result.PageFile)); err != nil || errThere != nil || errBack != nil {
		return page.Word(name)
	}
	link := page.LinkOut(name, there)
	if folder == "" {
		return link
	}
	return link.With("back=" + url.QueryEscape(page.LinkOut("", back).Href()))
}
