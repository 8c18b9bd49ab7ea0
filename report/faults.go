package report

import (
	"fmt"
	"slices"

	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
)

func faultsSection(r *run) page.Section {
	section := page.Section{Title: "Faults"}
	if len(r.Faults) == 0 {
		if slices.ContainsFunc(r.PlannedFaults, func(f scenario.Settings) bool { return f["at"] != nil }) {
			section.Add(page.Text("The scenario plans faults, but none was applied."))
		}
		return section
	}
	table := page.Table{Columns: []string{"Fault", "At", "Lasted", "Longest gap", "Caught up after", "Duplicates", "Backlog at join", "Error"}}
	for _, fault := range r.Faults {
		table.Add(faultRow(r, fault)...)
	}
	section.Add(table.Compact().Folded(shownRows)...)
	explanation := "The gap is the longest time that an application went without a first delivery. Catching up counts from the fault or the join."
	if slices.ContainsFunc(r.Faults, func(f result.Fault) bool { return f.Duplicates != nil }) {
		explanation += " Duplicates count from one fault up to the next."
	}
	section.Add(page.Text(explanation))
	addNotes(&section, r)
	if r.Seed != nil && slices.ContainsFunc(r.PlannedFaults, func(f scenario.Settings) bool { return f["within"] != nil || f["pick"] != nil }) {
		section.Add(page.Text(fmt.Sprintf("Times or targets were drawn at random. To repeat them, run with --seed %d.", *r.Seed)))
	}
	return section
}

func addNotes(section *page.Section, r *run) {
	table := page.Table{Columns: []string{"Fault", "At", "What was done"}}
	for _, fault := range r.Faults {
		for _, note := range fault.Notes {
			table.Add(page.Word(join(" ", fault.Action, fault.Target)), r.timeline.cell(fault.At), page.Word(note))
		}
	}
	if len(table.Rows) > 0 {
		section.Add(table.Folded(shownRows)...)
	}
}

func faultRow(r *run, fault result.Fault) []page.Cell {
	var lasted, duplicates, backlog page.Cell
	if fault.Duplicates != nil {
		duplicates = page.Integer(*fault.Duplicates)
	}
	if fault.Ended.After(fault.At) {
		lasted = seconds(fault.Ended.Sub(fault.At).Seconds())
	}
	if fault.Action == "join" || fault.Backlog > 0 {
		backlog = page.Integer(fault.Backlog)
	}
	gap, recovery := page.NoData, page.NoData
	if fault.LongestGap > 0 || fault.Recovery != nil && !r.Delivery.NotChecked {
		gap = seconds(fault.LongestGap)
	}
	switch {
	case fault.Recovery != nil:
		recovery = seconds(*fault.Recovery)
	case fault.Error == "" && (r.LossKnown() || r.Delivery.Complete):
		recovery = page.Number("never").In(page.Bad)
	}
	name := page.Word(join(" ", fault.Action, fault.Target))
	if fault.Unplanned {
		name = page.Word(join(" ", fault.Action, fault.Target, "(it died)")).In(page.Bad)
	}
	return []page.Cell{
		name, r.timeline.cell(fault.At), lasted, gap, recovery, duplicates, backlog,
		page.Word(fault.Error).In(page.Bad),
	}
}

func seconds(value float64) page.Cell { return page.Number(metric.Seconds.Format(value)) }
