package profile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/observe/imagejob"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/wait"
)

// A wait for a recording goes on while it grows by minGrowth in each stallTime.
const (
	stallTime = 30 * time.Second
	minGrowth = 1 << 20
)

func (j *jfrRecorder) begin(context.Context) {}

// end finishes a client's recording, since clients are closed before Collect and not waited
// for long. With rate: find another window may follow, so the recording goes on until the client exits.
func (j *jfrRecorder) end(ctx context.Context) {
	if len(j.Component.Client) > 0 && j.run.Scenario.Workload.Rate.Mode != scenario.RateFind {
		j.finish(ctx)
	}
}

func (j *jfrRecorder) collect(ctx context.Context) {
	if j.Instance == nil {
		return
	}
	j.finish(ctx)
	incoming, _ := j.file(".incoming")
	defer func() { _ = os.RemoveAll(incoming) }()
	if err := j.Instance.CopyOut(ctx, recordingDir, incoming); err != nil {
		j.warn("copying the recordings of %s failed: %v", j.Name, err)
	}
	j.log = logWarnings(filepath.Join(incoming, profilerLog))
	// What has been copied is masked whatever else happens.
	j.takeRecordings(context.WithoutCancel(ctx), incoming)
}

// finish asks the profiler to complete its file, and if that fails stops the program, which also completes it.
func (j *jfrRecorder) finish(ctx context.Context) {
	if j.finished || j.Instance == nil || !j.Running() {
		return
	}
	size := func(ctx context.Context) int64 {
		reply, _ := imagejob.Exec(ctx, j.run.Scope, j.Instance, imagejob.Request{Size: j.dir()}) // no answer is no growth
		return reply.Size
	}
	native := j.plan.runtime == runtimeNative
	err := whileGrowing(ctx, stallTime, size, func(ctx context.Context) error {
		finish := &imagejob.Finish{Dir: j.dir(), Library: j.libraryPath, Native: native}
		_, err := imagejob.Exec(ctx, j.run.Scope, j.Instance, imagejob.Request{Finish: finish})
		return err
	})
	if j.finished = err == nil; j.finished || native || len(j.Component.Client) > 0 || !j.Running() {
		return
	}
	j.run.Notify(fmt.Sprintf("%s: stopping it to finish its recording (%v)", j.Name, err))
	if err := whileGrowing(ctx, stallTime, size, j.Stop); err != nil {
		j.warn("%s did not stop in time to finish its recording: %v", j.Name, err)
	}
}

// whileGrowing runs work, and ends its context once size has grown by less than minGrowth for the length of stall.
func whileGrowing(ctx context.Context, stall time.Duration, size func(context.Context) int64, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stall, func() { cancel(fmt.Errorf("the recording did not grow for %s", stall)) })
	defer watchdog.Stop()
	go func() {
		for reached := int64(0); wait.Sleep(ctx, stall/6) == nil; {
			if now := size(ctx); now >= reached+minGrowth {
				reached = now
				watchdog.Reset(stall)
			}
		}
	}()
	err := work(ctx)
	if errors.Is(err, context.Canceled) {
		return context.Cause(ctx)
	}
	return err
}

// logWarnings picks async-profiler's warnings and errors from its log.
func logWarnings(path string) string {
	log, _ := os.ReadFile(path) // there is none if it never loaded
	var lines []string
	for line := range strings.Lines(string(log)) {
		line = strings.TrimSpace(line)
		if strings.Contains(line, "Kernel symbols are unavailable") {
			line = "[WARN] No kernel frames; those need kernel.perf_event_paranoid=1 and kernel.kptr_restrict=0 on the host."
		}
		if (strings.HasPrefix(line, "[WARN]") || strings.HasPrefix(line, "[ERROR]")) && len(lines) < 5 && !slices.Contains(lines, line) {
			lines = append(lines, fmt.Sprintf("%.300s", line))
		}
	}
	return strings.Join(lines, " ")
}
