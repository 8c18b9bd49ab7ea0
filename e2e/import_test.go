package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/launcher"
)

func TestLauncherNeverStartsTheProgramThatImportsIt(t *testing.T) {
	const guard = "PERFRUN_TEST_IS_LAUNCHING"
	if os.Getenv(guard) != "" {
		t.Fatal("the test was started as an agent")
	}
	perfrun, dir := binary(t), t.TempDir()
	t.Setenv(guard, "1")
	t.Setenv("PATH", dir)
	options := launcher.Options{
		Scenario: "quickstart", Engine: "local", Output: filepath.Join(dir, "run"),
		Set: []string{"workload.warmup=0s", "workload.duration=300ms", "workload.rate=100"},
	}
	onPath := filepath.Join(dir, "perfrun")
	wantRefusal := func(reason string) {
		t.Helper()
		_, err := launcher.Run(t.Context(), options)
		if err == nil || !strings.Contains(err.Error(), reason) || !strings.Contains(err.Error(), "set Options.Agent") {
			t.Fatalf("%v, want %q and the fix", err, reason)
		}
		if _, err := os.Stat(options.Output); err == nil {
			t.Fatal("a refused run made its directory")
		}
	}
	wantRefusal("there is none on PATH")

	if err := os.WriteFile(onPath, []byte("#!/bin/sh\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	wantRefusal(onPath + " is another program")

	if err := errors.Join(os.Remove(onPath), os.Symlink(perfrun, onPath)); err != nil {
		t.Fatal(err)
	}
	if outcome, err := launcher.Run(t.Context(), options); err != nil || outcome.Status != "passed" {
		t.Errorf("with perfrun on PATH: %+v, %v", outcome, err)
	}
}

func TestRenamedPerfrunIsItsOwnAgent(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	renamed := filepath.Join(dir, "bench")
	if err := os.Link(binary(t), renamed); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), renamed, "run", "quickstart", "--engine", "local", "-o", filepath.Join(dir, "run"),
		"--set", "workload.warmup=0s", "--set", "workload.duration=300ms", "--set", "workload.rate=100")
	cmd.Env = append(cmd.Environ(), "PATH="+dir)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestLeaseEndsWithItsInput(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), binary(t), engine.LeaseArgument)
	input, err := cmd.StdinPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case err := <-exited:
		t.Fatalf("it ended while its input was open: %v", err)
	case <-time.After(500 * time.Millisecond):
	}
	if err := errors.Join(input.Close(), <-exited); err != nil {
		t.Error(err)
	}
}
