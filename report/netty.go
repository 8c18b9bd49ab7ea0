package report

import (
	"path"
	"strconv"

	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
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
		for _, part := range []struct {
			title, column string
			figures       []result.NettyFigure
		}{
			{"Allocations by allocator and kind of memory", "Allocated", p.Netty.Groups},
			{"Buffers by size", "Size", p.Netty.Sizes},
			{"Allocations by thread pool", "Thread pool", p.Netty.Threads},
		} {
			if len(part.figures) > 0 {
				section.Add(page.Fold{Summary: part.title, Blocks: []page.Block{nettyTable(part.column, part.figures, perMessage)}})
			}
		}
		section.Add(page.Links{page.Link(path.Base(p.Netty.File), p.Netty.File)})
		return section
	})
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
