package local

import (
	"context"
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/engine"
)

// relations are one process's parent and group.
type relations struct{ pid, parent, group int }

// processUsage is one process's part of a sample. CPU includes the children it has reaped.
type processUsage struct {
	cpu            time.Duration
	resident, file int64
}

const noGroup = -1

// processTree is the roots, the members of a process group, and all their descendants.
func processTree(all []relations, group int, roots ...int) []int {
	children := map[int][]int{}
	for _, each := range all {
		children[each.parent] = append(children[each.parent], each.pid)
		if each.group == group {
			roots = append(roots, each.pid)
		}
	}
	var members []int
	seen := map[int]bool{}
	for queue := roots; len(queue) > 0; queue = queue[1:] {
		if pid := queue[0]; !seen[pid] {
			seen[pid] = true
			members = append(members, pid)
			queue = append(queue, children[pid]...)
		}
	}
	return members
}

// processTable lets one round of samples share a listing of the machine's processes.
type processTable struct {
	mu     sync.Mutex
	listed time.Time
	all    []relations
}

func (t *processTable) recent() []relations {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.listed) > 100*time.Millisecond {
		t.all, t.listed = listProcesses(), time.Now()
	}
	return t.all
}

func (i *instance) Usage(context.Context) (engine.Usage, error) {
	all := i.scope.processes.recent()
	i.mu.Lock()
	defer i.mu.Unlock()
	latest := i.latest
	if latest == nil || !latest.main.running() {
		return engine.Usage{}, i.notRunning()
	}
	usage := engine.Usage{CPU: latest.finishedCPU, MemorySource: engine.SourceProcess}
	// Parents are read before their children, so a child reaped in between is never counted twice.
	for _, pid := range latest.processes(all) {
		part, err := readProcess(pid)
		if err != nil && pid == latest.main.pid {
			return engine.Usage{}, i.notRunning()
		}
		usage.CPU += part.cpu
		usage.Memory += part.resident
		usage.File += part.file
	}
	// A reaped child's time moves to its parent rounded down to ticks; the counter must not fall.
	latest.reportedCPU = max(latest.reportedCPU, usage.CPU)
	usage.CPU = latest.reportedCPU
	return usage, nil
}

func (i *instance) Processes() []int {
	all := i.scope.processes.recent()
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.latest == nil || !i.latest.main.running() {
		return nil
	}
	return i.latest.processes(all)
}
