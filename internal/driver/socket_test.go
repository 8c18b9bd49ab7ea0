package driver

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"syscall"
	"testing"
	"time"
)

func dialOwnServer(t *testing.T) (client net.Conn, server *net.TCPConn) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	if client, err = Dial(t.Context(), listener.Addr().String()); err != nil {
		t.Fatal(err)
	}
	if server, err = listener.AcceptTCP(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = client.Close(), server.Close() })
	_ = client.SetDeadline(time.Now().Add(time.Minute))
	return client, server
}

func TestSocketCarriesMoreThanItsBuffersHold(t *testing.T) {
	client, server := dialOwnServer(t)
	sent := make([]byte, 32<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	go func() {
		_, _ = io.CopyN(server, server, int64(len(sent)))
		_ = server.Close()
	}()
	go func() { _, _ = client.Write(sent) }()
	if received, err := io.ReadAll(client); err != nil || !bytes.Equal(received, sent) {
		t.Errorf("%d of %d bytes came back, with %v", len(received), len(sent), err)
	}
}

func TestSocketFailsAsAnyConnection(t *testing.T) {
	client, server := dialOwnServer(t)
	_ = client.SetDeadline(time.Now().Add(50 * time.Millisecond))
	if n, err := client.Write(make([]byte, 64<<20)); n >= 64<<20 || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a write that nobody reads: %d, %v", n, err)
	}
	if _, err := client.Read(make([]byte, 1)); !os.IsTimeout(err) {
		t.Errorf("a read past its deadline: %v", err)
	}
	_ = client.SetDeadline(time.Now().Add(time.Minute))
	_, _ = server.SetLinger(0), server.Close()
	if _, err := client.Read(make([]byte, 1)); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("a read after a reset: %v", err)
	}
	if _, err := client.Write([]byte{0}); !errors.Is(err, syscall.EPIPE) {
		t.Errorf("a write after a reset: %v", err)
	}

	client, _ = dialOwnServer(t)
	time.AfterFunc(10*time.Millisecond, func() { _ = client.Close() })
	if _, err := client.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a read while closing: %v", err)
	}
}
