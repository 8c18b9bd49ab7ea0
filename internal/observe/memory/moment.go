package memory

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/ledger"
)

// nearby is how far from an OOM a reading shows that its JVM was running then: two of the sampler's intervals.
const nearby = time.Second

// moment is one reading of one JVM.
type moment struct {
	process, index int
	reading        reading
}

// findMoment picks the reading that shows an OOM at a time of the JVMs' clock. The log does not
// say which JVM it came from, and memory may fill between two readings. So of those just before
// and after, in each JVM that was running, it takes the one nearest to the limit. A JVM that
// is out of heap may have long been unable to take any, and then its last is all there is.
func findMoment(processes []jvmProcess, oom *result.OutOfMemory, at time.Time) (best moment, err error) {
	var latest moment
	for n, process := range processes {
		after, _ := slices.BinarySearchFunc(process.times, at, time.Time.Compare)
		if after == 0 {
			continue
		}
		index := -1
		err = errors.Join(err, process.each(func(r reading) {
			if index++; index == after-1 && (latest.reading == nil || r.at().After(latest.reading.at())) {
				latest = moment{n, index, r}
			}
			near := r.at().Sub(at).Abs() <= nearby
			before := index == after-1 && (near || after < len(process.times))
			if (before || index == after && near) && (best.reading == nil || r.fullness(oom) > best.reading.fullness(oom)) {
				best = moment{n, index, r}
			}
		}))
	}
	if best.reading == nil {
		return latest, err
	}
	return best, err
}

// fullness orders readings by how near they are to an OOM's limit.
func (r reading) fullness(oom *result.OutOfMemory) float64 {
	switch oom.Cause {
	case ledger.CauseHeap:
		return float64(r["heap.used"]) / float64(max(r["heap.max"], 1))
	case ledger.CauseMetaspace:
		if limit := r["metaspace.max"]; limit > 0 {
			return float64(r["metaspace"]) / float64(limit)
		}
		return 0
	case ledger.CauseDirect:
		if used := r.accounts()[direct]; oom.Limit == 0 || used <= oom.Limit {
			return float64(used)
		}
		return 0 // this JVM has another limit
	}
	return float64(ledger.Totals(r.accounts())[""])
}

// addJVMMoments gives each OOM the tree and the limit of its own JVM at that time.
func (w *watched) addJVMMoments(ctx context.Context, all []*result.OutOfMemory, processes []jvmProcess, profiles []result.Profile) (err error) {
	wanted := map[int]map[int][]*result.OutOfMemory{} // by process and index
	for _, oom := range all {
		found, failed := findMoment(processes, oom, oom.At.Add(w.Offset))
		if err = errors.Join(err, failed); found.reading == nil {
			continue
		}
		if oom.Cause == ledger.CauseHeap || oom.Cause == ledger.CauseMetaspace {
			oom.Limit = found.reading[oom.Cause+".max"]
		}
		if wanted[found.process] == nil {
			wanted[found.process] = map[int][]*result.OutOfMemory{}
		}
		wanted[found.process][found.index] = append(wanted[found.process][found.index], oom)
	}
	for process, byIndex := range wanted {
		var s summary
		threads, index := map[string][]string{}, 0
		err = errors.Join(err, w.eachJVMSample(ctx, processes[process], profiles, threads, func(sample result.MemorySample, _ string) {
			s.add(sample)
			for _, oom := range byIndex[index] {
				s.showIn(oom, threads)
			}
			index++
		}))
	}
	return err
}

// showIn gives an OOM the tree as it stands, if there is one.
func (s *summary) showIn(oom *result.OutOfMemory, threads map[string][]string) {
	if s.peaks != nil {
		oom.Tree, oom.SampledAt = new(s.tree(threads)), s.last.At
	}
}
