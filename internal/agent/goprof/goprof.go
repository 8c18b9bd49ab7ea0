// Package goprof records this process between two requests, which /debug/pprof/ cannot:
// its CPU profile needs a length in advance, and it cannot turn on mutex and block sampling.
package goprof

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"runtime/pprof"
	"slices"
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/observe/pyroscope"
	"github.com/perfrun/perfrun/internal/result"
)

// The handler's paths. Begin may have a query "stream", holding a Stream as JSON.
const (
	Prefix = "/debug/perfrun/"
	Begin  = Prefix + "begin"
	End    = Prefix + "end"
	// Contention only turns on mutex and block sampling, for reading through /debug/pprof/.
	Contention = Prefix + "contention"
	// Goroutines gives their profile, and keeps the megabyte that this allocates out of the recording.
	Goroutines = Prefix + "goroutines"
)

// sampleContention keeps the cost low; the runtime scales the values back up.
func sampleContention() {
	runtime.SetMutexProfileFraction(10)
	runtime.SetBlockProfileRate(int(100 * time.Microsecond))
}

// Cumulative names the runtime's profile behind each view that counts from the process's start.
var Cumulative = map[string]string{"alloc": "heap", "mutex": "mutex", "block": "block"}

// Stream says where to send profiles while recording.
type Stream struct {
	Server pyroscope.Server
	Labels map[string]string
}

// Recording is the answer to End. Profiles are in pprof's format, and times on this machine's clock.
type Recording struct {
	From, To      time.Time
	CPU           [][]byte
	Before, After map[string][]byte // by view
	Allocated     int64
	Pauses        []result.Pause
	Streamed      pyroscope.Outcome
}

// Handler records one window at a time.
type Handler struct {
	// CanStream is for a handler that only the launcher can reach.
	CanStream bool

	mu      sync.Mutex
	current *window
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == Contention {
		sampleContention()
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if r.URL.Path == Goroutines {
		before := allocated()
		_ = pprof.Lookup("goroutine").WriteTo(w, 0) // the reader sees a failure
		if h.current != nil {
			h.current.Allocated -= allocated() - before
		}
		return
	}
	var recording *Recording
	if h.current != nil {
		recording, h.current = h.current.end(), nil
	}
	var err error
	switch {
	case r.URL.Path == Begin:
		var stream *Stream
		if text := r.FormValue("stream"); text != "" && h.CanStream {
			err = json.Unmarshal([]byte(text), &stream)
		}
		if err == nil {
			h.current, err = begin(stream)
		}
	case recording == nil:
		err = errors.New("no recording has begun since this process started")
	default:
		err = json.NewEncoder(w).Encode(recording)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
	}
}

type window struct {
	Recording
	cpu     bytes.Buffer
	session *pyroscope.Session
	stop    chan struct{}
	watcher sync.WaitGroup
}

func begin(stream *Stream) (*window, error) {
	w := &window{stop: make(chan struct{})}
	runtime.GC() // the heap profile is as of the last collection
	w.Before = snapshot()
	if stream != nil {
		// Only one CPU profile can run, so the session's is also the one that is kept.
		var err error
		if w.session, err = pyroscope.Start(stream.Server, stream.Labels); err != nil {
			w.Streamed = pyroscope.Outcome{Failed: 1, Error: err.Error()}
		}
	}
	if w.session == nil {
		if err := pprof.StartCPUProfile(&w.cpu); err != nil {
			return nil, err
		}
	}
	sampleContention()
	w.From, w.Allocated = time.Now(), -allocated()
	w.watcher.Go(w.watchPauses)
	return w, nil
}

func (w *window) end() *Recording {
	w.To = time.Now()
	w.Allocated += allocated()
	close(w.stop)
	w.watcher.Wait()
	runtime.SetMutexProfileFraction(0)
	runtime.SetBlockProfileRate(0)
	if w.session == nil {
		pprof.StopCPUProfile()
		w.CPU = [][]byte{w.cpu.Bytes()}
	}
	runtime.GC()
	w.After = snapshot()
	if w.session != nil {
		w.CPU, w.Streamed = w.session.Stop()
	}
	return &w.Recording
}

func snapshot() map[string][]byte {
	profiles := map[string][]byte{}
	for view, name := range Cumulative {
		var out bytes.Buffer
		_ = pprof.Lookup(name).WriteTo(&out, 0) // a Buffer does not fail
		profiles[view] = out.Bytes()
	}
	return profiles
}

func allocated() int64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

// watchPauses reads often, because the runtime remembers only its last 256 collections.
func (w *window) watchPauses() {
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	var stats debug.GCStats
	for seen, stopped := w.From, false; !stopped; {
		select {
		case <-ticker.C:
		case <-w.stop:
			stopped = true
		}
		debug.ReadGCStats(&stats)
		for i, end := range slices.Backward(stats.PauseEnd) {
			if end.After(seen) {
				w.Pauses = append(w.Pauses, result.Pause{At: end.Add(-stats.Pause[i]), Seconds: stats.Pause[i].Seconds()})
				seen = end
			}
		}
	}
}
