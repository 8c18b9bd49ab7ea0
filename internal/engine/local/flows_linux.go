package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/perfrun/perfrun/internal/result/measure"
)

// closedBytes stands for a connection that has ended, whose counts the kernel no longer has.
const closedBytes = 400

// Flows goes by TCP connections, since all processes share the machine's interfaces. Of
// those that have closed, it knows only the ones to a declared port, and only for a minute.
func (i *instance) Flows(context.Context) (map[string]measure.Flow, error) {
	open, err := i.openFiles()
	if err != nil {
		return nil, err
	}
	listens := map[uint16]bool{}
	for _, declared := range i.spec.Ports {
		if _, port, err := i.scope.Endpoint(i.spec.Name, declared); err == nil {
			listens[uint16(port)] = true
		}
	}
	flows := map[string]measure.Flow{}
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		sockets, err := netlink.SocketDiagTCPInfo(family)
		if err != nil && family == unix.AF_INET {
			return nil, err
		}
		for _, s := range sockets {
			socket := s.InetDiagMsg
			name := fmt.Sprint(socket.ID.Cookie)
			if open[fmt.Sprintf("socket:[%d]", socket.INode)] && s.TCPInfo != nil {
				flows[name] = measure.Flow{Received: int64(s.TCPInfo.Bytes_received), Sent: int64(s.TCPInfo.Bytes_acked)}
			} else if socket.State == netlink.TCP_TIME_WAIT && (listens[socket.ID.SourcePort] || listens[socket.ID.DestinationPort]) {
				flows[name] = measure.Flow{Received: closedBytes}
			}
		}
	}
	return flows, nil
}

// openFiles is the set of what the descriptors of its processes point at.
func (i *instance) openFiles() (map[string]bool, error) {
	pids := i.Processes()
	if len(pids) == 0 {
		return nil, i.notRunning()
	}
	open := map[string]bool{}
	for _, pid := range pids {
		dir := fmt.Sprintf("/proc/%d/fd", pid)
		descriptors, err := os.ReadDir(dir)
		if os.IsPermission(err) {
			return nil, err
		}
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(filepath.Join(dir, descriptor.Name())) // it may have been closed
			open[target] = true
		}
	}
	return open, nil
}
