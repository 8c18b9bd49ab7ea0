package profile

import (
	"bytes"
	"errors"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/agent/goprof"
	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/format/jfc"
	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/scenario"
)

func TestAGoProgramThatAllocatesTooLittleToSampleHasZero(t *testing.T) {
	encode := func(samples ...*pprof.Sample) []byte {
		types := []*pprof.ValueType{{Type: "alloc_objects", Unit: "count"}, {Type: "alloc_space", Unit: "bytes"}}
		var out bytes.Buffer
		if err := (&pprof.Profile{SampleType: types, PeriodType: types[1], Sample: samples}).Write(&out); err != nil {
			t.Fatal(err)
		}
		return out.Bytes()
	}
	atStartUp := encode(&pprof.Sample{Value: []int64{1, 1 << 20}})
	for name, c := range map[string]struct {
		heap    []byte
		failure error
		known   bool
	}{
		"nothing since start-up":   {atStartUp, nil, true},
		"sampling is off":          {encode(), nil, false},
		"no profile":               {nil, nil, false},
		"it did not always answer": {atStartUp, errors.New("refused"), false},
	} {
		dir, heaps := t.TempDir(), map[string][]byte{"alloc": c.heap}
		g := &goRecorder{
			replica: replica{&observe.Context{Dir: dir, Warn: func(result.Warning) {}}, &observe.Target{Name: "proxy", Dir: dir, Component: &scenario.Component{}, Instance: struct{ engine.Instance }{}}},
			failure: c.failure, recording: goprof.Recording{CPU: [][]byte{encode()}, Before: heaps, After: heaps},
		}
		allocated := g.report(t.Context(), &result.Window{To: time.Unix(1, 0)})[0].allocated
		if (allocated != nil) != c.known || c.known && *allocated != 0 {
			t.Errorf("%s: %v", name, allocated)
		}
	}
}

func TestAJVMWithoutAllocationSamplesHasZeroOnlyIfItWasSampled(t *testing.T) {
	profiled, sampling := jfc.Settings{"jdk.ActiveRecording#event": "ctimer"}, jfc.Settings{"jdk.ObjectAllocationSample#enabled": "true"}
	for name, c := range map[string]struct {
		plan    plan
		capture capture
		want    bool
	}{
		"async-profiler":  {plan{library: &library{}, options: "event=ctimer,alloc=512k"}, capture{profiler: profiled}, true},
		"CPU only":        {plan{library: &library{}, options: "event=ctimer"}, capture{profiler: profiled}, false},
		"samples lost":    {plan{library: &library{}, options: "alloc=512k"}, capture{jdk: sampling}, false},
		"JFR":             {plan{}, capture{jdk: sampling}, true},
		"JFR, turned off": {plan{}, capture{}, false},
		"salvaged":        {plan{}, capture{jdk: sampling, salvaged: true}, false},
	} {
		c.plan.runtime = runtimeJVM
		if got := (&jfrRecorder{plan: &c.plan}).sampledAllocations(&c.capture); got != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}
