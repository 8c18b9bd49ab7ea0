package imagejob

import (
	"bufio"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/testenv"
)

func TestWholeBytes(t *testing.T) {
	chunk := func(size, constants uint64) []byte {
		head := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64([]byte("FLR\x00\x00\x02\x00\x00"), size), constants)
		return append(head, make([]byte, 100-len(head))...)
	}
	for name, rest := range map[string][]byte{
		"nothing": nil, "an open chunk": chunk(100, 0), "a cut chunk": chunk(101, 70), "no size": chunk(0, 70), "a huge size": chunk(1<<63, 70), "junk": []byte("FL"),
	} {
		path := filepath.Join(t.TempDir(), "1-a.jfr")
		if err := os.WriteFile(path, slices.Concat(chunk(100, 70), chunk(100, 70), rest), 0o644); err != nil {
			t.Fatal(err)
		}
		if got := WholeBytes(path); got != 200 {
			t.Errorf("before %s: %d", name, got)
		}
	}
}

func TestPID(t *testing.T) {
	for name, want := range map[string]int{
		"/r/17-20260101-120000.jfr": 17, "hotspot-pid-1-id-1-2026_01_01_12_00_00.jfr": 1, "repository/2026_01_01_12_00_00_42": 42,
		"async-profiler.log": 0, "repository": 0, "17-20260101-120000.jfr.17~": 0,
	} {
		if got := PID(name); got != want {
			t.Errorf("%s: %d", name, got)
		}
	}
}

// After a restart, an old recording's number may belong to any process.
func TestFinishLeavesOtherProcessesAlone(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, strconv.Itoa(os.Getpid())+"-old.jfr"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	if err := (&Finish{Dir: dir}).run(t.Context()); err == nil || !strings.Contains(err.Error(), "no process") {
		t.Error(err)
	}
}

func TestAttachNeedsNoTool(t *testing.T) {
	java := testenv.NeedEnv(t, "PERFRUN_TEST_JDK17") + "/bin/java"
	if runtime.GOOS != "linux" {
		t.Skip("finds the JVM through /proc")
	}
	source := filepath.Join(t.TempDir(), "Wait.java")
	const program = `class Wait { public static void main(String[] a) throws Exception { System.out.println(); System.in.read(); } }`
	if err := os.WriteFile(source, []byte(program), 0o644); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), java, "-XX:TieredStopAtLevel=1", source)
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = stdin.Close(), cmd.Wait() }()
	_, _ = bufio.NewReader(stdout).ReadString('\n')
	if text, err := attach(t.Context(), cmd.Process.Pid, "jcmd", "VM.version", "", ""); err != nil || !strings.Contains(text, "JDK 17") {
		t.Errorf("%q, %v", text, err)
	}
	if _, err := attach(t.Context(), cmd.Process.Pid, "jcmd", "No.such", "", ""); err == nil {
		t.Error("an unknown command succeeded")
	}
}
