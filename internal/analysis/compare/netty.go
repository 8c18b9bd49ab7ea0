package compare

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/perfrun/perfrun/internal/analysis/stats"
	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result"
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

func (k nettyKey) in(netty *result.Netty) (result.NettyFigure, bool) {
	return named(netty.Figures, k.name)
}

func named(figures []result.NettyFigure, name string) (result.NettyFigure, bool) {
	if i := slices.IndexFunc(figures, func(f result.NettyFigure) bool { return f.Name == name }); i >= 0 {
		return figures[i], true
	}
	return result.NettyFigure{}, false
}

// nettyOf gives each recording's allocator events, with its component's name.
func nettyOf(r *result.Result) iter.Seq2[string, *result.Netty] {
	return func(yield func(string, *result.Netty) bool) {
		for _, component := range r.Components {
			for _, p := range component.Profiles {
				if p.Netty != nil && !yield(cmp.Or(component.Component, component.Name), p.Netty) {
					return
				}
			}
		}
	}
}

func (c *Comparison) compareNetty() {
	keys := map[nettyKey]bool{}
	for _, run := range slices.Concat(c.Base.measured, c.Candidate.measured) {
		for component, netty := range nettyOf(run.Result) {
			for _, figure := range netty.Figures {
				keys[nettyKey{component, figure.Name}] = true
			}
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(keys), func(a, b nettyKey) int {
		return cmp.Or(cmp.Compare(a.component, b.component), cmp.Compare(a.name, b.name))
	}) {
		c.Netty = append(c.Netty, NettyFigure{key.component, key.name, c.Base.nettyRate(key.component, key.in), c.Candidate.nettyRate(key.component, key.in)})
	}
	c.compareNettyParts()
}

// nettyRate is over the runs in which find knows the figure, and nil if there are none.
func (s *Side) nettyRate(component string, find func(*result.Netty) (result.NettyFigure, bool)) *NettyRate {
	var events, bytes []float64
	for _, run := range s.measured {
		sum, known := result.NettyFigure{}, false
		for name, netty := range nettyOf(run.Result) {
			if figure, ok := find(netty); ok && name == component {
				sum, known = sum.Plus(figure), true
			}
		}
		if known {
			events, bytes = append(events, sum.PerMessage), append(bytes, sum.BytesPerMessage)
		}
	}
	if len(events) == 0 {
		return nil
	}
	return &NettyRate{stats.Median(events), stats.Median(bytes)}
}

var nettyColumns = []string{"Base", "Candidate", "Change", "Base bytes", "Candidate bytes"}

func (f NettyFigure) row(label string) []page.Cell {
	cells := func(rate *NettyRate) (events, bytes page.Cell) {
		if rate == nil {
			return page.NoData, page.NoData
		}
		return page.Number(metric.Count.Format(rate.PerMessage)), page.Number(metric.Bytes.Format(rate.BytesPerMessage))
	}
	var change page.Cell
	if f.Base != nil && f.Candidate != nil {
		change = page.Number(Change(stats.Relative(f.Base.PerMessage, f.Candidate.PerMessage)).String())
	}
	baseEvents, baseBytes := cells(f.Base)
	events, bytes := cells(f.Candidate)
	return []page.Cell{page.Word(label), baseEvents, events, change, baseBytes, bytes}
}

// nettySection has the totals, and then the splits. Unless it is to be whole, those are cut short.
func (c *Comparison) nettySection(whole bool) page.Section {
	totals := page.Table{Columns: append([]string{"Netty, per message"}, nettyColumns...)}
	for _, figure := range c.Netty {
		totals.Add(figure.row(figure.Component + ": " + figure.Name)...)
	}
	section, shorten := page.Section{Title: "Netty's allocator"}, page.Table.Cut
	if whole {
		shorten = page.Table.Folded
	}
	section.Add(totals)
	for _, by := range []result.SplitBy{result.ByAllocator, result.ByThreadPool, result.ByCallSite} {
		section.Add(shorten(c.nettyPartsTable(by), briefRows)...)
	}
	return section
}
