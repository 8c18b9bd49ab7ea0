package verdict

import (
	"maps"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

// addActivity gives the kernel's counts a message for each component, if it gave them for every replica at both edges.
func (m *Measurement) addActivity(metrics map[string]float64) {
	if m.Sends.Acknowledged == 0 {
		return
	}
	for component, replicas := range m.Replicas {
		var calls, bytes, switches int64
		hasIO, hasSwitches := true, true
		for _, name := range replicas {
			before, after := m.Before.Readings[name], m.After.Readings[name]
			hasSwitches = hasSwitches && before.Starts == after.Starts && before.Switches != nil && after.Switches != nil
			// The sums fall if a process has left with its counts.
			if hasIO = hasIO && hasSwitches && before.IO != nil && after.IO != nil && after.IO.Calls >= before.IO.Calls && after.IO.Bytes >= before.IO.Bytes; hasIO {
				calls, bytes = calls+after.IO.Calls-before.IO.Calls, bytes+after.IO.Bytes-before.IO.Bytes
			}
			for thread, count := range after.Switches {
				switches += max(count-before.Switches[thread], 0)
			}
		}
		messages := float64(m.Sends.Acknowledged)
		if hasSwitches {
			metrics["contextSwitches.perMessage."+component] = float64(switches) / messages
		}
		if hasIO {
			metrics["syscalls.perMessage."+component], metrics["io.perMessage."+component] = float64(calls)/messages, float64(bytes)/messages
		}
	}
}

// warm is the share of a JVM's CPU time up to which its JIT compiler counts as done.
const warm = 0.1

func (m *Measurement) compiling(component string) (cpu time.Duration) {
	for _, name := range m.Replicas[component] {
		cpu += max(m.After.Readings[name].Compiling-m.Before.Readings[name].Compiling, 0)
	}
	return cpu
}

// Compiling doubts the figures of each component whose JIT compiler was still busy.
func (m *Measurement) Compiling() (doubts []result.Warning) {
	for _, component := range slices.Sorted(maps.Keys(m.Replicas)) {
		compiling := m.compiling(component)
		if use, ok := m.use(m.Replicas[component]); ok && use.cpu > 0 && compiling.Seconds() > warm*use.cpu.Seconds() {
			share := min(compiling.Seconds()/use.cpu.Seconds(), 1)
			found := doubt(result.KindCompiling, share, "the JIT compiler took %s of the CPU time of %s, and its work differs from run to run: raise workload.warmup", metric.Ratio.Format(share), component)
			found.Component = component
			doubts = append(doubts, found)
		}
	}
	return doubts
}
