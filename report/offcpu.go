package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

const (
	offCPUView = "offcpu"
	shownWaits = 8
)

var waitTitles = map[result.WaitReason]string{
	result.WaitLock: "a lock", result.WaitThread: "another thread", result.WaitChannel: "a channel", result.WaitSleep: "a sleep",
	result.WaitDisk: "the disk", result.WaitNetwork: "the network", result.WaitJVM: "the JVM", result.WaitOther: "unknown",
}

func offCPUSection(r *run) page.Section {
	section, shown := page.Section{Title: "Off-CPU time"}, 0
	var folded []page.Block
	for _, c := range r.Components {
		var part page.Section
		for _, p := range c.Profiles {
			if blocks := waitBlocks(p); len(blocks) > 0 && p.Name != c.Name {
				part.Add(page.Fold{Summary: p.Name, Blocks: blocks})
			} else {
				part.Add(blocks...)
			}
		}
		profiled := len(part.Blocks) > 0
		if len(c.ThreadPools) > 0 {
			part.Add(runQueueFold(c, profiled))
		}
		switch {
		case !profiled:
			folded = append(folded, part.Blocks...)
		case shown < shownProfiles:
			shown++
			section.Add(page.Heading(c.Name))
			section.Add(part.Blocks...)
		default:
			folded = append(folded, page.Fold{Summary: c.Name, Blocks: part.Blocks})
		}
	}
	if shown > 0 && len(folded) > 0 {
		section.Add(page.Heading("Other replicas"))
	}
	section.Add(page.Few(folded, shownWaits, "replicas")...)
	return section
}

func waitBlocks(p result.Profile) []page.Block {
	var part page.Section
	if o := p.OffCPU; o != nil {
		summary := "Its threads waited for " + metric.Seconds.Format(o.Waited) + " in all in the middle of their work."
		if o.Waited == 0 {
			summary = "Every wait that was recorded was idle."
		}
		part.Add(page.Text(fmt.Sprintf("%s Idle waiting is left out: %s, or %s of what was recorded. Note that %s.",
			summary, metric.Seconds.Format(o.Idle), metric.Ratio.Format(share(o.Idle, o.Idle+o.Waited)), o.Source.Limits())))
		for _, view := range p.Views {
			if view.View == offCPUView && view.Page != "" {
				part.Add(page.Links{page.Link("Off-CPU flame graph", view.Page)})
			}
		}
		group := "Thread pool"
		if o.Source == result.FromBlockProfile {
			group = "Goroutine"
		}
		if len(o.Methods) > 0 {
			part.Add(waitersTable(o.Methods, o.Waited, group).Folded(shownWaits)...)
			part.Add(page.Fold{Summary: "By " + strings.ToLower(group), Blocks: []page.Block{poolsTable(o.Pools, group)}})
		}
		if len(o.IdleMethods) > 0 {
			part.Add(page.Fold{Summary: "Left out as idle", Blocks: []page.Block{waitersTable(o.IdleMethods, o.Idle, group)}})
		}
	}
	if b := p.Blocked; b != nil {
		part.Add(page.Text(fmt.Sprintf("eBPF timed each context switch for %s. Blocked time includes idle time, and the kernel keeps 15 letters of a thread's name.", metric.Seconds.Format(b.Seconds))))
		part.Add(blockedTable(b.Pools).Folded(shownWaits)...)
	}
	return part.Blocks
}

func share(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return part / whole
}

func secondsCell(seconds float64) page.Cell { return page.Number(metric.Seconds.Format(seconds)) }

// withoutPath drops the module's path from a Go function, which the flame graph has in full.
func withoutPath(function string) string {
	name, _, _ := strings.Cut(function, "[")
	if strings.HasPrefix(name, "/") { // a library without symbols
		return function
	}
	return function[strings.LastIndexByte(name, '/')+1:]
}

// withoutPackage shortens a Java method to its class and name.
func withoutPackage(method string) string {
	parts := strings.Split(withoutPath(method), ".")
	if strings.HasPrefix(method, "/") || strings.Contains(method, "(") {
		return withoutPath(method)
	}
	return strings.Join(parts[max(0, len(parts)-2):], ".")
}

func waitersTable(waiters []result.Waiter, whole float64, group string) page.Table {
	table := page.Table{Columns: []string{"Method that waited", "Time", "Share", "Waited for", "Mostly in", group}}
	for _, w := range waiters {
		table.Add(page.Word(withoutPackage(w.Method)), secondsCell(w.Seconds), page.Number(metric.Ratio.Format(share(w.Seconds, whole))),
			page.Word(cmp.Or(waitTitles[w.Reason], string(w.Reason))), page.Word(withoutPackage(w.Call)), page.Word(withoutPath(w.Pool)))
	}
	return table.Compact()
}

func poolsTable(pools []result.PoolWaits, group string) page.Table {
	table := page.Table{Columns: []string{group, "Waited", "Idle", "Mostly in"}}
	for _, pool := range pools {
		table.Add(page.Word(withoutPath(pool.Name)), secondsCell(pool.Waited), secondsCell(pool.Idle), page.Word(withoutPackage(pool.Method)))
	}
	return table
}

func blockedTable(pools []result.BlockedPool) page.Table {
	table := page.Table{Columns: []string{"Thread pool", "Threads", "Switches", "Blocked", "Waiting for a core", "Blocked in"}}
	for _, pool := range pools {
		reasons := slices.SortedFunc(maps.Keys(pool.Reasons), func(a, b string) int {
			return cmp.Or(cmp.Compare(pool.Reasons[b], pool.Reasons[a]), cmp.Compare(a, b))
		})
		for i, reason := range reasons {
			reasons[i] = reason + " " + metric.Seconds.Format(pool.Reasons[reason])
		}
		table.Add(page.Word(pool.Name), page.Integer(int64(pool.Threads)), page.Integer(pool.Switches),
			secondsCell(pool.Blocked), secondsCell(pool.RunQueue), page.Word(strings.Join(reasons, ", ")))
	}
	return table
}

func runQueueFold(c result.Component, underHeading bool) page.Fold {
	pools := slices.SortedStableFunc(slices.Values(c.ThreadPools), func(a, b result.ThreadPool) int { return cmp.Compare(b.RunQueue, a.RunQueue) })
	table := page.Table{Columns: []string{"Thread pool", "Threads", "On a core", "Waiting for a core", "Share of its ready time"}}
	var cpu, queued float64
	for _, pool := range pools {
		cpu, queued = cpu+pool.CPU, queued+pool.RunQueue
		table.Add(page.Word(pool.Name), page.Integer(int64(pool.Threads)), secondsCell(pool.CPU), secondsCell(pool.RunQueue),
			page.Number(metric.Ratio.Format(share(pool.RunQueue, pool.CPU+pool.RunQueue))))
	}
	whose := c.Name + ": its"
	if underHeading {
		whose = "Its"
	}
	return page.Fold{
		Summary: fmt.Sprintf("%s threads waited %s for a core, and ran for %s", whose, metric.Seconds.Format(queued), metric.Seconds.Format(cpu)),
		Blocks:  table.Cut(30),
	}
}
