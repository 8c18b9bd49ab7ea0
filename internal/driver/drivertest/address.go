package drivertest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"testing"
)

// A broker binds its port many seconds after it was chosen, and again after a restart.
// So the ports are below those that the kernel hands out, and no process gives one twice.
const (
	firstPort = 20_000
	portCount = 10_000
)

var (
	portOffset = rand.Int32N(portCount) // apart from other packages' tests
	portsGiven atomic.Int32
)

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress(t testing.TB) string {
	t.Helper()
	var err error
	for range portCount {
		address := fmt.Sprint("127.0.0.1:", firstPort+(portOffset+portsGiven.Add(1))%portCount)
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			_ = listener.Close()
			return address
		}
	}
	t.Fatalf("no free port from %d on: %v", firstPort, err)
	return ""
}

// Port is the port of an address.
func Port(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}
