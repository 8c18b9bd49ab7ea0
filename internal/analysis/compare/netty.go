package compare

import (
	"cmp"
	"maps"
	"slices"

	"github.com/perfrun/perfrun/internal/analysis/stats"
	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result/metric"
)

// NettyFigure is one kind of Netty allocator event in one component.
type NettyFigure struct {
	Component string     `json:"component"`
	Name      string     `json:"name"`
	Base      *NettyRate `json:"base"` // null if no run recorded it
	Candidate *NettyRate `json:"candidate"`
}

// NettyRate is the median over a side's runs, of the sum over replicas.
type NettyRate struct {
	PerMessage      float64 `json:"perMessage"`
	BytesPerMessage float64 `json:"bytesPerMessage"`
}

type nettyKey struct{ component, name string }

func (c *Comparison) compareNetty() {
	before, after := c.Base.nettyRates(), c.Candidate.nettyRates()
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.SortFunc(keys, func(a, b nettyKey) int {
		return cmp.Or(cmp.Compare(a.component, b.component), cmp.Compare(a.name, b.name))
	})
	for _, key := range slices.Compact(keys) {
		c.Netty = append(c.Netty, NettyFigure{key.component, key.name, before[key], after[key]})
	}
}

func (s *Side) nettyRates() map[nettyKey]*NettyRate {
	events, bytes := map[nettyKey][]float64{}, map[nettyKey][]float64{}
	for _, run := range s.measured {
		sums := map[nettyKey]NettyRate{}
		for _, component := range run.Result.Components {
			for _, p := range component.Profiles {
				if p.Netty == nil {
					continue
				}
				for _, figure := range p.Netty.Figures {
					key := nettyKey{cmp.Or(component.Component, component.Name), figure.Name}
					sums[key] = NettyRate{sums[key].PerMessage + figure.PerMessage, sums[key].BytesPerMessage + figure.BytesPerMessage}
				}
			}
		}
		for key, sum := range sums {
			events[key], bytes[key] = append(events[key], sum.PerMessage), append(bytes[key], sum.BytesPerMessage)
		}
	}
	rates := map[nettyKey]*NettyRate{}
	for key := range events {
		rates[key] = &NettyRate{stats.Median(events[key]), stats.Median(bytes[key])}
	}
	return rates
}

func (c *Comparison) nettyTable() page.Table {
	table := page.Table{Columns: []string{"Netty, per message", "Base", "Candidate", "Change", "Base bytes", "Candidate bytes"}}
	cells := func(rate *NettyRate) (events, bytes page.Cell) {
		if rate == nil {
			return page.NoData, page.NoData
		}
		return page.Number(metric.Count.Format(rate.PerMessage)), page.Number(metric.Bytes.Format(rate.BytesPerMessage))
	}
	for _, figure := range c.Netty {
		var change page.Cell
		if figure.Base != nil && figure.Candidate != nil {
			change = page.Number(Change(stats.Relative(figure.Base.PerMessage, figure.Candidate.PerMessage)).String())
		}
		baseEvents, baseBytes := cells(figure.Base)
		events, bytes := cells(figure.Candidate)
		table.Add(page.Word(figure.Component+": "+figure.Name), baseEvents, events, change, baseBytes, bytes)
	}
	return table
}

func (c *Comparison) nettySection() page.Section {
	section := page.Section{Title: "Netty's allocator"}
	section.Add(c.nettyTable())
	return section
}
