package trend

import (
	"net/url"
	"os"
	"path/filepath"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
)

// links has the path from the page's folder to each run's report, by the run's directory.
type links map[string]string

// linksFrom takes result.json for a run without a report, since a history often keeps nothing else.
func (t *Trend) linksFrom(folder string) links {
	all, folder := links{}, runs.RealPath(folder)
	for _, series := range t.Series {
		for _, run := range series.runs {
			file := result.PageFile
			if _, err := os.Stat(filepath.Join(run.Dir, file)); err != nil {
				file = result.File
			}
			if path, err := filepath.Rel(folder, runs.RealPath(run.Dir)); err == nil {
				all[run.Dir] = filepath.Join(path, file)
			}
		}
	}
	return all
}

// href is a run's path as a relative URL.
func (l links) href(run runs.Run) string {
	return (&url.URL{Path: filepath.ToSlash(l[run.Dir])}).String()
}
