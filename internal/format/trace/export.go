package trace

import (
	"bufio"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/ledger"
)

// File is a run's trace, in its directory.
const File = "trace.json"

// The run is process 1, and each component a process after it. Slices of one
// thread must nest, so each kind of fault has a thread of its own.
const (
	runProcess  = 1
	phaseThread = 1
)

type event[Args any] struct {
	Name     string          `json:"name"`
	Phase    string          `json:"ph"`
	Process  int             `json:"pid"`
	Thread   int             `json:"tid"`
	Micros   int64           `json:"ts"`
	Duration int64           `json:"dur,omitempty"`
	Args     map[string]Args `json:"args,omitempty"`
}

type writer struct {
	out    *bufio.Writer
	origin time.Time
	next   string // what comes before the next event
}

func (w *writer) micros(at time.Time) int64 { return max(at.Sub(w.origin).Microseconds(), 0) }

func emit[Args any](w *writer, e event[Args]) {
	if data, err := json.Marshal(e); err == nil {
		_, _ = w.out.Write(append([]byte(w.next), data...)) // Flush reports it
		w.next = ",\n"
	}
}

func (w *writer) name(kind string, process, thread int, name string) {
	emit(w, event[string]{Name: kind + "_name", Phase: "M", Process: process, Thread: thread, Args: map[string]string{"name": name}})
}

func (w *writer) slice(process, thread int, name string, from, to time.Time) {
	emit(w, event[string]{Name: name, Phase: "X", Process: process, Thread: thread, Micros: w.micros(from), Duration: max(w.micros(to)-w.micros(from), 1)})
}

func (w *writer) counter(process int, name string, at time.Time, value float64) {
	emit(w, event[float64]{Name: name, Phase: "C", Process: process, Thread: process, Micros: w.micros(at), Args: map[string]float64{"value": value}})
}

// Export writes the trace of the run in dir.
func Export(dir string, r *result.Result) error {
	file, err := os.Create(filepath.Join(dir, File))
	if err != nil {
		return err
	}
	w := &writer{out: bufio.NewWriter(file), origin: r.Started, next: "[\n"}
	if len(r.Phases) > 0 {
		w.origin = r.Phases[0].From
	}
	w.name("process", runProcess, phaseThread, r.Scenario)
	w.name("thread", runProcess, phaseThread, "phases")
	for _, phase := range r.Phases {
		w.slice(runProcess, phaseThread, phase.Name, phase.From, phase.To)
	}
	w.faults(r)
	processes := map[string]int{}
	for i, c := range r.Components {
		processes[c.Name] = runProcess + 1 + i
		err = errors.Join(err, w.component(dir, c, processes[c.Name]))
	}
	err = errors.Join(err, result.EachSample(dir, func(s result.Sample) { w.sample(s, processes) }))
	_, _ = w.out.WriteString("\n]\n")
	return errors.Join(err, w.out.Flush(), file.Close())
}

func (w *writer) faults(r *result.Result) {
	threads := map[string]int{}
	for _, fault := range r.Faults {
		name := fault.Action + " " + fault.Target
		if threads[name] == 0 {
			// Thread ids are global, and the low ones are the components'.
			threads[name] = runProcess + 1 + len(r.Components) + len(threads)
			w.name("thread", runProcess, threads[name], "fault: "+name)
		}
		w.slice(runProcess, threads[name], name, fault.At, fault.Ended)
	}
}

func (w *writer) sample(s result.Sample, processes map[string]int) {
	w.counter(runProcess, "published/s", s.At, s.Published)
	w.counter(runProcess, "delivered/s", s.At, s.Delivered)
	w.counter(runProcess, "backlog", s.At, float64(s.Backlog))
	if s.Latency != nil {
		w.counter(runProcess, "latency p50 ms", s.At, s.Latency.P50*1e3)
		w.counter(runProcess, "latency p99 ms", s.At, s.Latency.P99*1e3)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Components)) {
		w.counter(processes[name], name+": cores", s.At, s.Components[name].Cores)
	}
}

func (w *writer) component(dir string, c result.Component, process int) error {
	w.name("process", process, process, c.Name)
	w.name("thread", process, process, "GC pauses")
	for _, profile := range c.Profiles {
		for _, pause := range profile.GCPauses {
			w.slice(process, process, "GC pause", pause.At, pause.At.Add(time.Duration(pause.Seconds*float64(time.Second))))
		}
	}
	err := result.EachMemorySample(dir, c.Name, func(s result.MemorySample) {
		// The total goes first, so that a reader pairs it with the accounts of its own instant.
		w.counter(process, c.Name+": memory", s.At, float64(ledger.Totals(s.Bytes)[""]))
		outline := ledger.Outline(s.Bytes)
		for _, name := range slices.Sorted(maps.Keys(outline)) {
			w.counter(process, c.Name+": "+name, s.At, float64(outline[name]))
		}
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
