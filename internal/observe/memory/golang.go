package memory

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/agent/gomem"
	"github.com/perfrun/perfrun/internal/observe/jvm"
)

const (
	goHeap    = "Go heap"
	goObjects = goHeap + "/objects"
	// statsInterval is how often another Go program is asked, since its answer stops its world.
	statsInterval = 10 * time.Second
)

// askGo reads a Go program's accounts. It is nil for any other program, or if it does not answer.
func (w *watched) askGo(ctx context.Context, at time.Time) accounts {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	endpoint := fmt.Sprintf("http://%s:%d", w.Name, w.Component.Pprof)
	var body []byte
	switch {
	case w.Component.Memory.KernelOnly || w.jvm:
	case w.Agent != nil:
		body, _ = w.Agent(ctx, gomem.Path)
	case w.Component.Pprof == 0:
	case jvm.IsPerfrun(w.Target):
		body, _ = w.run.Get(ctx, endpoint+gomem.Path)
	case at.Sub(w.asked) >= statsInterval:
		w.asked = at
		body, _ = w.run.Get(ctx, endpoint+"/debug/pprof/heap?debug=1")
		return memStatsAccounts(string(body))
	}
	var report gomem.Report
	if json.Unmarshal(body, &report) != nil {
		return nil
	}
	return goAccounts(report)
}

func goAccounts(report gomem.Report) accounts {
	a := accounts{}
	for class, bytes := range report.Classes {
		switch {
		case class == "total" || class == "heap/released":
		case class == "heap/objects":
			a[goObjects] += bytes
		case class == "heap/free" || class == "heap/unused":
			a[goHeap+free] += bytes
		case strings.HasSuffix(class, "stacks"):
			a["Go stacks"] += bytes
		default:
			a["Go runtime"] += bytes
		}
	}
	for _, use := range report.Budget {
		a.subdivide(goObjects, use.Name, use.Bytes)
	}
	return a
}

var memStat = regexp.MustCompile(`(?m)^# (\w+) = (\d+)(?: / (\d+))?$`)

// memStatsAccounts reads the runtime.MemStats that end a heap profile in its text form.
func memStatsAccounts(text string) accounts {
	stats := map[string]int64{}
	for _, match := range memStat.FindAllStringSubmatch(text[max(strings.LastIndex(text, "# runtime.MemStats"), 0):], -1) {
		// Of "in use / obtained", the second is what the process holds.
		stats[match[1]], _ = strconv.ParseInt(match[2], 10, 64)
		if obtained, err := strconv.ParseInt(match[3], 10, 64); err == nil {
			stats[match[1]] = obtained
		}
	}
	if stats["Sys"] == 0 {
		return nil
	}
	return accounts{
		goObjects: stats["HeapAlloc"], goHeap + free: max(stats["HeapSys"]-stats["HeapReleased"]-stats["HeapAlloc"], 0),
		"Go stacks": stats["Stack"], "Go runtime": max(stats["Sys"]-stats["HeapSys"]-stats["Stack"], 0),
	}
}
