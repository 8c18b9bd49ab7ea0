package report

import (
	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

func faultsSection(r *run) page.Section {
	section := page.Section{Title: "Faults"}
	if len(r.Faults) == 0 {
		if len(r.PlannedFaults) > 0 {
			section.Add(page.Text("The scenario plans faults, but none was applied."))
		}
		return section
	}
	table := page.Table{Columns: []string{"Fault", "At", "Lasted", "Longest gap", "Caught up after", "Backlog at join", "Error"}}
	for _, fault := range r.Faults {
		table.Add(faultRow(r, fault)...)
	}
	section.Add(table.Compact().Folded(shownRows)...)
	section.Add(page.Text("The gap is the longest time that an application went without a first delivery. Catching up counts from the fault or the join."))
	return section
}

func faultRow(r *run, fault result.Fault) []page.Cell {
	var lasted, backlog page.Cell
	if fault.Ended.After(fault.At) {
		lasted = seconds(fault.Ended.Sub(fault.At).Seconds())
	}
	if fault.Action == "join" || fault.Backlog > 0 {
		backlog = page.Integer(fault.Backlog)
	}
	gap, recovery := page.NoData, page.NoData
	if fault.LongestGap > 0 || fault.Recovery != nil {
		gap = seconds(fault.LongestGap)
	}
	switch {
	case fault.Recovery != nil:
		recovery = seconds(*fault.Recovery)
	case fault.Error == "" && r.LossKnown():
		recovery = page.Number("never").In(page.Bad)
	}
	return []page.Cell{
		page.Word(join(" ", fault.Action, fault.Target)), r.timeline.cell(fault.At), lasted, gap, recovery, backlog,
		page.Word(fault.Error).In(page.Bad),
	}
}

func seconds(value float64) page.Cell { return page.Number(metric.Seconds.Format(value)) }
