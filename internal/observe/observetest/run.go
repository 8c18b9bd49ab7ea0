package observetest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/agent/goprof"
	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/resulttest"
	"github.com/perfrun/perfrun/internal/scenario"
)

var errUnsupported = errors.New("the conformance suite starts no programs")

// windowLength is the length of a run's measured window, which starts at resulttest.At(0).
const windowLength = 10 * time.Second

// fakeRun is a run of perfrun's own components, without any process behind them.
// Each replica has figures of its own, so that a mix-up shows.
type fakeRun struct {
	observe.Context
	observers observe.Set
	seconds   atomic.Int64 // on the run's clock

	mu       sync.Mutex
	warnings []result.Warning
}

func newRun(t *testing.T, replicas ...string) *fakeRun {
	r := &fakeRun{}
	r.Context = observe.Context{
		ID: "conformance", Name: "conformance", Dir: t.TempDir(), Engine: fakeEngine{}, Scope: fakeScope{},
		Scenario: &scenario.Scenario{Components: map[string]*scenario.Component{}},
		Get:      func(context.Context, string) ([]byte, error) { return nil, errUnsupported },
		Now:      func() time.Time { return resulttest.At(float64(r.seconds.Load())) },
		Notify:   func(string) {},
		Warn: func(w result.Warning) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.warnings = append(r.warnings, w)
		},
	}
	for _, name := range replicas {
		component, _, _ := strings.Cut(name, "-")
		r.Scenario.Components[component] = &scenario.Component{Profiling: &scenario.Profiling{}}
		target := &observe.Target{
			Name: name, Component: r.Scenario.Components[component], Spec: engine.Spec{Name: name, Component: component},
			Dir: filepath.Join(r.Dir, result.ComponentDir(name)), Stop: func(context.Context) error { return nil },
		}
		target.Running = func() bool { return target.Instance != nil }
		if err := os.MkdirAll(target.Dir, 0o755); err != nil {
			t.Fatal(err)
		}
		r.Targets = append(r.Targets, target)
	}
	return r
}

// size is a figure that is different for each replica.
func size(replica string) int64 { return int64(crc32.ChecksumIEEE([]byte(replica))%1000) + 1 }

func (r *fakeRun) start() {
	for _, target := range r.Targets {
		target.Instance, target.Agent = fakeInstance{}, fakeAgent(size(target.Name))
	}
}

// measure takes the observers through a window with a sample each second.
func (r *fakeRun) measure(ctx context.Context) *result.Window {
	window := &result.Window{From: r.Now(), Messages: 1000}
	r.observers.Begin(ctx)
	for range windowLength / time.Second {
		second := r.seconds.Add(1)
		var targets sync.WaitGroup
		for _, target := range r.Targets {
			usage := engine.Usage{CPU: time.Duration(second*size(target.Name)) * time.Millisecond, Memory: size(target.Name) << 20, MemorySource: "process"}
			targets.Go(func() {
				for _, sampler := range r.observers.Samplers() {
					sampler.Sample(ctx, target, r.Now(), usage)
				}
			})
		}
		targets.Wait()
	}
	window.To = r.Now()
	return window
}

// finish collects and reports. The result lists the components by name, whatever the order of the targets.
func (r *fakeRun) finish(ctx context.Context, window *result.Window) *result.Result {
	r.observers.Collect(ctx)
	res := &result.Result{Window: window, Metrics: map[string]float64{}}
	for _, target := range r.Targets {
		res.Components = append(res.Components, result.Component{Name: target.Name, Component: target.Spec.Component})
	}
	slices.SortFunc(res.Components, func(a, b result.Component) int { return cmp.Compare(a.Name, b.Name) })
	r.observers.Report(ctx, res)
	res.Warnings = r.warnings
	return res
}

// fakeAgent has a recording of the window with one GC pause, and nothing else.
func fakeAgent(size int64) func(context.Context, string) ([]byte, error) {
	return func(_ context.Context, path string) ([]byte, error) {
		switch path {
		case goprof.Begin:
			return nil, nil
		case goprof.End:
			var cpu bytes.Buffer
			if err := (&pprof.Profile{PeriodType: &pprof.ValueType{}}).Write(&cpu); err != nil {
				return nil, err
			}
			return json.Marshal(goprof.Recording{
				From: resulttest.At(0), To: resulttest.At(0).Add(windowLength), CPU: [][]byte{cpu.Bytes()}, Allocated: size,
				Pauses: []result.Pause{{At: resulttest.At(float64(size) / 1000), Seconds: float64(size) / 1e6}},
			})
		}
		return nil, errUnsupported
	}
}

// The fakes leave out the methods that only the owner of a run calls.
type (
	fakeEngine   struct{ engine.Engine }
	fakeScope    struct{ engine.Scope }
	fakeInstance struct{ engine.Instance }
)

func (fakeEngine) Info() engine.Info { return engine.Info{Name: "fake", OS: "linux"} }

func (fakeScope) Root(string) string                                  { return "" }
func (fakeScope) AgentPath() string                                   { return "/perfrun" }
func (fakeScope) Endpoint(host string, port int) (string, int, error) { return host, port, nil }
func (fakeScope) Create(context.Context, engine.Spec) (engine.Instance, error) {
	return nil, errUnsupported
}

func (fakeInstance) Exec(context.Context, engine.ExecSpec) (int, error) { return 0, errUnsupported }
func (fakeInstance) Signal(context.Context, syscall.Signal) error       { return errUnsupported }
func (fakeInstance) CopyIn(context.Context, []engine.File) error        { return errUnsupported }
func (fakeInstance) CopyOut(context.Context, string, string) error      { return fs.ErrNotExist }
