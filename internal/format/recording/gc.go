package recording

import (
	"regexp"
	"slices"
	"time"
)

// GC lists the stop-the-world pauses.
type GC struct {
	Count          int     `json:"count"`
	TotalSeconds   float64 `json:"totalSeconds"`
	LongestSeconds float64 `json:"longestSeconds"`
	Pauses         []Pause `json:"pauses"` // in order of time
	// Concurrent says that the collector is ZGC or Shenandoah, which report a cycle's pauses only at its end.
	Concurrent bool `json:"-"`
}

// A Pause is one stop of all Java threads by the collector.
type Pause struct {
	Start     time.Time `json:"start"`
	Seconds   float64   `json:"seconds"`
	Name      string    `json:"name"`
	Collector string    `json:"collector,omitempty"`
	Cause     string    `json:"cause,omitempty"`
	gcID      int64
}

func (p Pause) end() time.Time { return p.Start.Add(time.Duration(p.Seconds * float64(time.Second))) }

var (
	concurrentCollector = regexp.MustCompile(`^(Z|Shenandoah)`)
	// cycleOperation matches the JVM's operations that stop it within a concurrent cycle.
	cycleOperation = regexp.MustCompile(`^([ZX](Mark(Start|End)|RelocateStart)|Shenandoah(Init|Final|Degenerated|Full)|G1(Pause|Concurrent$))`)
)

func (f *facts) gc() GC {
	collections := map[int64]Pause{}
	for _, collection := range f.collections {
		collections[collection.gcID] = collection
	}
	pauses := append([]Pause{}, f.pauses...)
	for i, pause := range pauses {
		pauses[i].Collector, pauses[i].Cause = collections[pause.gcID].Collector, collections[pause.gcID].Cause
	}
	if len(pauses) == 0 && f.settings[[2]string{"jdk.GCPhasePause", "enabled"}].value != "true" {
		pauses = append(pauses, f.collections...)
	} else {
		pauses = append(pauses, unreported(f.safepoints, pauses)...)
	}
	slices.SortStableFunc(pauses, byStart)
	gc := GC{Count: len(pauses), Pauses: pauses, Concurrent: f.concurrent}
	for _, pause := range pauses {
		gc.TotalSeconds += pause.Seconds
		gc.LongestSeconds = max(gc.LongestSeconds, pause.Seconds)
	}
	return gc
}

func byStart(a, b Pause) int { return a.Start.Compare(b.Start) }

// unreported gives the safepoints that hold none of the pauses. They are of a cycle that outlasted the recording.
func unreported(safepoints, pauses []Pause) (rest []Pause) {
	pauses = slices.SortedFunc(slices.Values(pauses), byStart)
	for _, safepoint := range safepoints {
		if i, _ := slices.BinarySearchFunc(pauses, safepoint, byStart); i == len(pauses) || pauses[i].Start.After(safepoint.end()) {
			rest = append(rest, safepoint)
		}
	}
	return rest
}
