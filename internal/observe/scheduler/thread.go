package scheduler

import (
	"bytes"
	"os"
	"regexp"
	"strconv"
	"syscall"
	"time"
)

// counts are a thread's schedstat.
type counts struct {
	cpu, queued time.Duration
	wakeups     int64
}

// thread keeps its files open, since opening them costs several times what reading them does.
type thread struct {
	dir             string
	schedstat, stat int

	name  string
	state byte
	counts
	ran int64 // the last tick in which it did
	// blocked is the ticks in a row at which it could not be woken.
	blocked streak
}

// streak is the first and last of some ticks in a row.
type streak struct {
	first, last int64
	where       string // the kernel's function, if this user may know it
}

func openThread(dir string) (*thread, error) {
	t := &thread{dir: dir, stat: -1}
	var err error
	if t.schedstat, err = syscall.Open(dir+"/schedstat", syscall.O_RDONLY|syscall.O_CLOEXEC, 0); err != nil {
		return nil, err
	}
	if t.stat, err = syscall.Open(dir+"/stat", syscall.O_RDONLY|syscall.O_CLOEXEC, 0); err != nil {
		t.close()
		return nil, err
	}
	t.advance()
	t.readState()
	return t, nil
}

func (t *thread) close() {
	_ = syscall.Close(t.schedstat)
	_ = syscall.Close(t.stat)
}

// advance gives the counts since the call before, or false once the thread has ended.
func (t *thread) advance() (grown counts, alive bool) {
	var buffer [80]byte
	n, err := syscall.Pread(t.schedstat, buffer[:], 0)
	if err != nil {
		return grown, false
	}
	var numbers [3]int64
	for i, rest := 0, bytes.TrimSpace(buffer[:n]); i < len(numbers); i++ {
		var word []byte
		word, rest, _ = bytes.Cut(rest, []byte(" "))
		numbers[i], _ = strconv.ParseInt(string(word), 10, 64)
	}
	now := counts{time.Duration(numbers[0]), time.Duration(numbers[1]), numbers[2]}
	grown, t.counts = counts{now.cpu - t.cpu, now.queued - t.queued, now.wakeups - t.wakeups}, now
	return grown, true
}

// readState reads the start of "ID (NAME) STATE ...". A name may hold brackets, and may change.
func (t *thread) readState() {
	var buffer [64]byte
	n, _ := syscall.Pread(t.stat, buffer[:], 0)
	text := buffer[:max(n, 0)]
	open, end := bytes.IndexByte(text, '('), bytes.LastIndexByte(text, ')')
	if t.state = 0; open < 0 || end < open || end+2 >= len(text) {
		return
	}
	if t.state = text[end+2]; t.name != string(text[open+1:end]) {
		t.name = string(text[open+1 : end])
	}
}

// The states in which a thread cannot be woken.
const (
	uninterruptible = 'D'
	stopped         = 'T'
)

// notDisk matches where a thread is uninterruptible for another reason: it is frozen, forks, or maps memory.
var notDisk = regexp.MustCompile(`refrigerator|get_signal|futex|poll|select|sleep|clone|fork|mmap|vm_|rcu`)

// waitChannel names the kernel's function in which it waits, or is empty if that is kept from this user.
func (t *thread) waitChannel() string {
	text, _ := os.ReadFile(t.dir + "/wchan")
	return string(bytes.TrimPrefix(text, []byte("0")))
}
