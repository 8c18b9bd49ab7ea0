package report

import (
	"fmt"
	"maps"
	"slices"

	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result"
)

func evidenceSection(r *run) page.Section {
	section := page.Section{Title: "Logs and data"}
	exits := page.Table{Columns: []string{"Component", "Exited at", "Code", "Why"}}
	var logs page.Links
	for _, component := range r.Components {
		if component.Log != "" {
			logs = append(logs, page.Link(component.Name, component.Log))
		}
		for i, exit := range component.Exits {
			exits.Add(page.Word(component.Name), r.timeline.cell(exit.At), page.Number(fmt.Sprint(exit.Code)), exitCause(component, i))
		}
	}
	section.Add(exits.Folded(shownRows)...)
	switch {
	case len(logs) > 2*shownRows:
		section.Add(page.Fold{Summary: fmt.Sprintf("%d kept logs", len(logs)), Blocks: []page.Block{logs}})
	case len(logs) > 0:
		section.Add(append(page.Links{page.Word("Kept logs:")}, logs...))
	case r.Status == result.Passed && len(r.Components) > 0:
		section.Add(page.Text("The run was clean, so its logs were deleted; --keep-logs keeps them."))
	}
	source := result.Source(r.dir)
	files := page.Links{page.Word("Data:"), page.Link(source, source)}
	if r.timeline.samples > 0 {
		files = append(files, page.Link(result.SamplesFile, result.SamplesFile))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Timings)) {
		if log := r.Timings[name].Log; log != "" {
			files = append(files, page.Link(log, log))
		}
	}
	if r.Workload.Driver != "" || r.Workload.HasEndpoints() {
		files = append(files, page.Link(result.ResolvedFile, result.ResolvedFile))
	}
	section.Add(files)
	return section
}

// outOfMemoryBefore names the memory that ran out in the process that ended with an exit, if it died.
func outOfMemoryBefore(c result.Component, exit int) (words string) {
	this := c.Exits[exit]
	if this.OOMKilled {
		return "out of memory"
	}
	for _, oom := range c.Memory.AllOutOfMemory() {
		if !this.Planned && !oom.At.After(this.At) && (exit == 0 || oom.At.After(c.Exits[exit-1].At)) {
			words = "out of " + oom.Cause + " memory"
		}
	}
	return words
}

func exitCause(c result.Component, i int) page.Cell {
	switch exit, memory := c.Exits[i], outOfMemoryBefore(c, i); {
	case memory != "":
		return page.Word(memory).In(page.Bad)
	case exit.Planned:
		return page.Word("a planned fault")
	}
	return page.Word("unplanned").In(page.Bad)
}
