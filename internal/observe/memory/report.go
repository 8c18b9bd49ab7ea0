package memory

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/observe/jvm"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/ledger"
)

// summarize makes a replica's ledger, or nil if it has no samples and did not run out of memory.
func (w *watched) summarize(ctx context.Context, outcome observe.Outcome) *result.Ledger {
	threads := map[string][]string{}
	var last reading
	var dumps []string
	if w.jvm {
		var err error
		last, err = w.takeJVMReadings(ctx, outcome.Profiles[w.Name], threads)
		dumps = w.takeHeapDumps()
		w.err = errors.Join(w.err, err, os.RemoveAll(w.copied()))
	}
	s := summary{window: outcome.Window}
	if err := result.EachMemorySample(w.run.Dir, w.Name, s.add); !errors.Is(err, fs.ErrNotExist) {
		w.err = errors.Join(w.err, err)
	}
	memory := &result.Ledger{Source: w.source, Runtime: w.runtime, Limit: w.limit, At: s.last.At, Tree: s.tree(threads), Growth: s.growth(), HeapDumps: dumps}
	if w.run.Engine.Info().Isolated {
		memory.Limit = cmp.Or(memory.Limit, int64(w.Component.Resources.Memory))
	}
	if memory.OutOfMemory = w.limitHit(outcome.OOMKilled[w.Name], memory.Limit, last); memory.OutOfMemory == nil && s.peaks == nil {
		return nil
	}
	return memory
}

// takeJVMReadings makes the JVM's readings the replica's samples, and returns the last.
func (w *watched) takeJVMReadings(ctx context.Context, profiles []result.Profile, threads map[string][]string) (last reading, err error) {
	processes := serverProcesses(w.copied())
	if len(processes) == 0 {
		return nil, nil
	}
	file, err := os.Create(filepath.Join(w.Dir, result.MemoryFile))
	if err != nil {
		return nil, err
	}
	out := bufio.NewWriter(file)
	for _, process := range processes {
		pools := newChunks(process.times, threads)
		for _, profile := range profiles {
			if profile.Netty != nil && profile.Recording != "" {
				err = errors.Join(err, pools.read(ctx, filepath.Join(w.run.Dir, profile.Recording)))
			}
		}
		index := 0
		err = errors.Join(err, process.each(func(r reading) {
			runtime := r.accounts()
			pools.subdivide(index, runtime)
			index++
			usage, ok := r.usage()
			if w.source = usage.MemorySource; !ok {
				usage.Memory, w.source = ledger.Totals(runtime)[""], "the JVM's own accounts"
			}
			last = r
			_ = json.NewEncoder(out).Encode(result.MemorySample{At: r.at().Add(-w.Offset), Bytes: reconcile(usage, runtime)}) // Flush reports it
		}))
	}
	w.runtime = "jvm"
	return last, errors.Join(err, out.Flush(), file.Close())
}

func (w *watched) takeHeapDumps() (kept []string) {
	entries, _ := os.ReadDir(w.copied())
	for _, entry := range entries {
		if name := entry.Name(); filepath.Ext(name) == ".hprof" {
			if err := os.Rename(filepath.Join(w.copied(), name), filepath.Join(w.Dir, name)); err != nil {
				w.err = errors.Join(w.err, err)
				continue
			}
			kept = append(kept, filepath.Join(result.ComponentDir(w.Name), name))
		}
	}
	return kept
}

// limitHit finds the limit that the replica hit. A JVM may have gone on running after it.
func (w *watched) limitHit(killed bool, limit int64, last reading) *result.OutOfMemory {
	if killed {
		return &result.OutOfMemory{Cause: ledger.CauseKernel, Limit: limit}
	}
	// A built-in client logs the broker's errors, which are not its own.
	if jvm.IsPerfrun(w.Target) {
		return nil
	}
	log, err := os.Open(filepath.Join(w.Dir, result.LogFile))
	if err != nil {
		return nil
	}
	defer func() { _ = log.Close() }()
	found := findJVMError(log)
	if found != nil && found.Cause != ledger.CauseDirect {
		found.Limit = last[found.Cause+".max"]
	}
	return found
}
