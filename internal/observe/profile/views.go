package profile

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/format/recording"
	"github.com/perfrun/perfrun/internal/newfile"
	"github.com/perfrun/perfrun/internal/render/flame"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

const hottestMethods = 15

// addView writes a view's pprof file and flame graph, and lists it with its hottest methods.
func (r replica) addView(a *analysis, view string, p *pprof.Profile) error {
	top, err := flame.Top(p, hottestMethods)
	if err != nil || top.Total <= 0 {
		return err
	}
	added := result.ProfileView{View: view, Total: float64(top.Total), Unit: "count", Revision: result.ViewRevision(view)}
	switch top.Unit {
	case "nanoseconds":
		added.Total, added.Unit = added.Total/1e9, "s"
	case "bytes":
		added.Unit = "B"
	}
	for _, f := range top.Functions {
		if f.Self > 0 {
			added.Hottest = append(added.Hottest, result.Method{Name: f.Name, Self: float64(f.Self) / float64(top.Total), Total: float64(f.Total) / float64(top.Total)})
		}
	}
	graph, err := r.graph(a, view, p)
	if err != nil {
		return err
	}
	var page, file bytes.Buffer
	var pagePath, filePath string
	pagePath, added.Page = r.file(a.Name + ".measurement." + view + ".html")
	filePath, added.Pprof = r.file(a.Name + ".measurement." + view + ".pprof")
	if err := errors.Join(graph.WritePage(&page), p.Write(&file)); err != nil {
		return err
	}
	if err := errors.Join(newfile.Replace(pagePath, page.Bytes()), newfile.Replace(filePath, file.Bytes())); err != nil {
		return err
	}
	a.Views = append(a.Views, added)
	return nil
}

// graph is a view's page, which lies in the replica's folder.
func (r replica) graph(a *analysis, view string, p *pprof.Profile) (*flame.Graph, error) {
	options := flame.Options{
		Title: fmt.Sprintf("%s: %s, %s", r.run.Name, a.Name, view), Report: "../../" + result.PageFile,
		Subtitle: fmt.Sprintf("Run %s. %s of its measured window, from %s to %s UTC.", r.run.ID, metric.Seconds.Format(a.To.Sub(a.From).Seconds()),
			a.From.UTC().Format(time.DateTime), a.To.UTC().Format(time.TimeOnly)),
	}
	if threaded := a.byThread[recording.View(view)]; threaded != nil {
		p, options.Threads = threaded, true
		delete(a.byThread, recording.View(view))
	}
	return flame.New(p, options)
}

func (a *analysis) view(name string) *result.ProfileView {
	for i := range a.Views {
		if a.Views[i].View == name {
			return &a.Views[i]
		}
	}
	return nil
}

// warnAndNote warns about a profile, and says the same beside it in the report.
func (r replica) warnAndNote(a *analysis, format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	a.Notes = append(a.Notes, note)
	r.warn("%s: %s", a.Name, note)
}
