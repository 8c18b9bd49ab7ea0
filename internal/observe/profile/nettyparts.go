package profile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/format/recording"
	"github.com/perfrun/perfrun/internal/result"
)

// maxParts bounds each split in result.json. The summary's own file has them all.
const maxParts = 50

// nettySplits divides each kind of event by allocator, by thread pool and by call site.
func nettySplits(netty *recording.Netty) (splits []result.NettySplit) {
	for _, kind := range nettyKinds(netty) {
		allocators, pools, sites := parts{}, parts{}, parts{}
		for _, g := range netty.Groups {
			if g.Event == kind.event {
				allocators.add(strings.Join(strings.Fields(g.Allocator+" "+g.Memory+" "+g.Chunk), ", "), g.Flow)
			}
		}
		for _, pool := range netty.ThreadPools {
			pools.add(pool.Name, pool.Of(kind.event))
		}
		stacks := false
		for _, site := range netty.CallSites {
			if site.Event == kind.event {
				sites.add(site.Name(), site.Flow)
				stacks = stacks || site.Method != ""
			}
		}
		split := func(by result.SplitBy, p parts) {
			if len(p) > 0 {
				splits = append(splits, result.NettySplit{Figure: kind.name, By: by, Parts: p.largest()})
			}
		}
		split(result.ByAllocator, allocators)
		split(result.ByThreadPool, pools)
		if stacks {
			split(result.ByCallSite, sites)
		}
	}
	return splits
}

type parts map[string]result.NettyFigure

func (p parts) add(name string, flow recording.Flow) {
	if flow.Count > 0 {
		p[name] = figure(name, flow).Plus(p[name])
	}
}

// largest has the most bytes first, and adds up what is beyond maxParts.
func (p parts) largest() []result.NettyFigure {
	all := slices.SortedFunc(maps.Values(p), func(a, b result.NettyFigure) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Name, b.Name))
	})
	if len(all) <= maxParts {
		return all
	}
	others := result.NettyFigure{Name: result.OtherParts}
	for _, f := range all[maxParts:] {
		others = others.Plus(f)
	}
	return append(all[:maxParts], others)
}
