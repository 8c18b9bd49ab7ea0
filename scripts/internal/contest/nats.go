package contest

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/perfrun/perfrun/internal/driver"
)

// NATS is perfrun's built-in server on loopback, and a connection to it.
type NATS struct {
	Address, URL string
	JetStream    jetstream.JetStream
	stop         func()
}

// StartNATS runs the server that is built into the executable perfrun.
func StartNATS(ctx context.Context, perfrun, storeDir string) (*NATS, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	n := &NATS{Address: free.Addr().String(), URL: "nats://" + free.Addr().String()}
	host, port, err := net.SplitHostPort(n.Address)
	if err = errors.Join(err, free.Close()); err != nil {
		return nil, err
	}
	life, end := context.WithCancel(context.Background())
	server := Command(life, perfrun, "nats-server", "--addr", host, "--port", port, "--jetstream", "--store_dir", storeDir)
	n.stop = func() { end(); _ = server.Wait() }
	if err = server.Start(); err == nil {
		err = driver.Retry(ctx, time.Minute, func(context.Context) error {
			conn, err := nats.Connect(n.URL)
			if err == nil {
				n.JetStream, err = jetstream.New(conn)
			}
			return err
		})
	}
	if err != nil {
		n.Stop()
		return nil, err
	}
	return n, nil
}

// Stop ends the server.
func (n *NATS) Stop() {
	if n.JetStream != nil {
		n.JetStream.Conn().Close()
	}
	n.stop()
}
