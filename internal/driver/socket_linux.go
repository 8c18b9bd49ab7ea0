package driver

import (
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"
)

// socket reads and writes without telling the Go scheduler, which it may since the calls never block.
// An ordinary call on an idle process wakes the runtime's monitor thread, and between messages an
// agent is idle, so that thread would cost about as much as the messages.
type socket struct {
	net.Conn
	raw         syscall.RawConn
	read, write transfer
}

// transfer is one direction. Its state is kept here so that a call allocates nothing.
type transfer struct {
	sync.Mutex
	data  []byte
	done  int
	errno syscall.Errno
	step  func(fd uintptr) (finished bool)
}

func newSocket(tcp *net.TCPConn) net.Conn {
	raw, _ := tcp.SyscallConn() // fails only on a nil connection
	s := &socket{Conn: tcp, raw: raw}
	s.read.step = func(fd uintptr) bool { return s.read.call(syscall.SYS_READ, fd) }
	s.write.step = func(fd uintptr) bool {
		for s.write.call(syscall.SYS_WRITE, fd) {
			if s.write.errno != 0 || s.write.done == len(s.write.data) {
				return true
			}
		}
		return false
	}
	return s
}

func (s *socket) SetLinger(seconds int) error { return s.Conn.(*net.TCPConn).SetLinger(seconds) }

// call reports false if the socket is not ready.
func (t *transfer) call(number, fd uintptr) bool {
	for rest := t.data[t.done:]; ; {
		switch n, _, errno := syscall.RawSyscall(number, fd, uintptr(unsafe.Pointer(&rest[0])), uintptr(len(rest))); errno {
		case syscall.EINTR:
		case syscall.EAGAIN:
			return false
		case 0:
			t.done += int(n)
			return true
		default:
			t.errno = errno
			return true
		}
	}
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.transfer(&s.read, "read", p, s.raw.Read)
	if n == 0 && err == nil && len(p) > 0 {
		err = io.EOF
	}
	return n, err
}

func (s *socket) Write(p []byte) (int, error) { return s.transfer(&s.write, "write", p, s.raw.Write) }

func (s *socket) transfer(t *transfer, op string, p []byte, poll func(func(uintptr) bool) error) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	t.Lock()
	defer t.Unlock()
	t.data, t.done, t.errno = p, 0, 0
	err := poll(t.step)
	t.data = nil
	if failure, ok := err.(*net.OpError); ok {
		failure.Op = op // in place of raw-read or raw-write
	} else if t.errno != 0 {
		err = &net.OpError{Op: op, Net: "tcp", Source: s.LocalAddr(), Addr: s.RemoteAddr(), Err: os.NewSyscallError(op, t.errno)}
	}
	return t.done, err
}
