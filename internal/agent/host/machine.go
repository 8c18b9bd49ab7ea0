package host

import (
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/perfrun/perfrun/internal/result/measure"
)

// Describe reads the state of the machine.
func (Process) Describe() measure.Machine {
	machine := measure.Machine{CPUs: runtime.GOMAXPROCS(0)}
	if boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id"); err == nil {
		machine.Boot = strings.TrimSpace(string(boot))
	} else {
		machine.Boot, _ = os.Hostname()
	}
	if stat, err := os.ReadFile("/proc/stat"); err == nil {
		readTicks(&machine, string(stat))
	}
	return machine
}

// readTicks takes the first line of /proc/stat:
// cpu user nice system idle iowait irq softirq steal, then guest time that user already holds.
func readTicks(m *measure.Machine, stat string) {
	const idle, iowait, steal = 4, 5, 8
	line, _, _ := strings.Cut(stat, "\n")
	fields := strings.Fields(line)
	for i := 1; i < len(fields) && i <= steal; i++ {
		ticks, _ := strconv.ParseInt(fields[i], 10, 64)
		m.Total += ticks
		if i != idle && i != iowait {
			m.Busy += ticks
		}
		if i == steal {
			m.Stolen = ticks
		}
	}
}
