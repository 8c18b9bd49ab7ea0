package e2e

import (
	"encoding/xml"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
)

const tinyScenario = "extends: [nats]\nworkload: {rate: 500, messages: 100, devices: 10}\n"

type junit struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Cases    []struct {
		Name    string    `xml:"name,attr"`
		Failure string    `xml:"failure"`
		Skipped *struct{} `xml:"skipped"`
	} `xml:"testsuite>testcase"`
}

func (r *run) junit() (report junit) {
	r.t.Helper()
	if err := xml.Unmarshal([]byte(r.read("junit.xml")), &report); err != nil {
		r.t.Fatal(err)
	}
	return report
}

// published reads the runs that compare and trend would see, by their path below the directory.
func (r *run) published() map[string]*result.Result {
	r.t.Helper()
	found, err := runs.Load(r.dir)
	if err != nil {
		r.t.Fatal(err)
	}
	results := map[string]*result.Result{}
	for _, each := range found {
		name, _ := filepath.Rel(r.dir, each.Dir)
		results[name] = each.Result
	}
	return results
}

// wantNowhere searches the names and contents of all files, and both streams.
func (r *run) wantNowhere(secret string) {
	r.t.Helper()
	if strings.Contains(r.stdout.String()+r.stderr.String(), secret) {
		r.t.Errorf("%s was printed", secret)
	}
	err := filepath.WalkDir(r.dir, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(path+string(data), secret) {
			r.t.Errorf("%s is in %s", secret, path)
		}
		return err
	})
	if err != nil {
		r.t.Fatal(err)
	}
}

func TestBatchGoesOnAfterAFailure(t *testing.T) {
	t.Parallel()
	summary := writeFile(t, "summary.md", "an earlier command\n")
	b := startRun(t, "GITHUB_STEP_SUMMARY="+summary, "run", "--engine", "local", "--retries", "2",
		writeFile(t, "strict.yaml", tinyScenario+"thresholds: [latency.p50 < 1ns]\n"), writeFile(t, "easy.yaml", tinyScenario),
		"--matrix", "workload.payload=64B,[{size: 64B}, {size: 1KiB}]")
	b.wait().wantCode(1)

	results := b.published()
	for name, status := range map[string]string{
		"strict/payload-64B": result.Failed, "strict/payload-size-64B-size-1KiB": result.Failed,
		"easy/payload-64B": result.Passed, "easy/payload-size-64B-size-1KiB": result.Passed,
	} {
		r := results[name]
		if r == nil || r.Status != status || len(results) != 4 {
			t.Fatalf("want %s %s among 4, got %v", name, status, results)
		}
		if mixed := len(r.Workload.Payload) == 2; mixed == (r.Labels["workload.payload"] == "64B") {
			t.Errorf("%s has labels %v and payload %v", name, r.Labels, r.Workload.Payload)
		}
		if _, err := os.Stat(filepath.Join(b.dir, name, runs.Attempts)); err == nil {
			t.Errorf("%s was retried", name)
		}
		wantText(t, b.read(result.PageFile), name+"/index.html")
	}
	if j := b.junit(); j.Tests != 4 || j.Failures != 2 || j.Errors != 0 || !strings.Contains(j.Cases[0].Failure, "latency.p50") {
		t.Errorf("junit = %+v", j)
	}
	written, _ := os.ReadFile(summary)
	wantText(t, string(written), "an earlier command", "2 passed, 2 failed", "easy")
	wantText(t, b.stdout.String(), "2 passed, 2 failed")
}

func TestBatchNamesAllMistakesAndStartsNothing(t *testing.T) {
	t.Parallel()
	b := startRun(t, "run", "quickstart", "quickstrat", "--engine", "local", "--retries", "-1",
		"--matrix", "workload.rate=10,fast", "--matrix", "workload.topics=1,1",
		"--matrix", "faults=null,[{at: 1s, disconnect: broker, for: 1s}]")
	b.wait().wantCode(2)
	wantText(t, b.stderr.String(), "--retries -1", "quickstrat", "--matrix workload.rate", "are the same", "cannot disconnect")
	if n := strings.Count(b.stderr.String(), "is not a number"); n != 1 {
		t.Errorf("the rate that four cells share is refused %d times", n)
	}
	if _, err := os.Stat(b.dir); err == nil {
		t.Error("the directory was made")
	}
}

func TestMatrixKeepsSecretsOutOfNames(t *testing.T) {
	t.Parallel()
	b := startRun(t, "run", writeFile(t, "s.yaml", tinyScenario), "--engine", "local",
		"--matrix", "components.broker.env.OPTS=--password hunter2one,--password hunter2two",
		"--matrix", `components.broker.env.NOTE=../<b>a\,b`)
	b.wait().wantCode(0)
	b.wantNowhere("hunter2")
	var labels []string
	for name, r := range b.published() {
		labels = append(labels, r.Labels["components.broker.env.OPTS"])
		if strings.Count(name, "/") != 1 || r.Labels["components.broker.env.NOTE"] != "../<b>a,b" {
			t.Errorf("%s has labels %v", name, r.Labels)
		}
	}
	if len(slices.Compact(labels)) != 2 || strings.Contains(b.read(result.PageFile), "<b>a") {
		t.Errorf("want two labels, and as text in the index: %q", labels)
	}
}

func TestRetryPublishesOnlyTheChosenAttempt(t *testing.T) {
	t.Parallel()
	// The job installs the program that the first attempt has already failed to find.
	program := filepath.Join(t.TempDir(), "late")
	scenario := writeFile(t, "s.yaml", tinyScenario+fmt.Sprintf(`components:
  install:
    job: true
    command: [sh, -c, 'echo installing; test -e $0 && chmod +x $0; printf "#!/bin/sh\n" >$0', %s]
  late: {job: true, command: [%[1]s], dependsOn: [install]}
`, program))
	r := startRun(t, "run", scenario, "--engine", "local", "--retries", "3").finish(0)
	r.wantAllDelivered()
	first, err := result.Read(filepath.Join(r.dir, runs.Attempts, "1"))
	if err != nil || first.Status != result.Error || first.ID == r.ID || r.Delivery.Sent != 100 || len(r.published()) != 1 {
		t.Fatalf("first attempt: %+v, %v", first, err)
	}
	wantText(t, r.read(runs.Attempts, "1", "components", "install", result.LogFile), "installing")
	wantText(t, r.read(result.PageFile), "this is attempt 2")

	never := startRun(t, "run", writeFile(t, "s.yaml", tinyScenario), "--engine", "local", "--retries", "1",
		"--matrix", "components.extra=null,{command: [/no/such/program]}", "--set", "thresholds=[latency.p50 < 1ns]")
	never.wait().wantCode(3)
	attempts, _ := filepath.Glob(filepath.Join(never.dir, "s", "*", runs.Attempts, "*"))
	if j := never.junit(); j.Errors != 1 || j.Failures != 1 || len(attempts) != 1 {
		t.Errorf("junit = %+v, attempts = %v", j, attempts)
	}
}

func TestInterruptedBatchWritesItsIndex(t *testing.T) {
	t.Parallel()
	b := startRun(t, "run", "quickstart", "--engine", "local", "--set", "workload.duration=5m", "--set", "workload.rate=100", "--repeat", "3")
	b.awaitProgress("on the local engine")
	if err := b.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	b.wait().wantCode(130)
	wantText(t, b.read(result.PageFile), "1 interrupted, 2 not run")
	if j := b.junit(); j.Errors != 1 || j.Cases[2].Skipped == nil || len(b.published()) != 1 {
		t.Errorf("junit = %+v", j)
	}
}

func TestPipedScenario(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	cmd := exec.Command(binary(t), "run", "/dev/stdin", "--engine", "local", "--repeat", "2", "--output", dir)
	cmd.Stdin = strings.NewReader(tinyScenario)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if r, err := result.Read(filepath.Join(dir, "2")); err != nil || r.Delivery.Sent != 100 {
		t.Errorf("second run: %+v, %v", r, err)
	}
}
