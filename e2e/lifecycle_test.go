package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/testenv"
)

// runTool returns what a program printed, and ends the test if it is missing or fails.
func runTool(t testing.TB, name string, args ...string) string {
	t.Helper()
	return runProgram(t, testenv.NeedTool(t, name), args...)
}

// runProgram is runTool for a program that must be there: its absence fails the test and never skips it.
func runProgram(t testing.TB, path string, args ...string) string {
	t.Helper()
	out, err := exec.Command(path, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", path, args, err, out)
	}
	return string(out)
}

func javac(t testing.TB, args ...string) {
	t.Helper()
	runProgram(t, filepath.Join(testenv.NeedEnv(t, "PERFRUN_TEST_JDK17"), "bin", "javac"), args...)
}

func docker(t testing.TB, args ...string) string {
	t.Helper()
	return runTool(t, "docker", args...)
}

// leftovers lists what the engine still has of a run, by the id in its names.
func leftovers(t testing.TB, engine, id string) (left []string) {
	t.Helper()
	var listing string
	if engine == "docker" {
		listing = docker(t, "ps", "-a", "--format", "{{.Names}}") + docker(t, "network", "ls") + docker(t, "volume", "ls")
	} else {
		folders, _ := filepath.Glob(filepath.Join(os.TempDir(), "perfrun*"+id+"*"))
		listing = runTool(t, "ps", "-Aww", "-o", "args") + strings.Join(folders, "\n")
	}
	for line := range strings.Lines(listing) {
		if strings.Contains(line, id) {
			left = append(left, line)
		}
	}
	return left
}

func wantNothingLeft(t testing.TB, r *run) {
	t.Helper()
	if left := leftovers(t, r.Engine, r.ID); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

// startLong starts a run and returns, with its id, once it is measuring.
func startLong(t *testing.T, engine string) (*run, string) {
	r := startRun(t, brief(engine, set("workload.duration=5m", "workload.rate=200")...)...)
	r.awaitProgress("measure")
	id := regexp.MustCompile(`run ([0-9a-f]{12})`).FindStringSubmatch(r.stderr.String())[1]
	if len(leftovers(t, engine, id)) == 0 {
		t.Fatal("a live run is not to be seen, so neither would its leftovers be")
	}
	return r, id
}

func TestInterruptKeepsEvidenceAndLeavesNothing(t *testing.T) {
	onEngines(t, func(t *testing.T, engine string) {
		r, _ := startLong(t, engine)
		_ = r.Process.Signal(os.Interrupt)
		r.finish(130).wantCause(result.KindInterrupted, "interrupted")
		r.wantLogs(true)
		if d := r.Delivery; r.Status != result.Interrupted || d.Complete || d.Sent == 0 || d.Lost+d.Invalid != 0 || len(r.Metrics) != 0 {
			t.Errorf("%s with %+v and %v", r.Status, d, r.Metrics)
		}
		wantNothingLeft(t, r)
	})
}

func TestCleanRemovesOrphansAndSparesALiveRun(t *testing.T) {
	onEngines(t, func(t *testing.T, engine string) {
		live, liveID := startLong(t, engine)
		killed, killedID := startLong(t, engine)
		_ = killed.Process.Kill()
		killed.wait()
		before := len(leftovers(t, engine, liveID))
		perfrun(t, "clean", "--engine", engine).wantCode(0)
		// Another test's run may be halfway through removing them.
		eventually(t, "the orphans are gone", func() bool { return len(leftovers(t, engine, killedID)) == 0 })
		if after := len(leftovers(t, engine, liveID)); after != before {
			t.Errorf("the live run had %d parts, and now %d", before, after)
		}
		_ = live.Process.Signal(os.Interrupt)
		if live.finish(130); len(live.Problems) != 1 {
			t.Errorf("problems = %+v", live.Problems)
		}
	})
}

func TestAKilledLauncherLeavesNoProcessAndAReadableRun(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux lets a process adopt orphans")
	}
	// The daemon has the run's id in its name, and nothing else of the run.
	r := startRun(t, brief("local", set("workload.duration=5m", "workload.rate=200",
		`components.side={command: [sh, -c, 'ln -s "$(command -v sh)" daemon; (setsid env -i "$PWD/daemon" -c "echo up; sleep 300; :" &); sleep 300'], ready: {log: up}}`)...)...)
	r.awaitProgress("measure")
	id := regexp.MustCompile(`run ([0-9a-f]{12})`).FindStringSubmatch(r.stderr.String())[1]
	running := func() bool { return strings.Contains(strings.Join(leftovers(t, "local", id), ""), "/daemon") }
	if !running() {
		t.Fatal("the daemon is not seen")
	}
	_ = r.Process.Kill()
	r.wait()
	eventually(t, "the daemon is gone", func() bool { return !running() })
	wantText(t, perfrun(t, "report", r.dir).wantCode(0).stdout.String(), "INTERRUPTED", "launcher was killed")
	perfrun(t, "clean", "--engine", "local").wantCode(0)
}

func TestBrokerThatDiesIsTheCause(t *testing.T) {
	onEngines(t, func(t *testing.T, engine string) {
		r, id := startLong(t, engine)
		if engine == "docker" {
			docker(t, "kill", strings.TrimSpace(docker(t, "ps", "-q", "--filter", "name="+id+".*broker$")))
		} else {
			// The server starts each log line with its process id.
			pid, _ := strconv.Atoi(regexp.MustCompile(`\[(\d+)\]`).FindStringSubmatch(r.read("components", "broker", result.LogFile))[1])
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		r.finish(1).wantCause(result.KindCrash, "broker died with code 137")
		r.wantLogs(true)
		wantText(t, r.stdout.String(), "Server is ready")
		wantNothingLeft(t, r)
	})
}

func TestAgentThatDiesIsNamed(t *testing.T) {
	t.Parallel()
	r := startPlanted(t, "workload.duration=5m", "components.gateways.replicas=2", "components.gateways.env.DIE=replica{{replica}}")
	r.finish(3).wantCause(result.KindCrash, "gateways-2 exited by itself with code 7")
}

func TestReadinessProbes(t *testing.T) {
	onEngines(t, func(t *testing.T, engine string) {
		image := map[string]string{"docker": "image: perfrun-test/busybox,"}[engine]
		file := writeFile(t, "probes.yaml", fmt.Sprintf(`
extends: [quickstart]
components:
  broker:
    dependsOn: [init]
    ready: {http: "http://{{host}}:6060/debug/pprof/"}
  slow: {%[1]s volumes: {/state: {}}, command: [sh, -c, "sleep 1; touch {{root}}/state/up; exec sleep 600"], ready: {command: [test, -e, "{{root}}/state/up"]}}
  init: {%[1]s job: true, dependsOn: [slow], env: {N: 7}, files: {/etc/greeting: {content: "from {{host}}"}}, command: [sh, -c, "cat {{root}}/etc/greeting; echo \" $N\""]}
workload: {rate: 200, warmup: 0s, duration: 500ms}
`, image))
		r := startRun(t, "run", file, "--engine", engine, "--keep-logs").finish(0)
		wantText(t, r.read("components", "init", result.LogFile), "from init 7")

		r = startRun(t, "run", file, "--engine", engine, "--set", "components.slow.ready={log: never, timeout: 1s}").finish(1)
		r.wantCause(result.KindNotReady, `slow was not ready within 1s: no log line matched "never"`)
		wantNothingLeft(t, r)
	})
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	empty := t.TempDir()
	wantText(t, perfrun(t, "PATH="+empty, "doctor", "--engine", "local").wantCode(0).stdout.String(), "missing  git", "install Maven")
	wantText(t, perfrun(t, "DOCKER_HOST=unix://"+empty+"/none.sock", "doctor").wantCode(3).stdout.String(), "broken", "correct DOCKER_HOST")
}

func TestImageVariants(t *testing.T) {
	t.Parallel()
	testenv.NeedDocker(t)
	for variant, c := range map[string]struct{ libc, imageMap, flag string }{
		"alpine":  {"musl", "alpine=perfrun-test/musl", ""},
		"wolfi":   {"glibc", "cgr.dev/chainguard/wolfi-base=perfrun-test/glibc", "wolfi"},
		"scratch": {"none", "alpine=perfrun-test/absent", ""},
	} {
		r := startRun(t, append([]string{"PERFRUN_IMAGE_MAP=" + c.imageMap}, brief("docker", "--pull", "never", "--image-variant="+c.flag)...)...).finish(0)
		if gateways := r.Components[2]; r.Variant != variant || gateways.Libc != c.libc {
			t.Errorf("want %s: %s with %+v", variant, r.Variant, gateways)
		}
	}
}
