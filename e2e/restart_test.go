package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/testenv"
)

// onShell runs a test with a component named shell, which dies with code 9 when the file die appears in its volume.
func onShell(t *testing.T, test func(t *testing.T, engine string, shell []string)) {
	onEngines(t, func(t *testing.T, engine string) {
		testenv.NeedTool(t, "sh")
		test(t, engine, []string{"--extends", writeFile(t, "shell.yaml", `
components:
  shell:
    image: perfrun-test/busybox
    command: [sh, -c, "echo up; until rm {{root}}/data/die 2>/dev/null; do sleep 0.1; done; echo ERROR told to die; exit 9"]
    volumes: {/data: {}}
    ready: {log: up}
    restart: on-failure
`)})
	})
}

func TestACommandMakesAComponentDieAndItIsRestarted(t *testing.T) {
	onShell(t, func(t *testing.T, engine string, shell []string) {
		r := startRun(t, brief(engine, append(shell, set("workload.duration=4s",
			`faults=[{at: 200ms, exec: shell, command: [sh, -c, "echo from {{host}}; touch {{root}}/data/die"]}]`)...)...)...).finish(1)
		r.wantCause(result.KindRestart, "shell exited by itself with code 9")
		r.wantAllDelivered()
		wantText(t, strings.Join(r.Problems[0].LastLines, "\n"), "told to die")
		wantText(t, r.read(result.PageFile), "exec shell", "from shell", "shell exited with 9")
		if len(r.Problems) != 1 || len(r.Faults) != 2 || r.Faults[1].Ended.IsZero() {
			t.Errorf("%+v, %+v", r.Problems, r.Faults)
		}
	})
}

func TestCommandsAndRequestsThatFailDoNotPassOrShowTheirSecrets(t *testing.T) {
	const secret = "ZZ-very-secret-value"
	onShell(t, func(t *testing.T, engine string, shell []string) {
		faults := writeFile(t, "faults.yaml", `
faults:
  - {at: 100ms, http: broker, method: GET, url: "http://{{host}}:6060/debug/pprof/cmdline", headers: {Authorization: "Bearer ${API_TOKEN}"}}
  - {at: 200ms, http: broker, url: "http://{{host}}:6060/missing?token=${API_TOKEN}", body: "${API_TOKEN}"}
  - {at: 300ms, exec: shell, command: [sh, -c, "echo ${API_TOKEN}; printf %290s no; exit 4"]}
  - {at: 400ms, exec: shell, command: [sleep, 5], timeout: 200ms}
`)
		args := append([]string{"API_TOKEN=" + secret}, brief(engine, append(shell, "--extends", faults, "--set", "workload.duration=3s")...)...)
		r := startRun(t, args...).finish(1)
		if len(r.Faults) != 4 || len(r.Problems) != 3 || len(r.Faults[0].Notes) != 1 {
			t.Fatalf("%+v, %+v", r.Problems, r.Faults)
		}
		wantText(t, r.Faults[0].Notes[0], "broker answered the GET request: 200")
		for i, want := range []string{"broker answered 404", "exited with code 4", "had not finished after 200ms"} {
			wantText(t, r.Problems[i].Message, want)
		}
		shown := r.stdout.String() + r.stderr.String()
		_ = filepath.WalkDir(r.dir, func(path string, _ fs.DirEntry, _ error) error {
			data, _ := os.ReadFile(path)
			shown += string(data)
			return nil
		})
		if i := strings.Index(shown, secret[len(secret)-7:]); i >= 0 {
			t.Errorf("a secret shows in %q", shown[max(i-200, 0):i+7])
		}
	})
}

// BenchmarkPulsarOutOfMemory is a check that takes two minutes, for .ci/slow.
func BenchmarkPulsarOutOfMemory(b *testing.B) {
	testenv.NeedDocker(b)
	r := startRun(b, "run", "pulsar-out-of-memory", "--engine", "docker").finish(1)
	b.Log(&r.stdout)
	r.wantCause(result.KindOutOfMemory, "broker ran out of direct memory")
	r.wantLogs(true)
	wantText(b, r.read(result.PageFile), "out of direct memory: broker exited", "OutOfDirectMemoryError", "duplicates followed")
	var followed int64
	for _, f := range r.Faults {
		followed += *f.Duplicates
	}
	if d := r.Delivery; !d.Complete || d.Lost != 0 || d.Duplicates == 0 || followed != d.Duplicates {
		b.Errorf("%+v, of which %d followed a restart", d.Counts, followed)
	}
	b.Logf("caught up %.1f s after the exit", r.Metrics["recovery.time"])
}
