package ledger

import (
	"fmt"
	"strings"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

// The limits that a component can hit.
const (
	CauseKernel    = "kernel"
	CauseHeap      = "heap"
	CauseDirect    = "direct"
	CauseMetaspace = "metaspace"
	CauseNative    = "native"
)

// ByReplica lists a run's ledgers. Having none is an error.
func ByReplica(r *result.Result) (map[string]*result.Ledger, error) {
	ledgers := map[string]*result.Ledger{}
	for _, c := range r.Components {
		if c.Memory != nil {
			ledgers[c.Name] = c.Memory
		}
	}
	if len(ledgers) == 0 {
		return nil, fmt.Errorf("the run has no memory ledger: it ended (%s) before any component was sampled", r.Status)
	}
	return ledgers, nil
}

// RunLines draws every ledger of a run.
func RunLines(r *result.Result) (lines []string) {
	for _, c := range r.Components {
		if c.Memory == nil {
			continue
		}
		if lines != nil {
			lines = append(lines, "")
		}
		lines = append(lines, c.Name)
		if c.Memory.OutOfMemory != nil {
			lines = append(lines, "Out of memory: "+DescribeOutOfMemory(c, c.Memory.OutOfMemory))
		}
		if c.Memory.Growth != nil {
			lines = append(lines, "Steady growth: "+DescribeGrowth(c.Name, c.Memory.Growth))
		}
		for _, dump := range c.Memory.HeapDumps {
			lines = append(lines, "Heap dump: "+dump)
		}
		if !c.Memory.At.IsZero() {
			lines = append(lines, Lines(c.Memory)...)
		}
	}
	return lines
}

// Lines draws the whole tree, with the limit.
func Lines(ledger *result.Ledger) []string {
	size := func(bytes int64) string { return metric.Bytes.Format(float64(bytes)) }
	lines := []string{fmt.Sprintf("%10s %10s", "last", "peak")}
	var draw func(account result.Account, depth int)
	draw = func(account result.Account, depth int) {
		line := fmt.Sprintf("%10s %10s  %s%s", size(account.Bytes), size(account.Peak), strings.Repeat("  ", depth), account.Name)
		if depth == 0 && ledger.Limit > 0 {
			line += fmt.Sprintf(" (%s), of a limit of %s", ledger.Source, size(ledger.Limit))
		} else if depth == 0 {
			line += " (" + ledger.Source + ")"
		}
		if len(account.Threads) > 0 {
			line += ", shared by " + strings.Join(account.Threads, ", ")
		}
		lines = append(lines, line)
		for _, child := range account.Children {
			draw(child, depth+1)
		}
	}
	draw(ledger.Tree, 0)
	return lines
}

// DescribeGrowth says how a replica's memory grew.
func DescribeGrowth(name string, growth *result.Growth) string {
	return fmt.Sprintf("the memory of %s grew all through the measurement, by %s a minute, most of it in %s",
		name, metric.Bytes.Format(60*growth.BytesPerSecond), growth.Account)
}

// DescribeOutOfMemory names the limit that a replica hit, and how to raise it.
func DescribeOutOfMemory(c result.Component, oom *result.OutOfMemory) string {
	limit := ""
	if oom.Limit > 0 {
		limit = " at its limit of " + metric.Bytes.Format(float64(oom.Limit))
	}
	switch oom.Cause {
	case CauseKernel:
		if oom.Limit == 0 {
			return fmt.Sprintf("the kernel OOM-killed %s, which has no limit of its own: the machine is out of memory", c.Name)
		}
		return fmt.Sprintf("the kernel OOM-killed %s%s: raise components.%s.resources.memory, or have it use less", c.Name, limit, c.Component)
	case CauseHeap:
		return fmt.Sprintf("%s ran out of Java heap%s: raise -Xmx, or set components.%s.memory.heapDump to see what fills it", c.Name, limit, c.Component)
	case CauseDirect:
		return fmt.Sprintf("%s ran out of direct memory%s: raise -XX:MaxDirectMemorySize", c.Name, limit)
	case CauseMetaspace:
		return fmt.Sprintf("%s ran out of metaspace%s: raise -XX:MaxMetaspaceSize", c.Name, limit)
	}
	return fmt.Sprintf("%s ran out of native memory or threads: %s", c.Name, oom.Error)
}
