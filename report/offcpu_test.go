package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/resulttest"
	"github.com/perfrun/perfrun/internal/testenv/golden"
)

func TestOffCPUSection(t *testing.T) {
	r := resulttest.Passed()
	if _, readme := written(t, r, nil); strings.Contains(readme, "Off-CPU") {
		t.Errorf("a run without such data has the section:\n%s", readme)
	}
	const markup = "<img src=x>"
	profiled, plain := &r.Components[0], &r.Components[1]
	profiled.Profiles = []result.Profile{{
		Name:  profiled.Name,
		Views: []result.ProfileView{{View: "offcpu", Page: "offcpu.html", Pprof: "offcpu.pprof"}},
		OffCPU: &result.OffCPU{
			Source: result.FromEvents, Waited: 4, Idle: 396,
			Methods: []result.Waiter{
				{Method: "a.Log.append", Reason: result.WaitLock, Seconds: 3, Call: "java.util.concurrent.locks.ReentrantLock.lock", Pool: "io"},
				{Method: "a.Log.flush", Reason: result.WaitDisk, Seconds: 1, Pool: markup},
			},
			IdleMethods: []result.Waiter{{Method: "a.Loop.next", Reason: result.WaitThread, Seconds: 396, Pool: "io"}},
			Pools:       []result.PoolWaits{{Name: "io", Waited: 3, Idle: 396, Method: "a.Log.append"}},
		},
		Blocked: &result.Blocked{Seconds: 30, Pools: []result.BlockedPool{
			{Name: "io", Threads: 4, Switches: 9000, Blocked: 100, RunQueue: 0.5, Reasons: map[string]float64{"disk": 1, "futex": 99}},
		}},
	}, {Name: profiled.Name + ".restart-1", OffCPU: &result.OffCPU{Source: result.FromWallSamples, Idle: 12}}}
	profiled.ThreadPools = []result.ThreadPool{{Name: "GC Thread", Threads: 2, CPU: 1}, {Name: "io", Threads: 4, CPU: 1.5, RunQueue: 0.5}}
	plain.ThreadPools = []result.ThreadPool{{Name: "perfrun", Threads: 6, CPU: 2, RunQueue: 6}}

	dir, readme := written(t, r, nil)
	_, section, _ := strings.Cut(readme, "## Off-CPU time\n")
	section, _, _ = strings.Cut(section, "\n## ")
	golden.Check(t, "offcpu.md", []byte(section))
	if html, _ := os.ReadFile(filepath.Join(dir, result.PageFile)); strings.Contains(string(html), markup) {
		t.Error("a thread's name became markup")
	}
}
