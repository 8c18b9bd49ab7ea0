package scheduler

import (
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
)

type processes []int

func (p processes) Processes() []int { return p }

func follow(t *testing.T, command ...string) (*replica, *exec.Cmd) {
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	r := newReplica(&observe.Target{Name: "broker"}, processes{cmd.Process.Pid})
	t.Cleanup(func() { r.close(); _ = cmd.Wait() })
	if opened := r.scan(time.Now().UnixNano(), 10); opened != 1 {
		t.Fatalf("%d threads were found", opened)
	}
	return r, cmd
}

func tickUntil(t *testing.T, r *replica, what string, done func(measure.Clues) bool) {
	for deadline := time.Now().Add(time.Minute); !done(r.clues()); time.Sleep(5 * time.Millisecond) {
		if r.tick(time.Now().UnixNano(), 5*time.Millisecond, false); time.Now().After(deadline) {
			t.Fatalf("never %s: %+v", what, r.clues())
		}
	}
}

func TestAThreadIsFollowedThroughWorkAStopAndItsEnd(t *testing.T) {
	r, cmd := follow(t, "sh", "-c", "while :; do :; done")
	tickUntil(t, r, "at work", func(c measure.Clues) bool { return len(c.Ticks) > 0 && len(c.Pools) == 1 && c.Pools[0].CPU > 0.02 })
	if pool := r.clues().Pools[0]; pool.Name != "sh" || pool.Threads != 1 {
		t.Errorf("got %+v", pool)
	}
	_ = cmd.Process.Signal(syscall.SIGSTOP)
	tickUntil(t, r, "stopped", func(measure.Clues) bool { return r.frozen.last > r.frozen.first })
	_ = cmd.Process.Signal(syscall.SIGCONT)
	tickUntil(t, r, "continued", func(c measure.Clues) bool {
		return len(c.Waits) > 0 && c.Waits[len(c.Waits)-1].Cause == result.CauseUnknown
	})
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	tickUntil(t, r, "forgotten", func(measure.Clues) bool { return len(r.threads) == 0 })
}

func TestOnlyAThreadSeenTwiceWaitsForTheDisk(t *testing.T) {
	journal, other := &thread{name: "journal"}, &thread{name: "io", state: 'S'}
	r := &replica{}
	for i, state := range "SDSDDDS" {
		journal.state = byte(state)
		r.noteBlocks([]*thread{journal, other}, int64(100*(i+1)), 100)
	}
	want := measure.Wait{Cause: result.CauseDisk, Thread: "journal", What: "waited for the disk", From: 350, To: 650, Error: 50}
	if len(r.waits) != 1 || r.waits[0] != want {
		t.Errorf("got %+v, want %+v", r.waits, want)
	}
}

func TestALongRunKeepsTheTicksThatMatter(t *testing.T) {
	r := &replica{}
	for i := range int64(maxTicks + 10) {
		tick := measure.Tick{To: i, Throttled: time.Millisecond}
		if i == 7 {
			tick.Throttled = time.Second
		}
		r.keep(tick)
	}
	longest := time.Duration(0)
	for i, tick := range r.ticks {
		if longest = max(longest, tick.Throttled); i > 0 && tick.To <= r.ticks[i-1].To {
			t.Fatal("the ticks are out of order")
		}
	}
	if len(r.ticks) >= maxTicks || longest != time.Second {
		t.Errorf("%d ticks were kept, the longest of %s", len(r.ticks), longest)
	}
}
