// Package runtest carries out whole runs on the in-process engine, for tests under testing/synctest.
package runtest

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/engine/inprocess"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/launch"
)

// Brief makes quickstart 100 messages a second for 10 seconds, with no warm-up.
var Brief = []string{"workload.rate=100", "workload.warmup=0s", "workload.duration=10s", "workload.devices=20"}

// Run is a finished run.
type Run struct {
	*result.Result
	Dir      string
	Progress string // all that it printed
	t        *testing.T
}

// Launch runs quickstart with Brief and then the given settings. It fails the test if the
// run leaves no result, or leaves components behind.
func Launch(ctx context.Context, t *testing.T, e *inprocess.Engine, settings ...string) Run {
	t.Helper()
	var progress bytes.Buffer
	dir, _, err := launch.Launcher{Engine: e}.Run(ctx, launch.Options{
		Scenario: "quickstart", Set: slices.Concat(Brief, settings), Output: filepath.Join(t.TempDir(), "run"), Progress: &progress,
	})
	if err != nil {
		t.Fatal(err)
	}
	written, err := result.Read(dir)
	if err != nil {
		t.Fatal(err)
	}
	if scopes := e.Scopes(); !scopes[len(scopes)-1].Closed() {
		t.Error("the components were not removed")
	}
	return Run{Result: written, Dir: dir, Progress: progress.String(), t: t}
}

// After does something to a replica of the engine's latest run, some time from now.
func After(d time.Duration, e *inprocess.Engine, replica string, do func(*inprocess.Instance)) {
	time.AfterFunc(d, func() {
		scopes := e.Scopes()
		do(scopes[len(scopes)-1].Instance(replica))
	})
}

// WantPassed checks that the run passed, and that every application got every message once and in order.
func (r Run) WantPassed() Run {
	r.t.Helper()
	d := r.Delivery
	if want := (result.Counts{Received: d.Sent * int64(r.Workload.Applications)}); r.Status != result.Passed || d.Sent == 0 || d.Counts != want {
		r.t.Fatalf("%s with %+v and %+v", r.Status, r.Problems, d)
	}
	return r
}

// WantCause checks the status and the first problem.
func (r Run) WantCause(status string, kind result.Kind, text string) Run {
	r.t.Helper()
	if r.Status != status || len(r.Problems) == 0 || r.Problems[0].Kind != kind || !strings.Contains(r.Problems[0].Message, text) {
		r.t.Fatalf("%s with %+v, want %s, first with a %s that says %q", r.Status, r.Problems, status, kind, text)
	}
	return r
}

// WantMetric checks that a metric has data, from low to high.
func (r Run) WantMetric(name string, low, high float64) {
	r.t.Helper()
	if value, found := r.Metrics[name]; !found || value < low || value > high {
		r.t.Errorf("%s = %v (has data: %t), want %v to %v", name, value, found, low, high)
	}
}

// Warned lists the kinds of the run's warnings and doubts.
func (r Run) Warned() (kinds []result.Kind) {
	for _, warning := range r.Warnings {
		kinds = append(kinds, warning.Kind)
	}
	return kinds
}
