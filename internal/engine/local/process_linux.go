package local

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/perfrun/perfrun/internal/engine"
)

func childAttributes(group int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pgid: group, Pdeathsig: syscall.SIGKILL}
}

// adoptOrphans makes this process the parent of each descendant whose own parent exits.
func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

func listProcesses() []relations {
	entries, _ := os.ReadDir("/proc")
	var all []relations
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if stat, err := engine.ProcessStat(pid); err == nil {
			all = append(all, relations{pid: pid, parent: number(stat[4]), group: number(stat[5])})
		}
	}
	return all
}

// stillRuns reports whether a process has a thread that has neither stopped nor exited.
func stillRuns(pid int) bool {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		// A parent in vfork cannot stop until its child goes on, and cannot run either.
		waitsIn, _ := os.ReadFile(fmt.Sprintf("/proc/%s/wchan", thread.Name()))
		if stat, err := engine.ProcessStat(number(thread.Name())); err == nil && !strings.Contains("TtZX", stat[3]) && !inVfork.Match(waitsIn) {
			return true
		}
	}
	return false
}

var inVfork = regexp.MustCompile(`vfork|kernel_clone|do_fork`)

func environment(pid int) []byte {
	variables, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return variables
}

func readProcess(pid int) (processUsage, error) {
	const tick = 10 * time.Millisecond // USER_HZ is 100 on amd64 and arm64
	stat, err := engine.ProcessStat(pid)
	if err != nil {
		return processUsage{}, err
	}
	own := time.Duration(number(stat[14])+number(stat[15])) * tick
	// The id that clock_getcpuclockid(3) gives: the whole process, in nanoseconds.
	var exact unix.Timespec
	if unix.ClockGettime(int32(^pid<<3|2), &exact) == nil {
		own = time.Duration(exact.Nano())
	}
	usage := processUsage{cpu: own + time.Duration(number(stat[16])+number(stat[17]))*tick}

	var size, resident, shared int64
	pages, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if _, err := fmt.Sscan(string(pages), &size, &resident, &shared); err == nil {
		page := int64(os.Getpagesize())
		usage.resident, usage.file = resident*page, shared*page
	}
	return usage, nil
}

func number(field string) int {
	value, _ := strconv.Atoi(field)
	return value
}
