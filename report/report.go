// Package report turns a run directory into pages for people.
package report

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/newfile"
	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result"
)

// sections are the parts of a report in their order, each in a file of its own.
// One that has nothing to say returns no blocks.
var sections = []func(*run) page.Section{
	summarySection,
	deliverySection,
	timelineSection,
	percentilesSection,
	faultsSection,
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
// result.json and sample files alone.
func Write(dir string) error {
	r, err := result.Read(dir)
	if err != nil {
		return err
	}
	document := build(&run{r, dir, readTimeline(dir, r)})
	html, err := document.HTML()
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
	document := page.Page{Title: r.Scenario, Status: r.Status, Tone: page.Warn}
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
	return document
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
