package cluster_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/engine/inprocess"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
	"github.com/perfrun/perfrun/internal/run/launch"
	"github.com/perfrun/perfrun/internal/run/runtest"
	"github.com/perfrun/perfrun/internal/wait"
	"github.com/perfrun/perfrun/report"
)

// after is a program that is ready, or as a job ends with a code, after some time.
func after(d time.Duration, job bool, code int) inprocess.Program {
	return func(ctx context.Context, log io.Writer) int {
		_, _ = fmt.Fprintf(log, "started at %s\n", time.Now().Format("04:05"))
		if wait.Sleep(ctx, d) != nil || job {
			return code
		}
		return inprocess.Serve(ctx, log)
	}
}

func logOf(t *testing.T, r runtest.Run, replica string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(r.Dir, result.ComponentDir(replica), result.LogFile))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestComponentsStartOnceTheirDependenciesAreReady(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := &inprocess.Engine{Programs: map[string]inprocess.Program{
			"store": after(20*time.Second, false, 0), "init": after(10*time.Second, true, 0), "broker": after(0, false, 0),
		}}
		// The jobs sort first and outnumber the workers, so they would starve the store if waiting held one.
		r := runtest.Launch(t.Context(), t, e, "components.store={image: x, ready: {log: ready}}", "components.init={image: x, replicas: 30, job: true, dependsOn: [store]}",
			"components.broker.dependsOn=[init]", `thresholds=["latency.max < 1us"]`).WantCause(result.Failed, result.KindThreshold, "")
		for replica, want := range map[string]string{"store": "00:00", "init-30": "00:20", "broker": "00:30"} {
			if log := logOf(t, r, replica); !strings.Contains(log, "started at "+want) {
				t.Errorf("%s, want %s: %s", replica, want, log)
			}
		}
		if !strings.Contains(r.Progress, "waiting for broker, init-1, init-2 and 29 more") {
			t.Errorf("progress: %s", r.Progress)
		}
	})
}

func TestAStartThatFailsNamesItsComponent(t *testing.T) {
	for _, c := range []struct {
		settings string
		program  inprocess.Program
		kind     result.Kind
		message  string
	}{
		{"job: true", after(time.Second, true, 4), result.KindCrash, "the job side failed with code 4"},
		{"job: true", after(time.Hour, true, 0), result.KindNotReady, "not ready within 10m0s: the job is still running"},
		{"ready: {log: ready}", after(time.Second, true, 0), result.KindCrash, "side exited by itself with code 0; if it is meant to run once, set job: true"},
		{"ready: {log: ready, timeout: 5s}", after(6*time.Second, false, 0), result.KindNotReady, `side was not ready within 5s: no log line matched "ready"`},
		{`ready: {http: "http://nowhere:80/up", timeout: 5s}`, after(0, false, 0), result.KindNotReady, "nowhere:80: connection refused"},
	} {
		synctest.Test(t, func(t *testing.T) {
			e := &inprocess.Engine{Programs: map[string]inprocess.Program{"side": c.program}}
			r := runtest.Launch(t.Context(), t, e, "components.side={image: x, "+c.settings+"}").WantCause(result.Failed, c.kind, c.message)
			if p := r.Problems[0]; len(r.Problems) != 1 || p.Component != "side" || p.LastLines[0] != "started at 00:00" || r.Counted() {
				t.Errorf("%+v", r.Problems)
			}
		})
	}
}

func TestAnExitThatNoFaultPlannedEndsTheRun(t *testing.T) {
	for _, c := range []struct {
		replica string
		exit    engine.Exit
		kind    result.Kind
		message string
	}{
		{"broker", engine.Exit{Code: 139}, result.KindCrash, "broker died with code 139 (signal: segmentation fault)"},
		{"broker", engine.Exit{Code: 137, OOMKilled: true}, result.KindOutOfMemory, "the kernel OOM-killed broker, which has no limit of its own"},
		{"gateways-2", engine.Exit{Code: 137}, result.KindCrash, "gateways-2 died with code 137"},
		{"applications", engine.Exit{Code: 137}, result.KindCrash, "applications died with code 137"},
		{"helper", engine.Exit{Code: 137}, result.KindCrash, "helper died with code 137"},
	} {
		synctest.Test(t, func(t *testing.T) {
			e := &inprocess.Engine{}
			runtest.After(4*time.Second, e, c.replica, func(i *inprocess.Instance) { _ = i.Crash(c.exit) })
			status := result.Error // an agent is perfrun's own
			if c.replica == "broker" {
				status = result.Failed
			}
			r := runtest.Launch(t.Context(), t, e, "components.gateways.replicas=2").WantCause(status, c.kind, c.message)
			if len(r.Problems) != 1 || r.Problems[0].Component != c.replica || len(r.Metrics) > 0 || !r.LogsKept {
				t.Errorf("%+v with %v", r.Problems, r.Metrics)
			}
			if d, took := r.Delivery, r.Finished.Sub(r.Started); d.Complete || d.Sent < 290 || d.Lost+d.Invalid > 0 || took > 5*time.Second {
				t.Errorf("%+v after %v", d, took)
			}
		})
	}
}

func TestAPlannedExitIsRecordedAndIsNoCrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := runtest.Launch(t.Context(), t, &inprocess.Engine{}, "components.broker.replicas=2", "faults=[{at: 1s, stop: broker-2, restartAfter: 1s}]").WantPassed()
		first, second := r.Components[1], r.Components[2]
		if len(first.Exits) != 0 || second.Restarts != 1 || len(second.Exits) != 1 || !second.Exits[0].Planned || second.Exits[0].Code != 143 {
			t.Errorf("%+v and %+v", first, second)
		}
		if log := logOf(t, r, "broker-2"); strings.Count(log, "Server is ready") != 2 {
			t.Errorf("the log of both starts is %q", log)
		}
	})
}

func TestLogsAreMaskedAcrossWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := &inprocess.Engine{Programs: map[string]inprocess.Program{"side": func(_ context.Context, log io.Writer) int {
			for _, part := range []string{"it is tr0ub", "4dor-and-3 today\n"} {
				_, _ = io.WriteString(log, part)
			}
			return 1
		}}}
		r := runtest.Launch(t.Context(), t, e, "components.side={image: x, job: true, env: {PASSWORD: tr0ub4dor-and-3}}")
		if log := logOf(t, r, "side"); log != "it is *** today\n" || r.Problems[0].LastLines[0] != "it is *** today" {
			t.Errorf("%q and %+v", log, r.Problems)
		}
	})
}

func TestARunWithoutItsResultYetIsInterrupted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := t.TempDir()
		live, left := filepath.Join(root, "live"), filepath.Join(root, "killed", "1")
		// A copy of a live run's directory is what a killed launcher leaves.
		time.AfterFunc(5500*time.Millisecond, func() { _ = os.CopyFS(left, os.DirFS(live)) })
		options := launch.Options{Scenario: "quickstart", Set: runtest.Brief, Output: live, Progress: io.Discard}
		if _, _, err := (launch.Launcher{Engine: &inprocess.Engine{}}).Run(t.Context(), options); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(filepath.Join(live, result.UnfinishedFile)); err == nil {
			t.Error("the finished run still has its stand-in")
		}
		found, err := runs.Load(filepath.Dir(left))
		if err != nil || len(found) != 1 || found[0].Err != nil {
			t.Fatalf("%+v, %v", found, err)
		}
		if r := found[0].Result; r.Status != result.Interrupted || r.Scenario != "quickstart" || r.Finished.Sub(r.Started) < 4*time.Second {
			t.Errorf("%+v", r)
		}
		if err := report.Write(left); err != nil {
			t.Fatal(err)
		}
		page, _ := os.ReadFile(filepath.Join(left, result.PageFile))
		for _, want := range []string{"launcher was killed", "Throughput", "components/broker/container.log"} {
			if !strings.Contains(string(page), want) {
				t.Errorf("the page lacks %q", want)
			}
		}
		if _, err := os.Stat(filepath.Join(left, result.File)); err == nil {
			t.Error("it has a result.json, as if it were over")
		}
	})
}
