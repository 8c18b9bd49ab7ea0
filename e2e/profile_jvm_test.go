package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/testenv"
)

// busyScenario puts testdata's Busy.java, compiled, beside a light load on NATS.
// In components, BUSY stands for the keys that bring it in and wait for it.
func busyScenario(t *testing.T, duration, components string) string {
	t.Helper()
	const busy = `files: {/app/Busy.class: {from: Busy.class}, /app/Busy$Tick.class: {from: Busy$Tick.class}}
    ready: {log: busy is ready}`
	file := writeFile(t, "busy.yaml", "extends: [nats]\nworkload: {rate: 100, duration: "+duration+"}\ncomponents:"+strings.ReplaceAll(components, "BUSY", busy))
	javac(t, "-J-XX:TieredStopAtLevel=1", "-d", filepath.Dir(file), "testdata/profile/Busy.java")
	return file
}

func TestProfileEachJDKWithItsOwnConfiguration(t *testing.T) {
	testenv.NeedDocker(t)
	t.Parallel()
	file := busyScenario(t, "3s", `
  old:
    image: perfrun-test/jdk17
    command: [sh, -c, "java -cp /app Busy helper && exec java -Xmx64m -Dnote=plum-1 -cp /app Busy halt plum-2"]
    env: {NOTE: plum-3, JAVA_TOOL_OPTIONS: -Xss777k}
    user: "12345"
    BUSY
    profiling:
      jfrConfigurations: [profile, tick.jfc]
      jfrEvents: {"demo.Tick#threshold": 0ms, "jdk.CPULoad#period": 200ms, "jdk.NoSuchEvent#enabled": "true"}
  new:
    image: perfrun-test/jdk25
    command: [java, -Xmx64m, "-XX:FlightRecorderOptions:stackdepth=99", -cp, /app, Busy, work]
    BUSY
    profiling: {jfrConfigurations: [default], perfEvents: true, asyncProfilerOptions: "event=cpu,wall=50ms,nonsense"}
  bare:
    image: perfrun-test/jre
    command: [sh, -c, "java -cp /app Busy helper; java -Xmx64m -cp /app Busy work; true"]
    env: {NOTE: plum-4}
    BUSY
    profiling: {}
`)
	tick := `<configuration version="2.0" label="t"><category label="c"><event name="demo.Tick">
		<setting name="enabled">true</setting><setting name="threshold">1 h</setting></event></category></configuration>`
	if err := os.WriteFile(filepath.Join(filepath.Dir(file), "tick.jfc"), []byte(tick), 0o644); err != nil {
		t.Fatal(err)
	}
	r := startRun(t, withProfiler(t, "run", file, "--keep-logs")...).finish(0)
	r.wantNotInRecordings("plum-")
	for name, version := range map[string]string{"old": "17", "new": "25", "bare": "25"} {
		r.wantFrames(name, "cpu", "Busy.crunch")
		ofJDK25 := strings.Contains(r.read("components", name, "jfr-configuration.jfc"), "jdk.VirtualThreadStart")
		if p := r.profile(name); !strings.HasPrefix(p.JVM, version) || ofJDK25 != (version == "25") || p.Salvaged {
			t.Errorf("%+v", p)
		}
	}

	// jfrEvents beats the file before it, the helper has only the component's own options, and halting loses nothing.
	old := r.summary(r.profile("old").Measurement)
	if old.Events["demo.Tick"] == 0 || old.Settings["jdk.CPULoad"]["period"] != "200 ms" || len(r.profile("old").GCPauses) == 0 {
		t.Errorf("%v, %v", old.Events, old.Settings["jdk.CPULoad"])
	}
	log := r.read("components/old", result.LogFile)
	wantText(t, log, "helper has [-Xss777k]", "halt has [-Xss777k, ", "-agentpath:", "-Xmx64m")
	if strings.Contains(log, "Profiling st") {
		t.Errorf("the profiler wrote to the program's output:\n%s", log)
	}
	wantText(t, r.warningsOf("old"), "as asked: jdk.NoSuchEvent#enabled is of an event that this JVM does not have")
	r.wantMetrics("gc.pauseMax.old", "alloc.perMessage.old")

	r.wantFrames("new", "wall", "Thread.sleep")
	wantText(t, r.read("components/new", result.LogFile), "repository,stackdepth=99")
	wantText(t, r.warningsOf("new"), "Unknown argument: nonsense")
	if r.profile("new").Sampler != "perf_events" || r.profile("old").Sampler != "ctimer" {
		t.Errorf("sampled by %s; %s", r.profile("new").Sampler, r.warningsOf("new"))
	}

	const fallback = "recorded with the JDK"
	for _, text := range []string{r.warningsOf("bare"), r.stderr.String(), r.read(result.PageFile)} {
		wantText(t, text, fallback, "no jfr configure")
	}
	if files, _ := filepath.Glob(filepath.Join(r.dir, "components/bare/*.jfr")); len(files) != 2 || strings.Contains(r.warningsOf("old"), fallback) {
		t.Errorf("%v; %s", files, r.warningsOf("old"))
	}
}

func TestProfileEachReplicaAndRestart(t *testing.T) {
	testenv.NeedDocker(t)
	t.Parallel()
	file := busyScenario(t, "12s", `
  app:
    image: perfrun-test/jdk17
    command: [java, -Xmx64m, -cp, /app, Busy, work]
    replicas: 2
    BUSY
    profiling: {}
faults: [{at: 3s, kill: app-2, restartAfter: 0s}]
`)
	r := startRun(t, withProfiler(t, "run", file)...).finish(0)
	r.wantFrames("app-1", "cpu", "Busy.crunch")
	killed, again := r.profile("app-2"), r.profile("app-2.restart-1")
	if !killed.Salvaged || again.Salvaged || r.summary(killed.Measurement).Events["demo.Tick"] == 0 || r.summary(again.Recording).Samples == 0 {
		t.Errorf("%+v\n%+v", killed, again)
	}
	wantText(t, r.warningsOf("app-2"), "salvaged from its JFR repository")
	if _, ok := r.Metrics["alloc.perMessage.app"]; ok {
		t.Error("a part of the allocations passes for all")
	}
}

func TestProfileOfAnOOMKilledJVMIsSalvaged(t *testing.T) {
	testenv.NeedDocker(t)
	t.Parallel()
	file := busyScenario(t, "2m", `
  app:
    image: perfrun-test/jdk17
    command: [java, -Xmx4g, -Xmn32m, -cp, /app, Busy, leak]
    resources: {memory: 256MiB}
    BUSY
    profiling: {}
`)
	r := startRun(t, withProfiler(t, "run", file)...).finish(1)
	if p := r.profile("app"); r.Problems[0].Kind != result.KindOutOfMemory || !p.Salvaged || r.summary(p.Recording).GC.Count == 0 {
		t.Errorf("%+v\n%+v", r.Problems, p)
	}
}

func TestProfileOnTheHostsJDK(t *testing.T) {
	t.Parallel()
	java := testenv.NeedEnv(t, "PERFRUN_TEST_JDK17") + "/bin/java"
	file := busyScenario(t, "3s", `
  app:
    command: [`+java+`, -Xmx64m, -Dnote=plum-1, -cp, "{{root}}/app", Busy, work]
    BUSY
    profiling: {}
`)
	args := []string{"NOTE=plum-2", "PATH=", "XDG_CACHE_HOME=" + t.TempDir(), "HOME=" + t.TempDir(), "run", file, "--engine", "local"}

	r := startRun(t, args...).finish(0)
	r.wantFrames("app", "alloc", "Busy.crunch")
	wantText(t, r.warningsOf("app"), "recorded with plain JFR", "--async-profiler PATH")
	r.wantNotInRecordings("plum-")
	r.wantUnrecorded("plum-2") // inherited

	r = startRun(t, withProfiler(t, append(args, set("components.app.profiling.jfrConfigurations=[]")...)...)...).finish(0)
	r.wantFrames("app", "cpu", "Busy.crunch")
	if p := r.profile("app"); p.Configuration != "" || r.summary(p.Recording).Events["demo.Tick"] > 0 || r.warningsOf("app") != "" {
		t.Errorf("%+v", p)
	}
	r.wantNotInRecordings("plum-")

	for setting, message := range map[string]string{
		"jfrConfigurations=[profil]":    "jfr configure: could not find file",
		"asyncProfilerOptions=file=/x":  `"file" cannot be set`,
		"jfrConfigurations=[other.jfc]": "other.jfc",
	} {
		refused := startRun(t, append(args, set("components.app.profiling."+setting)...)...)
		wantText(t, refused.wait().wantCode(2).stderr.String()+refused.stdout.String(), message)
	}

	temp := filepath.Join(t.TempDir(), "a,b")
	if err := os.Mkdir(temp, 0o755); err != nil {
		t.Fatal(err)
	}
	startRun(t, append([]string{"TMPDIR=" + temp}, args...)...).finish(3).wantCause(result.KindError, "set TMPDIR")
}

func TestProfileOfAGigabyte(t *testing.T) {
	if os.Getenv("PERFRUN_TEST_LARGE") != "1" {
		t.Skip("writes 2 GB; set PERFRUN_TEST_LARGE=1")
	}
	testenv.NeedDocker(t)
	file := busyScenario(t, "2s", `
  app:
    image: perfrun-test/jdk25
    command: [java, -Xmx128m, -cp, /app, Busy, flood]
    BUSY
    profiling: {}
`)
	r := startRun(t, withProfiler(t, "run", file, "--set", "components.app.ready.timeout=6m")...).finish(0)
	r.wantFrames("app", "cpu", "Busy.crunch")
	p := r.profile("app")
	if info, err := os.Stat(filepath.Join(r.dir, p.Recording)); err != nil || info.Size() < 1<<30 || p.Salvaged || r.summary(p.Recording).Events["demo.Tick"] < 4e6 {
		t.Errorf("%v, %v, %+v", info, err, p)
	}
	t.Log(r.Phases, r.Finished)
}
