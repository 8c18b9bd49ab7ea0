package host

import (
	"context"
	"io"
	"net"
	"time"
)

const dialTimeout = 30 * time.Second

// Dial carries one TCP connection over two streams, until the other end closes it or ctx ends.
func Dial(ctx context.Context, address string, in io.Reader, out io.Writer) error {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	go func() {
		_, _ = io.Copy(conn, in) // a broken connection also ends the other copy
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	_, err = io.Copy(out, conn)
	return err
}
