package report

import (
	"path"
	"strconv"

	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

const (
	nettyChunksView = "netty-chunks"
	shownSites      = 5
)

func nettySection(r *run) page.Section {
	perMessage := r.Window != nil && r.Window.Messages > 0
	return eachProfile(r, "Netty allocator events", func(p result.Profile) (section page.Section) {
		if p.Netty == nil {
			return section
		}
		section.Add(nettyTable("In the measured window", p.Netty.Figures, perMessage))
		for _, finding := range p.Netty.Findings {
			section.Add(page.Text(finding))
		}
		for _, split := range p.Netty.Splits {
			if split.By == result.ByCallSite {
				section.Add(nettyTable("Call sites of "+split.Figure, split.Parts, perMessage).Folded(shownSites)...)
			}
		}
		fold := func(title string, tables ...page.Table) {
			var part page.Section
			for _, table := range tables {
				part.Add(table)
			}
			if len(part.Blocks) > 0 {
				section.Add(page.Fold{Summary: title, Blocks: part.Blocks})
			}
		}
		fold("Allocations by allocator and kind of memory", nettyTable("Allocated", p.Netty.Groups, perMessage))
		fold("Buffers by size", nettyTable("Size", p.Netty.Sizes, perMessage))
		if pools := threadPoolTables(p.Netty, perMessage); len(pools) > 0 {
			fold("Allocations and frees by thread pool", pools...)
		} else { // a run from before there were splits
			fold("Allocations by thread pool", nettyTable("Thread pool", p.Netty.Threads, perMessage))
		}
		var links page.Links
		for _, view := range p.Views {
			if view.View == nettyChunksView {
				links = append(links, page.Link("Netty chunks flame graph", view.Page))
			}
		}
		section.Add(append(links, page.Link(path.Base(p.Netty.File), p.Netty.File)))
		return section
	})
}

func threadPoolTables(netty *result.Netty, perMessage bool) (tables []page.Table) {
	for _, split := range netty.Splits {
		if split.By == result.ByThreadPool {
			tables = append(tables, nettyTable("Thread pools of "+split.Figure, split.Parts, perMessage))
		}
	}
	return tables
}

func nettyTable(name string, figures []result.NettyFigure, perMessage bool) page.Table {
	table := page.Table{Columns: []string{name, "Count", "Bytes", "Per second", "Per message", "Bytes per message"}}
	for _, f := range figures {
		count, bytes := page.NoData, page.NoData
		if perMessage {
			count, bytes = page.Number(threeDigits(f.PerMessage)), page.Number(metric.Bytes.Format(f.BytesPerMessage))
		}
		table.Add(page.Word(f.Name), page.Integer(f.Count), page.Number(metric.Bytes.Format(float64(f.Bytes))), page.Number(threeDigits(f.PerSecond)), count, bytes)
	}
	return table
}

// threeDigits keeps a rare event from reading as none.
func threeDigits(value float64) string {
	if value >= 100 {
		return metric.Integer(int64(value + 0.5))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', 2, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
