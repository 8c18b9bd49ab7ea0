package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/observe/blockedtime"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/testenv"
)

var waitsProgram = program("./testdata/waits")

// wantFirst checks that a planted lock ranks first, although more time went to idling.
func (r *run) wantFirst(name string, source result.WaitSource, method, pool string) {
	r.t.Helper()
	o := r.profile(name).OffCPU
	if o == nil || len(o.Methods) == 0 {
		r.t.Fatalf("%s has no waits: %+v; warnings: %v", name, o, r.Warnings)
	}
	if first := o.Methods[0]; first.Method != method || first.Reason != result.WaitLock || o.Pools[0].Name != pool || o.Source != source || o.Idle < first.Seconds {
		r.t.Errorf("%s: %+v", name, o)
	}
	r.wantFrames(name, "offcpu", method+" [lock]")
}

// wantQuiet allows for the locks of a JVM that is warming up on a busy machine.
func (r *run) wantQuiet(name string) {
	r.t.Helper()
	if o := r.profile(name).OffCPU; o == nil || o.Idle < 10 || o.Waited > o.Idle/50 {
		r.t.Errorf("%s: %+v", name, o)
	}
}

// wantNoIdleThreadShown checks the idle list on a real broker, whose waits for locks and the disk depend on the machine.
func (r *run) wantNoIdleThreadShown(name string) {
	r.t.Helper()
	o, window := r.profile(name).OffCPU, r.Window.To.Sub(r.Window.From).Seconds()
	if o == nil || o.Idle < window || slices.ContainsFunc(o.Methods, func(m result.Waiter) bool {
		return m.Reason != result.WaitLock && m.Reason != result.WaitDisk && m.Seconds > 0.8*window
	}) {
		r.t.Errorf("the idle list does not fit %s: %+v", name, o)
	}
}

func TestOffCPURanksAPlantedLockFirstInAJVM(t *testing.T) {
	t.Parallel()
	classes := t.TempDir()
	javac(t, "-J-XX:TieredStopAtLevel=1", "-d", classes, "testdata/profile/Waits.java")
	scenario := "extends: [nats]\nworkload: {rate: 100, warmup: 0s, duration: 3s}\ncomponents:\n"
	const sampled = "wallInterval: 20ms, jfrConfigurations: []"
	for name, c := range map[string]struct{ plant, profiling string }{
		"monitor-events":    {"monitor", "jfrConfigurations: [profile]"},
		"reentrant-events":  {"reentrant", "jfrConfigurations: [profile]"},
		"monitor-samples":   {"monitor", sampled},
		"reentrant-samples": {"reentrant", sampled},
		"quiet":             {"none", sampled + ", idleWaits: [Waits.nextTask]"},
	} {
		scenario += fmt.Sprintf("  %s: {command: [%s/bin/java, -Xmx32m, -XX:TieredStopAtLevel=1, -cp, %q, Waits, %s], ready: {log: waits is ready}, profiling: {%s}}\n",
			name, testenv.NeedEnv(t, "PERFRUN_TEST_JDK17"), classes, c.plant, c.profiling)
	}
	r := startRun(t, withProfiler(t, "run", writeFile(t, "waits.yaml", scenario), "--engine", "local")...).finish(0)
	r.wantFirst("monitor-events", result.FromEvents, "Waits.enter", "planted")
	r.wantFirst("reentrant-events", result.FromEvents, "Waits.lock", "planted")
	r.wantFirst("monitor-samples", result.FromWallSamples, "Waits.enter", "planted")
	r.wantFirst("reentrant-samples", result.FromWallSamples, "Waits.lock", "planted")
	r.wantQuiet("quiet")
	wantText(t, r.read(result.PageFile), "Off-CPU time", "Waits.enter", "thresholds hide short waits")

	// Five threads cannot wait for longer than five windows, whatever reaches over the edges.
	window := r.Window.To.Sub(r.Window.From).Seconds()
	if pool := r.profile("reentrant-events").OffCPU.Pools[0]; pool.Waited > 5*window+0.001 || pool.Waited < 4*window {
		t.Errorf("in %g s: %+v", window, pool)
	}

	flame := func(args ...string) string {
		file := filepath.Join(r.dir, r.profile("reentrant-events").Measurement)
		return perfrun(t, append([]string{"jfr", "flame", file, "--format", "collapsed"}, args...)...).wantCode(0).stdout.String()
	}
	if lock := flame("--view", "lock"); !strings.Contains(lock, "Waits.lock") || strings.Contains(lock, "ConditionObject]") {
		t.Errorf("the lock view:\n%s", lock)
	}
	wantText(t, flame("--view", "offcpu", "--threads"), "[main];Waits.main;Waits.nextTask")
	if got := flame("--view", "offcpu", "--idle", "thread:main"); strings.Contains(got, "nextTask") || !strings.Contains(got, "Waits.lock [lock]") {
		t.Errorf("with --idle:\n%s", got)
	}
}

func waitsInGo(t *testing.T, plant, profiling string) *run {
	return startRun(t, "run", "--engine", "local", writeFile(t, "waits.yaml", fmt.Sprintf(`
extends: [nats]
workload: {rate: 100, warmup: 0s, duration: 2s}
components:
  app: {command: [%q, "{{bind}}:{{port.6060}}", %s], ports: [6060], pprof: 6060, ready: {log: waits is ready}, profiling: {%s}}
`, waitsProgram(t), plant, profiling)))
}

func TestOffCPURanksAPlantedLockFirstInGo(t *testing.T) {
	t.Parallel()
	quiet, planted := waitsInGo(t, "none", ""), waitsInGo(t, "lock", "")
	quiet.finish(0).wantQuiet("app")
	planted.finish(0).wantFirst("app", result.FromBlockProfile, "main.contend", "main.contend")

	var comparison struct{ Profiles []compare.Profile }
	output := perfrun(t, "compare", quiet.dir, planted.dir, "--format", "json").stdout.String()
	if err := json.Unmarshal([]byte(output), &comparison); err != nil {
		t.Fatal(err, output)
	}
	i := slices.IndexFunc(comparison.Profiles, func(p compare.Profile) bool { return p.View == "offcpu" })
	if i < 0 || len(comparison.Profiles[i].BySelf) == 0 || comparison.Profiles[i].BySelf[0].Name != "main.contend [lock]" {
		t.Errorf("compare gave %+v", comparison.Profiles)
	}
}

func TestBlockedTimeByEBPF(t *testing.T) {
	if err := blockedtime.Check(); err != nil {
		testenv.Missing(t, err.Error())
	}
	onEngines(t, func(t *testing.T, engine string) {
		settings := set("workload.rate=200", "workload.warmup=0s", "workload.duration=1s", "components.broker.profiling.ebpf=true")
		r := startRun(t, append([]string{"run", "quickstart", "--engine", engine}, settings...)...).finish(0)
		b := r.profile("broker").Blocked
		if b == nil {
			t.Fatal(r.Warnings)
		}
		if pool := b.Pools[0]; pool.Switches < 20 || pool.Reasons["futex"] <= 0 || pool.Blocked+pool.RunQueue > float64(pool.Threads)*b.Seconds {
			t.Errorf("%+v", b)
		}
		wantText(t, r.read(result.PageFile), "eBPF timed each context switch")
	})
}
