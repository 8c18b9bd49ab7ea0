package profile

import (
	"context"
	"errors"
	"time"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/observe/blockedtime"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/wait"
)

// listInterval is how soon a process that starts during the window is watched.
const listInterval = 250 * time.Millisecond

func (p *plan) checkEBPF() error {
	if !p.profiling.EBPF {
		return nil
	}
	err := errors.New("eBPF needs the component on the launcher's own kernel, which takes --engine local, or a Docker daemon on this machine and not in a virtual one")
	if p.run.Engine.Info().SameKernel {
		err = blockedtime.Check()
	}
	if err != nil {
		return exit.Inputf("components.%s.profiling.ebpf: %w; without that key, the off-CPU view and run-queue times need no privilege", p.component, err)
	}
	return nil
}

// apply attaches a replica's recorder, with eBPF around it if that was asked for.
func (p *plan) apply(r replica) (recorder, error) {
	attached, err := p.attach(r)
	if err != nil || attached == nil || !p.profiling.EBPF {
		return attached, err
	}
	return &tracedRecorder{recorder: attached, target: r}, nil
}

// tracedRecorder adds eBPF's account of the window to a recorder.
type tracedRecorder struct {
	recorder
	target replica

	stop    func() // nil outside a window
	blocked *result.Blocked
	failure error
}

func (t *tracedRecorder) begin(ctx context.Context) {
	t.recorder.begin(ctx)
	t.endTrace()
	lister, ok := t.target.Instance.(engine.ProcessLister)
	if t.blocked = nil; !ok {
		t.failure = errors.New("its engine does not list its processes")
		return
	}
	var tracer *blockedtime.Tracer
	if tracer, t.failure = blockedtime.Start(); t.failure != nil {
		return
	}
	failure := tracer.Watch(lister.Processes())
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		for failure == nil && wait.Sleep(ctx, listInterval) == nil {
			failure = tracer.Watch(lister.Processes())
		}
	}()
	t.stop = func() {
		cancel()
		<-done
		blocked, err := tracer.Stop()
		if t.failure = errors.Join(failure, err); t.failure == nil && len(blocked.Pools) == 0 {
			t.failure = errors.New("none of its processes was found on this kernel; run perfrun on the machine of the Docker daemon, where it can read the containers' cgroups")
		}
		if t.failure == nil {
			t.blocked = blocked
		}
	}
}

func (t *tracedRecorder) endTrace() {
	if t.stop != nil {
		t.stop()
		t.stop = nil
	}
}

func (t *tracedRecorder) end(ctx context.Context) {
	// Side by side, as reading the kernel's symbols must not lengthen a Go profile.
	ended := make(chan struct{})
	go func() { defer close(ended); t.endTrace() }()
	t.recorder.end(ctx)
	<-ended
}

func (t *tracedRecorder) report(ctx context.Context, window *result.Window) []analysis {
	analyses := t.recorder.report(ctx, window)
	if t.failure != nil {
		t.target.warn("%s has no blocked time from eBPF: %v", t.target.Name, t.failure)
	}
	if t.blocked != nil {
		if len(analyses) == 0 {
			analyses = []analysis{{Profile: result.Profile{Name: t.target.Name, Recorder: "eBPF"}}}
		}
		analyses[0].Blocked = t.blocked
	}
	return analyses
}
