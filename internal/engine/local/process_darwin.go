package local

import (
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

// macOS has no parent-death signal: what a killed reaper leaves runs until the next clean-up.
func childAttributes(group int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pgid: group}
}

// adoptOrphans does nothing, since macOS gives every orphan to launchd.
func adoptOrphans() {}

func listProcesses() []relations {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var all []relations
	for _, info := range infos {
		all = append(all, relations{pid: int(info.Proc.P_pid), parent: int(info.Eproc.Ppid), group: int(info.Eproc.Pgid)})
	}
	return all
}

// environment has the arguments before the variables, each ended by a zero byte.
func environment(pid int) []byte {
	variables, _ := unix.SysctlRaw("kern.procargs2", pid)
	return variables
}

// readProcess cannot see the time of children that the process has reaped.
func readProcess(pid int) (processUsage, error) {
	target := process.Process{Pid: int32(pid)}
	times, err := target.Times()
	if err != nil {
		return processUsage{}, err
	}
	memory, err := target.MemoryInfo()
	if err != nil {
		return processUsage{}, err
	}
	cpu := time.Duration((times.User + times.System) * float64(time.Second))
	return processUsage{cpu: cpu, resident: int64(memory.RSS)}, nil
}

// stillRuns is asked only for a power cut, which macOS does not have.
func stillRuns(int) bool { return false }
