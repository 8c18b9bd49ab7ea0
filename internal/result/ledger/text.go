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
		for _, oom := range c.Memory.AllOutOfMemory() {
			lines = append(lines, "Out of memory: "+DescribeOutOfMemory(c, oom))
			lines = append(lines, OutOfMemoryLines(c.Memory, oom)...)
		}
		if c.Memory.Growth != nil {
			lines = append(lines, "Steady growth: "+DescribeGrowth(c.Name, c.Memory.Growth))
		}
		for _, dump := range c.Memory.HeapDumps {
			lines = append(lines, "Heap dump: "+dump)
		}
		if !c.Memory.At.IsZero() {
			if c.Memory.OutOfMemory != nil {
				lines = append(lines, "At the last sample:")
			}
			lines = append(lines, Lines(c.Memory)...)
		}
	}
	return lines
}

// Lines draws the whole tree, with the limit.
func Lines(ledger *result.Ledger) []string { return drawTree(ledger, ledger.Tree, "last") }

// OutOfMemoryLines gives the time, the error and the tree of one of a ledger's OOMs.
func OutOfMemoryLines(ledger *result.Ledger, oom *result.OutOfMemory) (lines []string) {
	if oom.At.IsZero() {
		return nil
	}
	when := "At " + oom.At.UTC().Format("15:04:05.000 UTC")
	if oom.Repeats > 0 {
		when += fmt.Sprintf(", and in %s more of its log's lines", metric.Integer(int64(oom.Repeats)))
	}
	if lines = []string{when}; oom.Error != "" {
		lines = []string{when + ":", oom.Error}
	}
	if oom.Tree == nil {
		return append(lines, "Its memory had not been sampled by then.")
	}
	side := "earlier"
	if oom.SampledAt.After(oom.At) {
		side = "later"
	}
	lines = append(lines, fmt.Sprintf("Its memory, sampled %s %s:", metric.Seconds.Format(oom.At.Sub(oom.SampledAt).Abs().Seconds()), side))
	return append(lines, drawTree(ledger, *oom.Tree, "then")...)
}

func drawTree(ledger *result.Ledger, tree result.Account, heading string) []string {
	size := func(bytes int64) string { return metric.Bytes.Format(float64(bytes)) }
	lines := []string{fmt.Sprintf("%10s %10s", heading, "peak")}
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
	draw(tree, 0)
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
