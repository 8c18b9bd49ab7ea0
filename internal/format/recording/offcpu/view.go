package offcpu

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/result"
)

// listed bounds each of a summary's lists.
const listed = 20

// A Wait is the time that one thread spent in one stack.
type Wait struct {
	Stack  Stack
	Thread string // empty in Go
	Count  int64  // of samples or events
	Time   time.Duration
}

// A View is the waits that were not idle.
type View struct {
	// Profile ends each stack in a frame such as "a.B.send [lock]", so that whatever ranks by
	// self cost ranks by the method that waited, and not by the system call that all waits end in.
	Profile *profile.Profile
	Summary result.OffCPU
}

// NewView sorts the idle waits out. With byThread, each stack starts with its thread's name.
func NewView(source result.WaitSource, waits []Wait, list *IdleList, byThread bool) View {
	v := View{Profile: newProfile(source), Summary: result.OffCPU{Source: source}}
	locations := map[string]*profile.Location{}
	var busy, idle []Wait
	for _, w := range waits {
		if list.idle(w.Stack, w.Thread) {
			idle, v.Summary.Idle = append(idle, w), v.Summary.Idle+w.Time.Seconds()
			continue
		}
		busy, v.Summary.Waited = append(busy, w), v.Summary.Waited+w.Time.Seconds()
		frames := append(slices.Clip(w.Stack.frames), fmt.Sprintf("%s [%s]", w.Stack.Waiter(), w.Stack.Reason))
		if byThread {
			frames = slices.Insert(frames, 0, "["+strings.Trim(w.Thread, "[]")+"]")
		}
		sample := &profile.Sample{Value: []int64{w.Count, int64(w.Time)}}
		for _, name := range slices.Backward(frames) {
			if locations[name] == nil {
				locations[name] = addLocation(v.Profile, name)
			}
			sample.Location = append(sample.Location, locations[name])
		}
		v.Profile.Sample = append(v.Profile.Sample, sample)
	}
	v.Summary.Methods, v.Summary.IdleMethods, v.Summary.Pools = byMethod(busy), byMethod(idle), byPool(busy, idle)
	v.Profile = v.Profile.Compact()
	v.Profile.Comments = []string{fmt.Sprintf("%.3f s of idle waiting are left out, and %.3f s are shown; %s", v.Summary.Idle, v.Summary.Waited, source.Limits())}
	return v
}

func newProfile(source result.WaitSource) *profile.Profile {
	// Samples see waits that events do not, so the two get different types, which compare keeps apart.
	value := "delay"
	if source == result.FromWallSamples {
		value = "sampled_delay"
	}
	return &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, {Type: value, Unit: "nanoseconds"}}, DefaultSampleType: value,
		PeriodType: &profile.ValueType{Type: "offcpu", Unit: "count"}, Period: 1,
		Mapping: []*profile.Mapping{{ID: 1, HasFunctions: true}},
	}
}

func addLocation(p *profile.Profile, name string) *profile.Location {
	id := uint64(len(p.Location) + 1)
	function := &profile.Function{ID: id, Name: name}
	location := &profile.Location{ID: id, Mapping: p.Mapping[0], Line: []profile.Line{{Function: function}}}
	p.Function, p.Location = append(p.Function, function), append(p.Location, location)
	return location
}

func (w Wait) pool() string {
	if w.Thread == "" {
		return cmp.Or(w.Stack.Goroutine(), w.Stack.Waiter())
	}
	if numbered, group, ok := strings.Cut(w.Thread, " ("); ok && result.PoolOf(numbered) == "Thread" {
		return strings.TrimSuffix(group, ")") // Artemis has Thread-3 (activemq-broker)
	}
	return result.PoolOf(w.Thread)
}

func byMethod(waits []Wait) (methods []result.Waiter) {
	type key struct {
		method string
		reason result.WaitReason
	}
	groups := map[key][]Wait{}
	for _, w := range waits {
		k := key{w.Stack.Waiter(), w.Stack.Reason}
		groups[k] = append(groups[k], w)
	}
	for k, group := range groups {
		m := result.Waiter{Method: k.method, Reason: k.reason, Seconds: seconds(group), Pool: longest(group, Wait.pool)}
		m.Call = longest(group, func(w Wait) string { return w.Stack.call() })
		methods = append(methods, m)
	}
	slices.SortFunc(methods, func(a, b result.Waiter) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(a.Method, b.Method), cmp.Compare(a.Reason, b.Reason))
	})
	return methods[:min(len(methods), listed)]
}

// byPool leaves out the pools that were only idle.
func byPool(busy, idle []Wait) (pools []result.PoolWaits) {
	groups, idled := map[string][]Wait{}, map[string]time.Duration{}
	for _, w := range busy {
		groups[w.pool()] = append(groups[w.pool()], w)
	}
	for _, w := range idle {
		idled[w.pool()] += w.Time
	}
	for name, group := range groups {
		pools = append(pools, result.PoolWaits{
			Name: name, Waited: seconds(group), Idle: idled[name].Seconds(), Method: longest(group, func(w Wait) string { return w.Stack.Waiter() }),
		})
	}
	slices.SortFunc(pools, func(a, b result.PoolWaits) int {
		return cmp.Or(cmp.Compare(b.Waited, a.Waited), cmp.Compare(a.Name, b.Name))
	})
	return pools[:min(len(pools), listed)]
}

func seconds(waits []Wait) float64 {
	var sum time.Duration
	for _, w := range waits {
		sum += w.Time
	}
	return sum.Seconds()
}

// longest gives the name under which most of the time falls.
func longest(waits []Wait, name func(Wait) string) string {
	times := map[string]time.Duration{}
	for _, w := range waits {
		times[name(w)] += w.Time
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(times)), func(a, b string) int { return cmp.Compare(times[a], times[b]) })
}
