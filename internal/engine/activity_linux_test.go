package engine

import (
	"os"
	"runtime"
	"testing"
	"time"
)

type processes struct {
	Instance
	pids []int
}

func (p processes) Processes() []int { return p.pids }

func TestActivityCountsWhatAProcessDoes(t *testing.T) {
	const writes, size = 1000, 100
	self := processes{pids: []int{os.Getpid(), 1 << 30}} // the second has left
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = null.Close() }()
	before := ReadActivity(self)
	if before.IO == nil {
		t.Skip("this kernel has no /proc/PID/io")
	}
	for range writes {
		_, _ = null.Write(make([]byte, size))
	}
	after := ReadActivity(self)
	if calls, bytes := after.IO.Calls-before.IO.Calls, after.IO.Bytes-before.IO.Bytes; calls < writes || calls > 2*writes || bytes < writes*size || after.Switches[os.Getpid()] == 0 || after.Compiling != 0 {
		t.Errorf("%d calls and %d bytes, and then %+v", calls, bytes, after)
	}
	if none := ReadActivity(processes{}); none.IO != nil || none.Switches != nil {
		t.Errorf("without processes: %+v", none)
	}
}

func TestActivityTimesTheJITsThreads(t *testing.T) {
	named, done := make(chan error), make(chan struct{})
	defer close(done)
	go func() {
		runtime.LockOSThread()
		name, _ := os.ReadFile("/proc/thread-self/comm")
		err := os.WriteFile("/proc/thread-self/comm", []byte("C2 CompilerThread0"), 0)
		time.Sleep(time.Millisecond) // the kernel adds a thread's time up when it leaves the CPU
		named <- err
		<-done
		_ = os.WriteFile("/proc/thread-self/comm", name, 0)
	}()
	if err := <-named; err != nil {
		t.Fatal(err)
	}
	if got := ReadActivity(processes{pids: []int{os.Getpid()}}); got.Compiling <= 0 {
		t.Errorf("%+v", got)
	}
}
