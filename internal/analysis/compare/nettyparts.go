package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result"
)

// NettyPart is the part of a NettyFigure that falls to one allocator, thread pool or call site.
type NettyPart struct {
	NettyFigure
	By   result.SplitBy `json:"by"`
	Part string         `json:"part"`
}

type partKey struct {
	nettyKey
	by   result.SplitBy
	part string
}

func (c *Comparison) compareNettyParts() {
	keys := map[partKey]bool{}
	for _, run := range slices.Concat(c.Base.measured, c.Candidate.measured) {
		for component, netty := range nettyOf(run.Result) {
			for _, split := range netty.Splits {
				for _, part := range split.Parts {
					keys[partKey{nettyKey{component, split.Figure}, split.By, part.Name}] = true
				}
			}
		}
	}
	for key := range maps.Keys(keys) {
		figure := NettyFigure{key.component, key.name, c.Base.nettyRate(key.component, key.in), c.Candidate.nettyRate(key.component, key.in)}
		c.NettyParts = append(c.NettyParts, NettyPart{figure, key.by, key.part})
	}
	slices.SortFunc(c.NettyParts, func(a, b NettyPart) int {
		return cmp.Or(cmp.Compare(a.By, b.By), cmp.Compare(b.movedBytes(), a.movedBytes()),
			cmp.Compare(a.Component, b.Component), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Part, b.Part))
	})
}

// in finds the part in one recording. A part that is not listed is 0 only if the recording accounts for all events of its kind.
func (k partKey) in(netty *result.Netty) (figure result.NettyFigure, known bool) {
	for _, split := range netty.Splits {
		if split.Figure == k.name && split.By == k.by {
			figure, listed := named(split.Parts, k.part)
			_, cut := named(split.Parts, result.OtherParts)
			return figure, listed || !cut
		}
	}
	whole, recorded := named(netty.Figures, k.name)
	return result.NettyFigure{}, recorded && whole.Count == 0
}

func (f NettyFigure) movedBytes() float64 {
	none := &NettyRate{}
	return math.Abs(cmp.Or(f.Candidate, none).BytesPerMessage - cmp.Or(f.Base, none).BytesPerMessage)
}

// nettyPartsTable leaves out the parts that most runs of both sides lack.
func (c *Comparison) nettyPartsTable(by result.SplitBy) page.Table {
	table := page.Table{Columns: append([]string{"Netty by " + by.Words() + ", per message"}, nettyColumns...)}
	several := slices.ContainsFunc(c.Netty, func(f NettyFigure) bool { return f.Component != c.Netty[0].Component })
	for _, p := range c.NettyParts {
		label := p.Name + ": " + strings.Replace(p.Part, "ByteBufAllocator,", ",", 1)
		if several {
			label = p.Component + ": " + label
		}
		if p.By == by && (p.Base != nil && p.Base.PerMessage > 0 || p.Candidate != nil && p.Candidate.PerMessage > 0) {
			table.Add(p.row(label)...)
		}
	}
	return table
}
