package blockedtime

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/testenv"
)

const naps, nap = 20, 20 * time.Millisecond

// onThread runs work on a thread of that name, which then ends.
func onThread(name string, work func()) {
	go func() {
		runtime.LockOSThread()
		_ = os.WriteFile(fmt.Sprintf("/proc/self/task/%d/comm", unix.Gettid()), []byte(name), 0) // the test misses the name if this fails
		work()
	}()
}

func TestMain(m *testing.M) {
	if os.Getenv("PLANTED") == "" {
		os.Exit(m.Run())
	}
	runtime.LockOSThread() // keeps the planted threads off the main one, which cannot end
	lines := bufio.NewScanner(os.Stdin)
	named := make(chan bool)
	onThread("dormant-1", func() {
		named <- true
		for {
			_ = unix.Nanosleep(&unix.Timespec{Sec: 60}, nil)
		}
	})
	<-named
	fmt.Println("ready")
	lines.Scan()
	onThread("napper-7", func() {
		began := time.Now()
		for range naps {
			for left := unix.NsecToTimespec(int64(nap)); unix.Nanosleep(&left, &left) != nil; {
			}
		}
		fmt.Println(time.Since(began).Seconds())
	})
	onThread("spinner", func() {
		for began := time.Now(); time.Since(began) < nap; {
		}
	})
	lines.Scan()
}

// plant starts a process. Calling run makes it nap, and gives the seconds that took.
func plant(t *testing.T) (pid int, run func() float64) {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), "PLANTED=1", "GOMAXPROCS=8", "GODEBUG=asyncpreemptoff=1")
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	deadline := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() { deadline.Stop(); _ = cmd.Wait() })
	if _, err := fmt.Fscanln(out, new(string)); err != nil {
		t.Fatal(err)
	}
	return cmd.Process.Pid, func() (seconds float64) {
		_, _ = fmt.Fprintln(in) // a failure shows in the answer
		if _, err := fmt.Fscanln(out, &seconds); err != nil {
			t.Fatal(err)
		}
		return seconds
	}
}

func TestPlantedSleepIsMeasured(t *testing.T) {
	if err := Check(); err != nil {
		testenv.Missing(t, err.Error())
	}
	pid, run := plant(t)
	_, runOther := plant(t)
	tracer, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	if err := tracer.Watch([]int{pid}); err != nil {
		t.Fatal(err)
	}
	began := time.Now()
	took := run()
	runOther() // not watched; meanwhile the first napper is gone, and must not count as blocked
	watched := time.Since(began).Seconds()
	blocked, err := tracer.Stop()
	if err != nil {
		t.Fatal(err)
	}
	pools := map[string]result.BlockedPool{}
	for _, pool := range blocked.Pools {
		pools[pool.Name] = pool
	}
	t.Logf("naps took %.4f s: %+v", took, blocked)
	// The bounds hold on any machine, however busy: no nap ends early, and they cannot outlast the loop.
	napper, planted := pools["napper"], (naps * nap).Seconds()
	if slept := napper.Reasons["sleep"]; slept+napper.RunQueue < 0.98*planted || slept < planted/2 || slept > took || napper.Threads != 1 || napper.Switches < naps {
		t.Errorf("%g s of naps in %g s gave %+v", planted, took, napper)
	}
	if napper.Blocked > watched-planted*0.9 {
		t.Errorf("a thread that had ended counts as blocked: %+v", napper)
	}
	if dormant := pools["dormant"]; dormant.Reasons["sleep"] < watched/2 || math.Max(dormant.Blocked, dormant.RunQueue) > blocked.Seconds {
		t.Errorf("a thread that slept all through %g s gave %+v", watched, dormant)
	}
	if pools["spinner"].Reasons["sleep"] > 0 {
		t.Errorf("a thread that never slept gave %+v", pools["spinner"])
	}
}

func TestWithoutPrivilegeItSaysWhatItNeeds(t *testing.T) {
	if err := Check(); err != nil {
		testenv.Missing(t, err.Error())
	}
	refusal := make(chan error)
	onThread("powerless", func() {
		var none [2]unix.CapUserData // capabilities are of one thread
		if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
			refusal <- err
			return
		}
		refusal <- Check()
	})
	if err := <-refusal; err == nil || !strings.Contains(err.Error(), "CAP_BPF and CAP_PERFMON") {
		t.Errorf("got %v", err)
	}
}

func TestReasonsComeFromKernelStacks(t *testing.T) {
	table := readSymbols(strings.NewReader("30 T ep_poll\n10 t futex_wait\n20 T io_schedule\n25 d data\n0 T hidden\n"))
	for want, stack := range map[string][]uint64{"futex": {0x20}, "disk": {0x18, 0x28}, "poll": {0x31, 0}, "other": {0x5}} {
		if got := reasonOf(table.names(stack)); got != want {
			t.Errorf("%x: got %s, want %s", stack, got, want)
		}
	}
}
