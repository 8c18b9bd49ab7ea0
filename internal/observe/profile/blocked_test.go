package profile

import (
	"strings"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/scenario"
)

type remoteEngine struct{ engine.Engine }

func (remoteEngine) Info() engine.Info { return engine.Info{Name: "docker"} }

func TestEBPFIsRefusedOnAnotherKernel(t *testing.T) {
	p := plan{run: &observe.Context{Engine: remoteEngine{}}, component: "broker", profiling: &scenario.Profiling{}}
	if err := p.checkEBPF(); err != nil {
		t.Errorf("without the key: %v", err)
	}
	p.profiling.EBPF = true
	if err := p.checkEBPF(); exit.Code(err) != exit.BadInput || !strings.Contains(err.Error(), "components.broker.profiling.ebpf: eBPF needs") {
		t.Errorf("got %v", err)
	}
}

func TestWallIntervalAddsToTheOptions(t *testing.T) {
	for options, want := range map[string]string{"": "event=ctimer,interval=10ms,alloc=512k,wall=20000us", "wall=5ms": "wall=5ms", "event=wall": "event=wall"} {
		profiling := &scenario.Profiling{AsyncProfilerOptions: options, WallInterval: scenario.Duration(20 * time.Millisecond)}
		if got := profilerOptions(profiling, runtimeJVM, "linux"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
