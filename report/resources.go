package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/perfrun/perfrun/internal/render/chart"
	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result/metric"
)

func resourcesSection(r *run) page.Section {
	section, t := page.Section{Title: "Resources"}, r.timeline
	if len(t.usage) > 0 {
		section.Add(usageCharts(t, "CPU, in cores", metric.Cores, func(u *usageTrace) *chart.Trace { return &u.cores })...)
		section.Add(usageCharts(t, "Memory", metric.Bytes, func(u *usageTrace) *chart.Trace { return &u.memory })...)
		if slices.ContainsFunc(slices.Collect(maps.Values(t.usage)), func(u *usageTrace) bool { return u.throttled.Peak() > 0 }) {
			section.Add(usageCharts(t, "Periods throttled by the CPU limit", metric.Ratio, func(u *usageTrace) *chart.Trace { return &u.throttled })...)
		}
	}
	section.Add(usageTable(r.Metrics).Folded(shownRows)...)
	return section
}

// usageCharts draws each replica, as many to a chart as there are colours. Of several charts, the first has the highest peaks.
func usageCharts(t *timeline, title string, unit metric.Unit, pick func(*usageTrace) *chart.Trace) (charts []page.Block) {
	names := slices.Sorted(maps.Keys(t.usage))
	if len(names) > chart.Colors {
		slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(pick(t.usage[b]).Peak(), pick(t.usage[a]).Peak()) })
	}
	for some := range slices.Chunk(names, chart.Colors) {
		c := t.chart(title, unit)
		if before := len(charts) * chart.Colors; len(names) > chart.Colors {
			c.Note = fmt.Sprintf("Replicas %d to %d of %d, from the highest peak down.", before+1, before+len(some), len(names))
		}
		for _, name := range some {
			c.Series = append(c.Series, chart.Series{Name: name, Points: pick(t.usage[name]).Points()})
		}
		charts = append(charts, page.Charts{c})
	}
	return page.Few(charts, 1, "chart")
}

func usageTable(metrics map[string]float64) page.Table {
	columns := [][2]string{
		{"CPU", "cpu.cores."}, {"CPU per message", "cpu.perMessage."}, {"Throttled", "cpu.throttled."}, {"Peak memory", "memory.peak."},
		{"Allocated per message", "alloc.perMessage."}, {"Longest GC pause", "gc.pauseMax."}, {"Netty chunk churn", "netty.chunkChurn."},
	}
	components := map[string]bool{}
	for name := range metrics {
		if _, component, _ := metric.Lookup(name); component != "" {
			components[component] = true
		}
	}
	busiestFirst := slices.SortedFunc(maps.Keys(components), func(a, b string) int {
		return cmp.Or(cmp.Compare(metrics["cpu.cores."+b], metrics["cpu.cores."+a]), cmp.Compare(a, b))
	})
	table := page.Table{Columns: []string{"Component"}}
	for _, column := range columns {
		table.Columns = append(table.Columns, column[0])
	}
	for _, component := range busiestFirst {
		row := []page.Cell{page.Word(component)}
		for _, column := range columns {
			row = append(row, page.Metric(metrics, column[1]+component))
		}
		table.Add(row...)
	}
	return table.Compact()
}
