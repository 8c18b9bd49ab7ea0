package e2e

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/engine/local"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/testenv"
)

// A closing terminal does this, and so does Ctrl-C to "perfrun run | tee".
func TestRunCleansUpAfterItsReaderIsGone(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "run")
	cmd := exec.CommandContext(t.Context(), binary(t), brief("local", "--set", "workload.duration=5m", "--output", dir)...)
	progress, err := cmd.StderrPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start perfrun", err)
	}
	for lines := bufio.NewScanner(progress); lines.Scan() && lines.Text() != "measure"; {
	}
	_ = progress.Close()
	// The second signal is the one that timeout(1) sends to the process group.
	_ = cmd.Process.Signal(syscall.SIGTERM)
	time.Sleep(time.Millisecond)
	_ = cmd.Process.Signal(syscall.SIGTERM)
	_ = cmd.Wait()
	res, err := result.Read(dir)
	if err != nil || cmd.ProcessState.ExitCode() != 130 {
		t.Fatalf("%v, %v", cmd.ProcessState, err)
	}
	if left := leftovers(t, "local", res.ID); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

// agentsOf finds the agent processes of a run on the local engine.
func agentsOf(t *testing.T, r *run) (pids []int) {
	listing := runTool(t, "ps", "-Aww", "-o", "pid,ppid,args")
	childrenOf := func(parent, lastArguments string) [][]string {
		return regexp.MustCompile(`(?m)^ *(\d+) +`+parent+` .* `+lastArguments+`$`).FindAllStringSubmatch(listing, -1)
	}
	for _, reaper := range childrenOf(strconv.Itoa(r.Process.Pid), local.ReaperArgument) {
		for _, agent := range childrenOf(reaper[1], "agent serve") {
			pid, _ := strconv.Atoi(agent[1])
			pids = append(pids, pid)
		}
	}
	if len(pids) == 0 {
		t.Fatal("the run has no agents")
	}
	return pids
}

func signalAll(pids []int, signal syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal)
	}
}

func TestInterruptDoesNotWaitForAFrozenAgent(t *testing.T) {
	t.Parallel()
	r, _ := startLong(t, "local")
	signalAll(agentsOf(t, r), syscall.SIGSTOP)
	_ = r.Process.Signal(os.Interrupt)
	interrupted := time.Now()
	r.finish(130)
	if took := time.Since(interrupted); took >= time.Minute {
		t.Errorf("took %s, the whole deadline of a call", took)
	}
	wantNothingLeft(t, r)
}

func TestOutOfMemoryIsTheCause(t *testing.T) {
	t.Parallel()
	testenv.NeedDocker(t)
	// The first dies while the others start. The second's main process lives on.
	for _, script := range []string{"exec tail /dev/zero", "tail /dev/zero; echo up; exec sleep 600"} {
		hog := `components.hog={image: perfrun-test/busybox, resources: {memory: 16MiB}, ready: {log: up}, command: [sh, -c, "` + script + `"]}`
		r := startRun(t, brief("docker", "--set", hog)...).finish(1)
		r.wantCause(result.KindOutOfMemory, "raise components.hog.resources.memory")
		r.wantLogs(true)
	}
}

func TestBacklogBeyondTheDiskIsRefused(t *testing.T) {
	onEngines(t, func(t *testing.T, engine string) {
		wantText(t, perfrun(t, brief(engine, "--set", "workload.backlog=900TiB")...).wantCode(2).stderr.String(), "of free disk")
	})
}
