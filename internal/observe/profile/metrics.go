package profile

import (
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
)

// analysis is a profile and what it adds to the metrics. A nil figure was not recorded.
type analysis struct {
	result.Profile
	allocated *float64 // bytes
	churned   *float64 // Netty chunks allocated and freed
	sawGC     bool     // collections would have been recorded
	streamed  bool     // Pyroscope has it already
	stalls    []measure.Wait
}

// sampledAllocation is for a recording in which allocation was sampled. Too little for one sample is zero, and not unknown.
func (a *analysis) sampledAllocation() *float64 {
	if alloc := a.view("alloc"); alloc != nil {
		return new(alloc.Total)
	}
	return new(0.0)
}

// addMetrics gives a figure only when every recording of every replica has it,
// since a sum over a part would pass for an improvement.
func addMetrics(metrics map[string]float64, window *result.Window, component string, replicas [][]analysis) {
	if window == nil || window.Messages == 0 {
		return
	}
	var allocated, churned, longestPause float64
	hasAllocated, hasChurned, hasGC := true, true, true
	for _, analyses := range replicas {
		if !covers(analyses, window) {
			return
		}
		for _, a := range analyses {
			if hasAllocated = hasAllocated && a.allocated != nil; hasAllocated {
				allocated += *a.allocated
			}
			if hasChurned = hasChurned && a.churned != nil; hasChurned {
				churned += *a.churned
			}
			hasGC = hasGC && a.sawGC
			for _, pause := range a.GCPauses {
				longestPause = max(longestPause, pause.Seconds)
			}
		}
	}
	if hasAllocated {
		metrics["alloc.perMessage."+component] = allocated / float64(window.Messages)
	}
	if hasChurned {
		metrics["netty.chunkChurn."+component] = churned / window.To.Sub(window.From).Seconds()
	}
	if hasGC {
		metrics["gc.pauseMax."+component] = longestPause
	}
}

// covers reports whether recordings reach from the window's start to its end. Between two, the process was down.
func covers(analyses []analysis, window *result.Window) bool {
	slack := window.To.Sub(window.From)/50 + 50*time.Millisecond
	return len(analyses) > 0 && analyses[0].From.Sub(window.From) <= slack && window.To.Sub(analyses[len(analyses)-1].To) <= slack
}
