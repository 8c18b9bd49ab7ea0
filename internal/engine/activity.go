package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/result/measure"
)

// ProcessLister is an instance that may run on the launcher's own kernel.
type ProcessLister interface {
	// Processes lists its process ids as the launcher sees them, or none if it cannot.
	Processes() []int
}

// ReadActivity adds up what Linux counts for an instance's processes. What the kernel does not give,
// or keeps from this user, for any one of them is left unknown.
func ReadActivity(instance Instance) (activity measure.Activity) {
	lister, ok := instance.(ProcessLister)
	if !ok {
		return activity
	}
	var io measure.IO
	switches, denied := map[int]int64{}, false
	for _, pid := range lister.Processes() {
		dir := "/proc/" + strconv.Itoa(pid)
		text, err := os.ReadFile(dir + "/io")
		if _, gone := os.Stat(dir); gone != nil {
			continue
		}
		counts := parseCounts(text)
		denied = denied || err != nil
		io.Calls += counts["syscr"] + counts["syscw"]
		io.Bytes += counts["rchar"] + counts["wchar"]
		threads, _ := os.ReadDir(dir + "/task")
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			task := filepath.Join(dir, "task", thread.Name())
			if status, err := os.ReadFile(task + "/status"); err == nil {
				counts := parseCounts(status)
				switches[id] = counts["voluntary_ctxt_switches"] + counts["nonvoluntary_ctxt_switches"]
				if compilerThread.Match(status) {
					activity.Compiling += threadCPU(task)
				}
			}
		}
	}
	if len(switches) > 0 {
		activity.Switches = switches
		if !denied {
			activity.IO = &io
		}
	}
	return activity
}

// compilerThread matches the status of HotSpot's JIT threads, whose names the kernel cuts to 15 letters.
var compilerThread = regexp.MustCompile(`^Name:\s+(C1 CompilerThre|C2 CompilerThre|JVMCI)`)

func threadCPU(task string) (cpu time.Duration) {
	text, _ := os.ReadFile(task + "/schedstat")
	_, _ = fmt.Sscan(string(text), &cpu) // a thread that has just ended counts as none
	return cpu
}

// parseCounts reads the lines of "name: number".
func parseCounts(text []byte) map[string]int64 {
	counts := map[string]int64{}
	for line := range strings.Lines(string(text)) {
		name, number, _ := strings.Cut(line, ":")
		if count, err := strconv.ParseInt(strings.TrimSpace(number), 10, 64); err == nil {
			counts[name] = count
		}
	}
	return counts
}
