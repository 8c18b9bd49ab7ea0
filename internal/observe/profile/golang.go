package profile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/agent/goprof"
	"github.com/perfrun/perfrun/internal/observe/jvm"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/wait"
)

const (
	requestTimeout = 30 * time.Second
	// maxSlice is the most of a profile that is lost when the process is killed.
	// The gap between two slices is at most about a tenth of a second.
	maxSlice    = 10 * time.Second
	aimedSlices = 300
)

// goRecorder records a Go program. perfrun's own processes start and stop on request;
// any other is read through /debug/pprof/, with its CPU profile in slices.
type goRecorder struct {
	replica
	exact   bool
	stop    chan struct{}
	done    chan struct{}
	cancel  context.CancelFunc
	started bool

	recording goprof.Recording
	failure   error
	stalls    stallWatcher
}

func (g *goRecorder) get(ctx context.Context, path string, takes time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, takes+requestTimeout)
	defer cancel()
	switch {
	case g.Agent != nil:
		return g.Agent(ctx, path)
	case g.Component.Pprof == 0:
		return nil, errors.New("it has no pprof port; set pprof to the port of its /debug/pprof endpoint")
	}
	return g.run.Get(ctx, fmt.Sprintf("http://%s:%d%s", g.Name, g.Component.Pprof, path))
}

func (g *goRecorder) begin(ctx context.Context) {
	g.recording, g.failure, g.started = goprof.Recording{}, nil, true
	g.watchStalls(ctx)
	// A killed process loses a profile of the whole window, so one that may be killed is recorded in slices.
	if g.exact = g.Agent != nil || jvm.IsPerfrun(g.Target) && !g.mayBeKilled(); g.exact {
		path := goprof.Begin
		if g.Agent != nil && g.run.Scenario.Pyroscope != nil {
			stream, _ := json.Marshal(goprof.Stream{Server: server(g.run), Labels: g.labels()}) // only strings
			path += "?stream=" + url.QueryEscape(string(stream))
		}
		_, g.failure = g.get(ctx, path, 0)
		return
	}
	g.recording.Before = map[string][]byte{}
	g.snapshot(ctx, g.recording.Before, "alloc", "mutex", "block")
	g.recording.From = g.run.Now()
	g.stop, g.done = make(chan struct{}), make(chan struct{})
	ctx, g.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go g.slice(ctx)
}

func (g *goRecorder) mayBeKilled() bool {
	return g.Component.Supervised() || slices.ContainsFunc(g.run.Scenario.Faults, func(f scenario.Fault) bool {
		return f.Action.Occupies().Takes(g.Spec.Component, g.Name)
	})
}

func (g *goRecorder) snapshot(ctx context.Context, profiles map[string][]byte, views ...string) {
	for _, view := range views {
		if content, err := g.get(ctx, "/debug/pprof/"+goprof.Cumulative[view]+"?gc=1", 0); err == nil {
			profiles[view] = content
		}
	}
}

// slice takes CPU profiles back to back. A sample's time is only known to its slice,
// so they are as short as they can be without a long run having too many. A pair has no use for the times,
// and takes long ones until its planned end, since each costs the program CPU time.
func (g *goRecorder) slice(ctx context.Context) {
	defer close(g.done)
	began, longest := time.Now(), maxSlice
	if g.mayBeKilled() {
		longest = 2 * time.Second
	}
	for {
		if jvm.IsPerfrun(g.Target) {
			_, _ = g.get(ctx, goprof.Contention, 0) // each time, since it may have restarted; a failure shows below
		}
		elapsed := time.Since(began)
		length := min(max(max(g.run.Scenario.Workload.Duration.Std(), elapsed)/aimedSlices, time.Second), longest)
		if g.run.Paired {
			length = min(max(g.run.Scenario.Workload.Duration.Std()-elapsed, elapsed/20, time.Second), longest)
		}
		content, err := g.get(ctx, fmt.Sprintf("/debug/pprof/profile?seconds=%d", length/time.Second), length)
		var pause time.Duration
		if err == nil {
			g.recording.CPU = append(g.recording.CPU, content)
		} else {
			g.failure, pause = err, 200*time.Millisecond
		}
		select {
		case <-g.stop:
			return
		default:
			_ = wait.Sleep(ctx, pause) // the context ends only after stop is closed
		}
	}
}

func (g *goRecorder) end(ctx context.Context) {
	if !g.started {
		return
	}
	g.started = false
	g.stalls.stop()
	if g.exact {
		if g.failure != nil {
			return
		}
		var content []byte
		if content, g.failure = g.get(ctx, goprof.End, 0); g.failure == nil {
			g.failure = json.Unmarshal(content, &g.recording)
		}
		return
	}
	g.recording.To = g.run.Now()
	close(g.stop)
	defer g.cancel()
	defer context.AfterFunc(ctx, g.cancel)()
	g.recording.After = map[string][]byte{}
	g.snapshot(ctx, g.recording.After, "mutex", "block")
	<-g.done
	g.snapshot(ctx, g.recording.After, "alloc") // its collection would be in the last CPU slice
}

func (g *goRecorder) collect(context.Context) {}
