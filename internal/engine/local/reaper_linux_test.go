package local

import (
	"bufio"
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/engine/enginetest"
)

// daemon leaves its parent, session and environment behind, and prints its process id.
const daemon = `(setsid env -i sh -c 'echo $$; exec sleep 300' &); `

func TestDaemonsLiveAsLongAsTheirInstance(t *testing.T) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	scope, err := (&Engine{temp: t.TempDir()}).Open(ctx, engine.ScopeSpec{ID: "daemons", Agent: enginetest.Agent(t)})
	must(err)
	defer func() { must(scope.Close(ctx)) }()
	output, log, err := os.Pipe()
	must(err)
	must(output.SetReadDeadline(time.Now().Add(3 * time.Minute)))
	lines := bufio.NewScanner(output)
	nextPID := func() int {
		lines.Scan()
		pid, err := strconv.Atoi(lines.Text())
		must(err)
		return pid
	}
	subject, err := scope.Create(ctx, engine.Spec{Name: "subject", Command: []string{"sh", "-c", daemon + "sleep 300"}, Log: log})
	must(err)
	must(subject.Start(ctx))
	daemons := []int{nextPID()}
	// This one's output goes to the main process's log, which stays open.
	_, err = subject.Exec(ctx, engine.ExecSpec{Command: []string{"sh", "-c", "exec >/proc/" + strconv.Itoa(daemons[0]) + "/fd/1; " + daemon}})
	must(err)
	daemons = append(daemons, nextPID())

	must(subject.(engine.Pauser).Pause(ctx))
	for _, pid := range daemons {
		for stopped := false; !stopped; time.Sleep(10 * time.Millisecond) {
			stat, err := engine.ProcessStat(pid)
			must(errors.Join(err, ctx.Err()))
			stopped = stat[3] == "T"
		}
	}
	must(subject.(engine.Pauser).Resume(ctx))

	must(subject.Signal(ctx, syscall.SIGTERM)) // which only the main process gets
	if exit, err := subject.Wait(ctx); err != nil || exit.Code != 143 {
		t.Fatalf("%+v, %v", exit, err)
	}
	for _, pid := range daemons {
		if syscall.Kill(pid, 0) == nil {
			t.Errorf("process %d outlived its instance", pid)
		}
	}
}

func TestAnAgentThatIsNoPerfrunIsNamed(t *testing.T) {
	_, err := spawn("true", request{Path: "/bin/true", Args: []string{"true"}}, nil, nil, nil)
	if err == nil || !strings.Contains(err.Error(), "--agent") {
		t.Error(err)
	}
}
