package engine

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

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
		counts, err := readCounts(dir + "/io")
		if _, gone := os.Stat(dir); gone != nil {
			continue
		}
		denied = denied || err != nil
		io.Calls += counts["syscr"] + counts["syscw"]
		io.Bytes += counts["rchar"] + counts["wchar"]
		threads, _ := os.ReadDir(dir + "/task")
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			if counts, err := readCounts(filepath.Join(dir, "task", thread.Name(), "status")); err == nil {
				switches[id] = counts["voluntary_ctxt_switches"] + counts["nonvoluntary_ctxt_switches"]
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

// readCounts reads the lines of "name: number".
func readCounts(path string) (map[string]int64, error) {
	text, err := os.ReadFile(path)
	counts := map[string]int64{}
	for line := range strings.Lines(string(text)) {
		name, number, _ := strings.Cut(line, ":")
		if count, err := strconv.ParseInt(strings.TrimSpace(number), 10, 64); err == nil {
			counts[name] = count
		}
	}
	return counts, err
}
