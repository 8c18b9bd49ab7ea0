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
		cores := usageChart(t, "CPU, in cores", metric.Cores, "summed", func(u *usageTrace) *chart.Trace { return &u.cores })
		memory := usageChart(t, "Memory", metric.Bytes, "the highest", func(u *usageTrace) *chart.Trace { return &u.memory })
		section.Add(page.Charts{cores, memory})
		if slices.ContainsFunc(slices.Collect(maps.Values(t.usage)), func(u *usageTrace) bool { return u.throttled.Peak() > 0 }) {
			section.Add(page.Charts{usageChart(t, "Periods throttled by the CPU limit", metric.Ratio, "the highest",
				func(u *usageTrace) *chart.Trace { return &u.throttled })})
		}
	}
	section.Add(usageTable(r.Metrics).Folded(shownRows)...)
	return section
}

// usageChart draws as many components as there are colours, those with the highest peaks.
func usageChart(t *timeline, title string, unit metric.Unit, ofReplicas string, pick func(*usageTrace) *chart.Trace) chart.Chart {
	c := t.chart(title, unit)
	names := slices.Sorted(maps.Keys(t.usage))
	if len(names) > chart.Colors {
		c.Note = fmt.Sprintf("The %d of %d components with the highest peaks. ", chart.Colors, len(names))
		slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(pick(t.usage[b]).Peak(), pick(t.usage[a]).Peak()) })
		names = names[:chart.Colors]
	}
	if t.grouped {
		c.Note += "Of a component's replicas: " + ofReplicas + "."
	}
	for _, name := range names {
		c.Series = append(c.Series, chart.Series{Name: name, Points: pick(t.usage[name]).Points()})
	}
	return c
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
