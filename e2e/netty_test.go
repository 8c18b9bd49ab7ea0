package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/testenv"
)

// wantOnlyAllocator goes by the whole recording, since the live chunks include those from before the window.
func (r *run) wantOnlyAllocator(name, allocator string) {
	r.t.Helper()
	summary := r.read(r.profile(name).Netty.File)
	for _, known := range []string{"AdaptiveByteBufAllocator", "PooledByteBufAllocator"} {
		if used := strings.Contains(summary, `"allocator": "`+known); used != (known == allocator) {
			r.t.Errorf("%s should use only %s, but its use of %s is %v", name, allocator, known, used)
		}
	}
}

func TestNettyChunksOfPulsarOnThePooledAllocator(t *testing.T) {
	testenv.NeedDocker(t)
	t.Parallel()
	// Without a warm-up, the pool has to grow for these messages within the window.
	load := set("workload.rate=4", "workload.payload=4MiB", "workload.warmup=0s", "workload.duration=2s")
	r := startRun(t, withProfiler(t, append([]string{"run", "pulsar-smoke", "--extends", "profile-broker", "--extends", "pulsar-allocator-pooled"}, load...)...)...).finish(0)
	r.wantOnlyAllocator("broker", "PooledByteBufAllocator")
	r.wantFrames("broker", "netty-chunks", "io.netty.buffer.PoolArena.allocate")
	splits := r.profile("broker").Netty.Splits
	i := slices.IndexFunc(splits, func(s result.NettySplit) bool { return s.Figure == "chunk allocations" && s.By == result.ByCallSite })
	if i < 0 || strings.Contains(splits[i].Parts[0].Name, "Allocator") || splits[i].Parts[0].Bytes < 8<<20 {
		t.Fatalf("%+v", splits)
	}
	wantText(t, r.read(result.PageFile), "Call sites of chunk allocations", "Netty chunks flame graph", "Thread pools of chunk allocations")
}
