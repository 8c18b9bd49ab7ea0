package report

import (
	"slices"

	"github.com/perfrun/perfrun/internal/render/page"
)

// A page stays under 10 MB. Its charts are thinned until they fit theirs, and timed samples have the rest.
const (
	pageBytes    = 9_500_000
	chartBytes   = 4_000_000
	sampleBytes  = 7_000_000 // at most
	mostPoints   = 800       // of a chart.Trace
	fewestPoints = 25
)

// fitPage adds the section of the selected time, and writes the page.
func fitPage(r *run, document page.Page) ([]byte, error) {
	html, err := document.HTML()
	for points := mostPoints; err == nil && len(html) > chartBytes && points > fewestPoints; {
		points = max(fewestPoints, points*chartBytes/len(html)/2)
		r.timeline.axis.MostPoints = points
		html, err = document.HTML()
	}
	if err != nil {
		return nil, err
	}
	selection, err := selectionSection(r, min(sampleBytes, max(pageBytes-len(html), sampleBytes/7)))
	if err != nil {
		return nil, err
	}
	document.Sections = slices.Clone(document.Sections)
	document.Sections[slices.IndexFunc(document.Sections, func(s page.Section) bool { return s.Title == selectionTitle })] = selection
	return document.HTML()
}

// selectionPlace keeps the place of the section that fitPage fills.
func selectionPlace(*run) page.Section { return page.Section{Title: selectionTitle} }
