package blockedtime

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"github.com/perfrun/perfrun/internal/result"
)

const (
	maxProcesses = 1 << 10
	maxThreads   = 1 << 15
	maxPlaces    = 1 << 16
	maxStacks    = 1 << 14
	stackDepth   = 24

	// In place of a stack's id. The kernel's errors are small negative numbers too.
	noStack       = -1
	alreadyAsleep = -10000

	// hostPIDNamespace is the inode that the kernel gives its first namespace, PROC_PID_INIT_INO.
	hostPIDNamespace = 0xEFFFFFFC
)

// A Tracer counts from Start to Stop. Its methods must not be called at the same time.
type Tracer struct {
	processes, absent, totals, stacks *ebpf.Map
	links, loaded                     []io.Closer

	started  uint64
	watched  map[int]bool
	asleepIn map[uint32]string // the kernel function of each thread that was blocked when it was first seen
}

// Check says why Start would fail.
func Check() error {
	t, err := Start()
	if err == nil {
		t.close()
	}
	return err
}

// Start attaches the programs. They count nothing until Watch names a process.
func Start() (*Tracer, error) {
	var namespace unix.Stat_t
	if err := unix.Stat("/proc/self/ns/pid", &namespace); err != nil || namespace.Ino != hostPIDNamespace {
		return nil, errors.New("eBPF knows processes by the host's ids, so perfrun must run in the host's PID namespace, as with docker run --pid=host")
	}
	task, err := kernelTask()
	if err != nil {
		return nil, err
	}
	t := &Tracer{watched: map[int]bool{}, asleepIn: map[uint32]string{}}
	if err = t.load(task); err != nil {
		t.close()
		if errors.Is(err, unix.EPERM) {
			return nil, errors.New("eBPF needs root, or CAP_BPF and CAP_PERFMON, and the kernel refused it to this process")
		}
		return nil, fmt.Errorf("eBPF needs Linux 5.11 or later with CONFIG_BPF_EVENTS: %w", err)
	}
	t.started = monotonic()
	return t, nil
}

func (t *Tracer) load(task taskLayout) (err error) {
	for target, spec := range map[**ebpf.Map]ebpf.MapSpec{
		&t.processes: {Type: ebpf.Hash, KeySize: 4, ValueSize: 1, MaxEntries: maxProcesses},
		&t.absent:    {Type: ebpf.Hash, KeySize: 4, ValueSize: absenceSize, MaxEntries: maxThreads},
		&t.totals:    {Type: ebpf.Hash, KeySize: atSince, ValueSize: totalSize, MaxEntries: maxPlaces},
		&t.stacks:    {Type: ebpf.StackTrace, KeySize: 4, ValueSize: 8 * stackDepth, MaxEntries: maxStacks},
	} {
		if *target, err = ebpf.NewMap(&spec); err != nil {
			return err
		}
		t.loaded = append(t.loaded, *target)
	}
	if err := t.attach("sched_wakeup", t.onWakeup(task)); err != nil {
		return err
	}
	return t.attach("sched_switch", append(t.onLeave(task), t.onArrive(task)...))
}

func (t *Tracer) attach(tracepoint string, code []asm.Instructions) error {
	// The kernel lends its helpers for stacks and memory only to programs under a licence that goes with the GPL.
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{Name: "perfrun", Type: ebpf.RawTracepoint, Instructions: slices.Concat(code...), License: "Dual BSD/GPL"})
	if err != nil {
		return err
	}
	t.loaded = append(t.loaded, program)
	attached, err := link.AttachRawTracepoint(link.RawTracepointOptions{Name: tracepoint, Program: program})
	if err == nil {
		t.links = append(t.links, attached)
	}
	return err
}

func (t *Tracer) detach() {
	for _, l := range slices.Backward(t.links) {
		_ = l.Close() // only a descriptor
	}
	t.links = nil
}

func (t *Tracer) close() {
	t.detach()
	for _, object := range t.loaded {
		_ = object.Close() // likewise
	}
}

func monotonic() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // Linux always has that clock
	return uint64(now.Nano())
}

// Watch makes these the processes that are counted. Others are dropped, since their ids may be given out again.
func (t *Tracer) Watch(pids []int) (err error) {
	for pid := range t.watched {
		if !slices.Contains(pids, pid) {
			delete(t.watched, pid)
			err = errors.Join(err, t.processes.Delete(uint32(pid)))
		}
	}
	for _, pid := range pids {
		if t.watched[pid] {
			continue
		}
		if err := t.processes.Put(uint32(pid), uint8(1)); err != nil {
			return fmt.Errorf("at most %d processes can be watched: %w", maxProcesses, err)
		}
		t.watched[pid] = true
		t.addSleepers(pid)
	}
	return err
}

// addSleepers starts the clock for threads that are blocked already, which may not be switched for a long time.
func (t *Tracer) addSleepers(pid int) {
	dir := fmt.Sprintf("/proc/%d/task/", pid)
	threads, _ := os.ReadDir(dir) // it may have left
	for _, thread := range threads {
		stat, _ := os.ReadFile(dir + thread.Name() + "/stat")
		_, rest, _ := strings.Cut(string(stat), "(")
		end := strings.LastIndex(rest, ") ")
		tid, err := strconv.ParseUint(thread.Name(), 10, 32)
		if err != nil || end < 0 || strings.IndexAny(rest[end+2:], "SDT") != 0 {
			continue
		}
		a := absence{Place: place{Thread: uint32(tid), Stack: alreadyAsleep}, Since: monotonic()}
		copy(a.Place.Name[:15], rest[:end])
		// If the programs have seen it meanwhile, they know better.
		if t.absent.Update(a.Place.Thread, a, ebpf.UpdateNoExist) == nil {
			function, _ := os.ReadFile(dir + thread.Name() + "/wchan") // without it the reason is "other"
			t.asleepIn[a.Place.Thread] = string(function)
		}
	}
}

// Stop detaches the programs and gives the totals. Waits that have not ended count up to now.
func (t *Tracer) Stop() (*result.Blocked, error) {
	defer t.close()
	end := monotonic()
	t.detach()
	totals := map[place]total{}
	var at place
	var sum total
	ended := t.totals.Iterate()
	for ended.Next(&at, &sum) {
		totals[at] = sum
	}
	full := len(totals) >= maxPlaces
	var tid uint32
	var a absence
	open, threads := t.absent.Iterate(), 0
	for ; open.Next(&tid, &a); threads++ {
		if woken := min(cmp.Or(a.Woken, end), end); a.Since < end && a.Since <= woken {
			sum = totals[a.Place]
			totals[a.Place] = total{sum.Blocked + woken - a.Since, sum.RunQueue + end - woken, sum.Switches}
		}
	}
	if err := errors.Join(ended.Err(), open.Err()); err != nil {
		return nil, fmt.Errorf("reading the eBPF maps: %w", err)
	}
	if full || threads >= maxThreads {
		return nil, fmt.Errorf("it had more than %d threads, or %d pairs of a thread and a kernel stack, so some time was not counted; measure a shorter window", maxThreads, maxPlaces)
	}
	return &result.Blocked{Seconds: time.Duration(end - t.started).Seconds(), Pools: t.byPool(totals)}, nil
}

func (t *Tracer) byPool(totals map[place]total) (pools []result.BlockedPool) {
	var table symbols
	if file, err := os.Open("/proc/kallsyms"); err == nil { // without it every reason is "other"
		table = readSymbols(file)
		_ = file.Close() // only read
	}
	named, threads := map[string]*result.BlockedPool{}, map[string]map[uint32]bool{}
	for at, sum := range totals {
		name := result.PoolOf(strings.ToValidUTF8(unix.ByteSliceToString(at.Name[:]), ""))
		if named[name] == nil {
			named[name], threads[name] = &result.BlockedPool{Name: name, Reasons: map[string]float64{}}, map[uint32]bool{}
		}
		pool, blocked := named[name], time.Duration(sum.Blocked).Seconds()
		threads[name][at.Thread] = true
		pool.Threads, pool.Switches = len(threads[name]), pool.Switches+int64(sum.Switches)
		pool.Blocked, pool.RunQueue = pool.Blocked+blocked, pool.RunQueue+time.Duration(sum.RunQueue).Seconds()
		if blocked > 0 {
			pool.Reasons[reasonOf(t.functions(at, table))] += blocked
		}
	}
	for _, pool := range named {
		pools = append(pools, *pool)
	}
	// By switches, since the pools that are blocked longest are those that do nothing.
	slices.SortFunc(pools, func(a, b result.BlockedPool) int {
		return cmp.Or(cmp.Compare(b.Switches, a.Switches), cmp.Compare(a.Name, b.Name))
	})
	return pools
}

func (t *Tracer) functions(at place, table symbols) []string {
	if at.Stack == alreadyAsleep {
		return []string{t.asleepIn[at.Thread]}
	}
	var addresses [stackDepth]uint64
	if at.Stack < 0 || t.stacks.Lookup(uint32(at.Stack), &addresses) != nil {
		return nil
	}
	return table.names(addresses[:])
}
