package profile

import (
	"fmt"
	"testing"

	"github.com/perfrun/perfrun/internal/format/recording"
	"github.com/perfrun/perfrun/internal/result"
)

func TestNettySplitsAddUp(t *testing.T) {
	const pools = maxParts + 10
	one, half := recording.Flow{Count: 1, Bytes: 8}, recording.Flow{Count: pools / 2, Bytes: 4 * pools}
	netty := &recording.Netty{
		Groups: []recording.NettyGroup{
			{Event: "FreeChunk", Allocator: "A", Memory: "direct", Chunk: "pooled", Scope: "shared", Flow: half},
			{Event: "FreeChunk", Allocator: "A", Memory: "direct", Chunk: "pooled", Scope: "thread-local", Flow: half},
		},
		CallSites: []recording.CallSite{{Event: "FreeChunk", Flow: one}}, // without a stack, which makes no split
	}
	for i := range pools {
		netty.ThreadPools = append(netty.ThreadPools, recording.ThreadPool{Name: fmt.Sprint("pool", i), ChunkFrees: one})
	}
	splits := nettySplits(netty)
	if len(splits) != 2 || splits[0].Parts[0].Name != "A, direct, pooled" || splits[1].Parts[maxParts].Name != result.OtherParts {
		t.Fatalf("%+v", splits)
	}
	for _, split := range splits {
		var sum result.NettyFigure
		for _, part := range split.Parts {
			sum = sum.Plus(part)
		}
		if split.Figure != "chunk frees" || sum.Count != pools || sum.Bytes != 8*pools {
			t.Errorf("%s by %s add up to %+v", split.Figure, split.By, sum)
		}
	}
}
