package report

import "github.com/perfrun/perfrun/internal/render/page"

func clocksSection(r *run) page.Section {
	section := page.Section{Title: "Clocks"}
	table := page.Table{Columns: []string{"Agent", "Offset, corrected for", "Drift while measuring", "Uncertainty"}}
	shared := len(r.Clocks) > 0
	for _, clock := range r.Clocks {
		shared = shared && clock.Offset == 0 && clock.Drift == 0 && clock.Uncertainty == 0
		table.Add(page.Word(clock.Agent), seconds(clock.Offset), seconds(clock.Drift), seconds(clock.Uncertainty))
	}
	if shared {
		section.Add(page.Text("All agents read the same clock, so nothing was corrected."))
		return section
	}
	section.Add(table.Folded(shownRows)...)
	return section
}
