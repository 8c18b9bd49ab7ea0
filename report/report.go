// Package report turns a run directory into pages for people.
package report

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/newfile"
	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result"
)

// sections are the parts of a report in their order, each in a file of its own.
// One that has nothing to say returns no blocks.
var sections = []func(*run) page.Section{
	summarySection,
	deliverySection,
	timelineSection,
	spikesSection,
	selectionPlace,
	percentilesSection,
	applicationsSection,
	faultsSection,
	networkSection,
	stepsSection,
	resourcesSection,
	observationsSection,
	memorySection,
	profilesSection,
	offCPUSection,
	nettySection,
	evidenceSection,
	clocksSection,
	setupSection,
}

// run is what a section is made from.
type run struct {
	*result.Result
	dir      string
	timeline *timeline
}

// Write builds index.html and README.md in the run directory dir, from its
// result.json, sample files and recordings alone.
func Write(dir string) error {
	r, err := result.Read(dir)
	if err != nil {
		return err
	}
	from := &run{r, dir, readTimeline(dir, r)}
	document := build(from)
	html, err := fitPage(from, document)
	if err != nil {
		return err
	}
	charts := page.Section{Blocks: []page.Block{page.Links{page.Link("The same report with charts", result.PageFile)}}}
	document.Sections = append([]page.Section{charts}, document.Sections...)
	return errors.Join(
		newfile.Replace(filepath.Join(dir, result.PageFile), html),
		newfile.Replace(filepath.Join(dir, result.ReadmeFile), document.Markdown(1)))
}

func build(r *run) page.Page {
	document := page.Page{Title: title(r.Result), Status: r.Status, Tone: page.Warn, Parents: parents(r.dir)}
	switch r.Status {
	case result.Passed:
		document.Tone = page.Good
	case result.Failed, result.Error:
		document.Tone = page.Bad
	}
	about := []string{r.Description}
	if r.Engine != "" {
		about = append(about, r.Engine+" engine")
	}
	document.Subtitle = join(" · ", append(about, moment(r.Started))...)
	for _, section := range sections {
		document.Sections = append(document.Sections, section(r))
	}
	document.EachChart(r.timeline.axis.Cover)
	return document
}

// title has the labels, which tell the runs of one scenario apart.
func title(r *result.Result) string {
	var labels []string
	for _, key := range slices.Sorted(maps.Keys(r.Labels)) {
		labels = append(labels, key+"="+termtext.Shorten(r.Labels[key], 60))
	}
	if len(labels) == 0 {
		return r.Scenario
	}
	return r.Scenario + " (" + strings.Join(labels, ", ") + ")"
}

// join leaves out empty parts.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04:05 UTC")
}
