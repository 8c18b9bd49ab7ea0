package profile

import (
	"context"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/format/recording"
	"github.com/perfrun/perfrun/internal/newfile"
	"github.com/perfrun/perfrun/internal/result"
)

// addNetty reads the whole recording, so that live bytes include the chunks from before the window.
func (j *jfrRecorder) addNetty(ctx context.Context, a *analysis, c *capture, whole string, window *result.Window) error {
	registered := func(event string) bool {
		name := "io.netty." + event
		return c.jdk[name+"#enabled"] == "true" || c.events[name]+c.events[name+"Event"]+c.events[event+"Event"] > 0
	}
	if !slices.ContainsFunc([]string{"AllocateChunk", "FreeChunk", "AllocateBuffer", "ReallocateBuffer"}, registered) {
		return nil
	}
	// Netty registers an event when it first needs it, so one that was asked for and never
	// registered did not happen. Only ReturnChunk is missing from some releases.
	recorded := func(event string) bool {
		asked := j.plan.configuration != nil && j.plan.configuration.settings["io.netty."+event+"#enabled"] == "true"
		return registered(event) || asked && event != "ReturnChunk"
	}
	netty, err := recording.SummarizeNetty(ctx, whole, recording.NettyOptions{
		Messages: window.Messages, From: a.From.Add(j.Offset), To: a.To.Add(j.Offset),
	})
	if err != nil {
		return err
	}
	path, name := j.file(a.Name + ".measurement.netty-allocator.json")
	if err := newfile.ReplaceJSON(path, netty); err != nil {
		return err
	}
	a.Netty = nettyOverview(netty, recorded)
	a.Netty.File = name
	if recorded("AllocateChunk") && recorded("FreeChunk") {
		a.churned = new(float64(netty.ChunkAllocations.Count + netty.ChunkFrees.Count))
	}
	return nil
}

type nettyKind struct {
	event, name string
	flow        recording.Flow
}

func nettyKinds(netty *recording.Netty) []nettyKind {
	return []nettyKind{
		{"AllocateBuffer", "buffer allocations", netty.BufferAllocations},
		{"FreeBuffer", "buffer frees", netty.BufferFrees},
		{"ReallocateBuffer", "buffer reallocations", netty.Reallocations},
		{"AllocateChunk", "chunk allocations", netty.ChunkAllocations},
		{"FreeChunk", "chunk frees", netty.ChunkFrees},
		{"ReturnChunk", "chunk returns", netty.ChunkReturns},
	}
}

// nettyOverview leaves out the kinds of event that were off, which would read as zero.
func nettyOverview(netty *recording.Netty, recorded func(event string) bool) *result.Netty {
	overview := &result.Netty{Splits: nettySplits(netty)}
	for _, kind := range nettyKinds(netty) {
		if recorded(kind.event) {
			overview.Figures = append(overview.Figures, figure(kind.name, kind.flow))
		}
	}
	for _, group := range netty.Groups {
		if what, ok := strings.CutPrefix(group.Event, "Allocate"); ok {
			words := strings.Fields(strings.Join([]string{group.Allocator, group.Memory, group.Chunk, group.Scope}, " "))
			overview.Groups = append(overview.Groups, figure(strings.ToLower(what)+"s: "+strings.Join(words, ", "), group.Flow))
		}
	}
	buffers := netty.BufferAllocations.Count > 0
	for _, size := range netty.BufferSizes {
		if buffers {
			overview.Sizes = append(overview.Sizes, figure(size.Label, size.Flow))
		}
	}
	for _, pool := range netty.ThreadPools[:min(len(netty.ThreadPools), hottestMethods)] {
		flow := pool.Chunks
		if buffers {
			flow = pool.Buffers
		}
		if flow.Count > 0 {
			overview.Threads = append(overview.Threads, figure(pool.Name, flow))
		}
	}
	for _, finding := range netty.Findings {
		overview.Findings = append(overview.Findings, finding.Message)
	}
	return overview
}

func figure(name string, flow recording.Flow) result.NettyFigure {
	f := result.NettyFigure{Name: name, Count: flow.Count, Bytes: flow.Bytes, PerSecond: flow.PerSecond}
	if flow.PerMessage != nil && flow.BytesPerMessage != nil {
		f.PerMessage, f.BytesPerMessage = *flow.PerMessage, *flow.BytesPerMessage
	}
	return f
}
