package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/perfrun/perfrun/internal/engine"
)

// process is one of a container's processes, as the keeper sees it.
type process struct {
	pid, parent int
	started     int64
}

func runtimeID(containerID string) string {
	return containerID[strings.LastIndexByte(containerID, '/')+1:]
}

// parseProcesses reads lines of /proc/PID/stat, oldest process first, leaving out those that have exited.
func parseProcesses(stats string) []process {
	var processes []process
	for line := range strings.Lines(stats) {
		number, _, _ := strings.Cut(line, " ")
		// The program's name, in brackets, may hold spaces and brackets itself.
		fields := strings.Fields(line[strings.LastIndexByte(line, ')')+1:])
		pid, err := strconv.Atoi(number)
		if err != nil || pid <= 1 || len(fields) < 20 || fields[0] == "Z" {
			continue
		}
		p := process{pid: pid}
		p.parent, _ = strconv.Atoi(fields[1])
		p.started, _ = strconv.ParseInt(fields[19], 10, 64)
		processes = append(processes, p)
	}
	slices.SortFunc(processes, func(a, b process) int { return cmp.Or(cmp.Compare(a.started, b.started), a.pid-b.pid) })
	return processes
}

// signal has the keeper signal the container's main process, or all of its processes.
func (i *instance) signal(ctx context.Context, name string, all bool) error {
	s, err := i.current()
	if err != nil {
		return err
	}
	stats, err := i.keeper.run(ctx, fmt.Sprintf(
		`for file in $(grep -lsF %s /proc/[0-9]*/cgroup); do grep -qs %s "${file%%/*}/cmdline" || cat "${file%%/*}/stat"; done`, quote(s.id), shellMark))
	if err != nil {
		return i.unlessExited(ctx, s, fmt.Errorf("signalling %s: %w", i.spec.Name, err))
	}
	processes := parseProcesses(stats)
	// The main process is the oldest of those whose parent is outside the pod.
	if len(processes) == 0 || processes[0].parent != 0 {
		return i.notRunning()
	}
	command := "kill -" + name
	script := fmt.Sprintf("%s %d 2>&1", command, processes[0].pid)
	if all {
		for _, p := range processes[1:] {
			script += fmt.Sprintf("; %s %d", command, p.pid)
		}
	}
	if err := i.keeper.runSilent(ctx, script); err != nil {
		return i.unlessExited(ctx, s, fmt.Errorf("signalling %s: %w", i.spec.Name, err))
	}
	return nil
}

// signalNames covers the signals whose numbers on macOS are not those of Linux.
var signalNames = map[syscall.Signal]string{
	syscall.SIGUSR1: "USR1", syscall.SIGUSR2: "USR2", syscall.SIGSTOP: "STOP", syscall.SIGCONT: "CONT",
}

func (i *instance) Signal(ctx context.Context, signal syscall.Signal) error {
	return i.signal(ctx, cmp.Or(signalNames[signal], strconv.Itoa(int(signal))), signal == syscall.SIGKILL)
}

// Pause stops every process in two rounds, as one may have forked during the first round.
func (i *instance) Pause(ctx context.Context) error {
	if err := i.signal(ctx, "STOP", true); err != nil {
		return err
	}
	return i.signal(ctx, "STOP", true)
}

func (i *instance) Resume(ctx context.Context) error { return i.signal(ctx, "CONT", true) }

// cgroupScript prints each line of the container's cgroup files after the file's
// name. It starts no process, which would count as the component's work.
const cgroupScript = `cd /sys/fs/cgroup && for file in cpu.stat memory.current memory.max memory.stat memory.events \
cpuacct/cpuacct.usage cpu/cpu.stat memory/memory.stat memory/memory.usage_in_bytes \
memory/memory.limit_in_bytes memory/memory.kmem.usage_in_bytes memory/memory.oom_control; do
[ -r $file ] && while read -r line; do echo "$file $line"; done <$file
done`

func (i *instance) Usage(ctx context.Context) (engine.Usage, error) {
	s, err := i.current()
	if err != nil {
		return engine.Usage{}, err
	}
	output, err := s.shell.run(ctx, cgroupScript)
	if err != nil {
		return engine.Usage{}, i.unlessExited(ctx, s, fmt.Errorf("sampling %s: %w", i.spec.Name, err))
	}
	files := map[string][]byte{}
	for line := range strings.Lines(output) {
		name, text, _ := strings.Cut(line, " ")
		files[name] = append(files[name], text...)
	}
	return engine.ReadCgroup(func(controller, name string) ([]byte, error) {
		if text, ok := files[path.Join(controller, name)]; ok {
			return text, nil
		}
		return nil, fs.ErrNotExist
	})
}
