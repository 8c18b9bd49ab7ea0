package recording

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/format/jfrfile"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
)

// shortestStall leaves out what could not explain a spike even if it came many times over.
const shortestStall = 2 * time.Millisecond

// stallEvents are the events in which a JVM or one of its threads stands still, apart from GC pauses.
var stallEvents = map[string]struct {
	cause  result.Cause
	what   string
	detail string // the field that says more
	whole  bool   // it stops every thread
}{
	"jdk.SafepointBegin":     {result.CauseSafepoint, "waited for a thread to reach a safepoint", "", true},
	"jdk.ExecuteVMOperation": {result.CauseSafepoint, "stood at a safepoint", "operation", true},
	"jdk.Compilation":        {result.CauseJIT, "waited for a compilation, since background compilation is off", "", true},
	"jdk.ZAllocationStall":   {result.CauseGC, "waited for the collector to free memory", "", false},
	"jdk.JavaMonitorEnter":   {result.CauseLock, "waited for a lock", "", false},
	"jdk.ThreadPark":         {result.CauseLock, "waited for a lock", "", false},
	"jdk.FileForce":          {result.CauseDisk, "synced a file", "path", false},
	"jdk.FileWrite":          {result.CauseDisk, "wrote to a file", "path", false},
	"jdk.FileRead":           {result.CauseDisk, "read a file", "path", false},
}

// parkedOnLock matches what a thread parks on when it wants a lock. On anything else it waits for work, and is a stall's victim.
var parkedOnLock = regexp.MustCompile(`^java\.util\.concurrent\.locks\.(Reentrant(ReadWrite)?Lock\$|StampedLock$)`)

type stall struct {
	measure.Wait
	stack int64
}

// stallScan is what one chunk has.
type stallScan struct {
	stalls   []stall
	busy     map[string]map[int64]bool // by pool: the seconds in which it was sampled on a core
	blocking bool                      // threads wait for their compilations
}

// Stalls lists the waits of a recording that could hold a message up, on the recording's clock.
func Stalls(ctx context.Context, path string) (waits []measure.Wait, err error) {
	file, err := jfrfile.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	all, table := stallScan{busy: map[string]map[int64]bool{}}, newStackTable()
	err = file.Each(ctx, func(c *jfrfile.Chunk) func() error {
		found := scanStalls(ctx, c, table)
		return func() error {
			all.stalls, all.blocking = append(all.stalls, found.stalls...), all.blocking || found.blocking
			for pool, seconds := range found.busy {
				for second := range seconds {
					all.sampled(pool, second)
				}
			}
			return nil
		}
	})
	extent := extentOf(file)
	for _, s := range all.stalls {
		if s.Cause == result.CauseJIT && !all.blocking {
			continue
		}
		if s.stack != noFrame {
			s.What += " in " + table.waitStack(s.stack).Waiter()
		}
		s.Busy = float64(len(all.busy[result.PoolOf(s.Thread)])) >= extent.End.Sub(extent.Start).Seconds()/3
		waits = append(waits, s.Wait)
	}
	return waits, err
}

func (s *stallScan) sampled(pool string, second int64) {
	if s.busy[pool] == nil {
		s.busy[pool] = map[int64]bool{}
	}
	s.busy[pool][second] = true
}

func scanStalls(ctx context.Context, c *jfrfile.Chunk, table *stackTable) stallScan {
	scan, stacks := stallScan{busy: map[string]map[int64]bool{}}, resolver{table: table, chunk: c}
	pools := map[uint64]string{}
	wanted := make([]bool, len(c.Types()))
	for i, t := range c.Types() {
		_, wanted[i] = stallEvents[t.ModernName()]
		wanted[i] = wanted[i] || t.ModernName() == "jdk.ExecutionSample" || t.ModernName() == "jdk.BooleanFlag"
	}
	for e := c.Events(ctx); e.Next(); {
		if !wanted[e.Type.Index] || !e.Whole() {
			continue
		}
		switch v := e.Value(); e.Type.ModernName() {
		case "jdk.BooleanFlag":
			scan.blocking = scan.blocking || v.Get("name").Text() == "BackgroundCompilation" && v.Get("value").Int() == 0
		case "jdk.ExecutionSample":
			thread := v.Key("sampledThread")
			if _, known := pools[thread]; !known {
				pools[thread] = result.PoolOf(threadName(v.Get("sampledThread")))
			}
			scan.sampled(pools[thread], v.Get("startTime").Time().Unix())
		default:
			if s, ok := readStall(v, &stacks); ok {
				scan.stalls = append(scan.stalls, s)
			}
		}
	}
	return scan
}

func readStall(v jfrfile.Value, stacks *resolver) (s stall, ok bool) {
	name := v.Type().ModernName()
	event := stallEvents[name]
	if v.Get("duration").Duration() < shortestStall {
		return s, false
	}
	s = stall{measure.Wait{Cause: event.cause, What: event.what, Detail: clip(v.Get(event.detail).Text()), From: v.Get("startTime").Time().UnixNano(), To: v.End().UnixNano()}, noFrame}
	switch name {
	case "jdk.ExecuteVMOperation":
		return s, v.Get("safepoint").Int() != 0
	case "jdk.Compilation":
		s.Detail = javaName(clip(v.Get("method").Get("type").Get("name").Text())) + "." + clip(v.Get("method").Get("name").Text())
	case "jdk.ThreadPark":
		class := javaName(clip(v.Get("parkedClass").Get("name").Text()))
		if !parkedOnLock.MatchString(class) {
			return s, false
		}
		kind, _, _ := strings.Cut(class[strings.LastIndexByte(class, '.')+1:], "$")
		s.Detail = "a " + kind + ", whose holder the JVM does not record"
	case "jdk.JavaMonitorEnter":
		s.Detail = "a " + javaName(clip(v.Get("monitorClass").Get("name").Text()))
		if owner := v.Get("previousOwner"); !owner.IsNull() {
			s.Holder, s.HolderID = threadName(owner), owner.Get("javaThreadId").Int()
			s.Detail += `, last held by "` + s.Holder + `"`
		}
	}
	if !event.whole {
		s.Thread, s.ThreadID = threadName(v.Get("eventThread")), v.Get("eventThread").Get("javaThreadId").Int()
		if id, found := stacks.stack(v.Type().Field("stackTrace"), v.Key("stackTrace")); found {
			s.stack = int64(id)
		}
	}
	return s, true
}
