package imagejob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/perfrun/perfrun/internal/wait"
)

const attachTimeout = 15 * time.Second

func procFile(pid int, name string) []byte {
	return readStart(fmt.Sprintf("/proc/%d/%s", pid, name), 16<<20)
}

func isJVM(pid int) bool { return bytes.Contains(procFile(pid, "maps"), []byte("/libjvm.so")) }

// attach speaks HotSpot's attach protocol: a version, an operation and three
// arguments, each ending in a zero byte; then a status line and the output.
func attach(ctx context.Context, pid int, words ...string) (string, error) {
	connection, err := connect(ctx, pid)
	if err != nil {
		return "", err
	}
	defer func() { _ = connection.Close() }()
	defer context.AfterFunc(ctx, func() { _ = connection.Close() })()
	if _, err := io.WriteString(connection, "1\x00"+strings.Join(words, "\x00")+"\x00"); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(io.LimitReader(connection, 16<<20))
	status, text, _ := strings.Cut(string(answer), "\n")
	if err == nil && status != "0" {
		err = fmt.Errorf("the JVM answered %q", strings.TrimSpace(string(answer)))
	}
	return text, err
}

// connect has the JVM open its socket, if need be: it does so on SIGQUIT when a trigger file exists.
func connect(ctx context.Context, pid int) (net.Conn, error) {
	socket, trigger := fmt.Sprintf("/tmp/.java_pid%d", pid), fmt.Sprintf("/tmp/.attach_pid%d", pid)
	if connection, err := net.Dial("unix", socket); err == nil {
		return connection, nil
	}
	if !catchesQuit(pid) {
		return nil, errors.New("the JVM does not take attach requests")
	}
	file, err := os.OpenFile(trigger, os.O_CREATE|os.O_WRONLY|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	_ = file.Close()
	defer func() { _ = os.Remove(trigger) }()
	if err := syscall.Kill(pid, syscall.SIGQUIT); err != nil {
		return nil, err
	}
	var connection net.Conn
	err = poll(ctx, attachTimeout, func() (err error) {
		connection, err = net.Dial("unix", socket)
		return err
	})
	return connection, err
}

var caughtSignals = regexp.MustCompile(`SigCgt:\s*([0-9a-f]+)`)

// catchesQuit reports whether the JVM handles SIGQUIT yet. Until it does, the signal would end it.
func catchesQuit(pid int) bool {
	found := caughtSignals.FindSubmatch(procFile(pid, "status"))
	if found == nil || bytes.Contains(procFile(pid, "cmdline"), []byte("-XX:+DisableAttachMechanism")) {
		return false
	}
	mask, _ := strconv.ParseUint(string(found[1]), 16, 64)
	return mask&(1<<(syscall.SIGQUIT-1)) != 0
}

// poll retries attempt for at most timeout.
func poll(ctx context.Context, timeout time.Duration, attempt func() error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return wait.Retry(ctx, 20*time.Millisecond, func(context.Context) error { return attempt() })
}
