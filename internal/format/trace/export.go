package trace

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/newfile"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/ledger"
)

// File is a run's trace, in its directory.
const File = "trace.json"

// The run is process 1, and each component a process after it. Slices of one
// thread must nest, so each kind of fault and event has a thread of its own.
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
	Scope    string          `json:"s,omitempty"` // of an instant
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
	return newfile.ReplaceWith(filepath.Join(dir, File), func(file *os.File) error { return export(file, dir, r) })
}

func export(file io.Writer, dir string, r *result.Result) (err error) {
	w := &writer{out: bufio.NewWriter(file), origin: r.Started, next: "[\n"}
	if len(r.Phases) > 0 {
		w.origin = r.Phases[0].From
	}
	w.name("process", runProcess, phaseThread, r.Scenario)
	w.name("thread", runProcess, phaseThread, "phases")
	for _, phase := range r.Phases {
		w.slice(runProcess, phaseThread, phase.Name, phase.From, phase.To)
	}
	processes := map[string]int{}
	for i, c := range r.Components {
		processes[c.Name] = runProcess + 1 + i
		err = errors.Join(err, w.component(dir, c, processes[c.Name]))
	}
	w.timed(r, processes)
	w.series(r.Series, processes)
	err = errors.Join(err, result.EachSample(dir, func(s result.Sample) { w.sample(s, processes) }))
	_, _ = w.out.WriteString("\n]\n")
	return errors.Join(err, w.out.Flush())
}

// timed writes the faults and the observers' events.
func (w *writer) timed(r *result.Result, processes map[string]int) {
	type track struct {
		process int
		name    string
	}
	threads := map[track]int{}
	thread := func(t track) int {
		if threads[t] == 0 {
			// Thread ids are global, and the low ones are the components'.
			threads[t] = runProcess + 1 + len(r.Components) + len(threads)
			w.name("thread", t.process, threads[t], t.name)
		}
		return threads[t]
	}
	for _, fault := range r.Faults {
		name := fault.Action + " " + fault.Target
		w.slice(runProcess, thread(track{runProcess, "fault: " + name}), name, fault.At, fault.Ended)
	}
	for _, e := range r.AllEvents() {
		process := cmp.Or(processes[e.Component], runProcess)
		if thread := thread(track{process, e.Name}); e.Seconds > 0 {
			w.slice(process, thread, e.Name, e.At, e.At.Add(time.Duration(e.Seconds*float64(time.Second))))
		} else {
			emit(w, event[string]{Name: e.Name, Phase: "i", Scope: "t", Process: process, Thread: thread, Micros: w.micros(e.At)})
		}
	}
}

func (w *writer) series(all []result.Series, processes map[string]int) {
	for _, series := range all {
		name := series.Name
		if series.Component != "" {
			name = series.Component + ": " + name
		}
		for _, reading := range series.Readings {
			w.counter(cmp.Or(processes[series.Component], runProcess), name, reading.At, reading.Value)
		}
	}
}

func (w *writer) sample(s result.Sample, processes map[string]int) {
	w.counter(runProcess, "published/s", s.At, s.Published)
	if !s.SendsOnly {
		w.counter(runProcess, "delivered/s", s.At, s.Delivered)
		w.counter(runProcess, "backlog", s.At, float64(s.Backlog))
	}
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
