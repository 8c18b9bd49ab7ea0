package impair

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// connectionsWith lists the open TCP connections of this namespace with some addresses.
func connectionsWith(addresses []netip.Addr) (found []Connection, err error) {
	end := func(ip net.IP, port uint16) netip.AddrPort {
		address, _ := netip.AddrFromSlice(ip)
		return netip.AddrPortFrom(address.Unmap(), port)
	}
	// A JVM's IPv4 connections are among the IPv6 sockets.
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		sockets, err := netlink.SocketDiagTCP(family)
		if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) {
			return nil, fmt.Errorf("listing connections: %w", err)
		}
		for _, s := range sockets {
			c := Connection{Local: end(s.ID.Source, s.ID.SourcePort), Remote: end(s.ID.Destination, s.ID.DestinationPort)}
			if (s.State == netlink.TCP_ESTABLISHED || s.State == netlink.TCP_CLOSE_WAIT) && slices.Contains(addresses, c.Remote.Addr()) {
				found = append(found, c)
			}
		}
	}
	return found, nil
}

// abortAll returns those connections that were still there.
func abortAll(connections []Connection) (ended []Connection, err error) {
	for _, c := range connections {
		switch err := destroy(c); {
		case err == nil:
			ended = append(ended, c)
		case !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ESTALE):
			return ended, fmt.Errorf("ending the connection with %s: %w", c.Remote, err)
		}
	}
	return ended, nil
}

// destroy writes its own request, since the library's takes only IPv4.
func destroy(c Connection) error {
	family := byte(unix.AF_INET)
	if c.Local.Addr().Is6() {
		family = unix.AF_INET6
	}
	var id [48]byte // struct inet_diag_sockid
	binary.BigEndian.PutUint16(id[0:], c.Local.Port())
	binary.BigEndian.PutUint16(id[2:], c.Remote.Port())
	copy(id[4:], c.Local.Addr().AsSlice())
	copy(id[20:], c.Remote.Addr().AsSlice())
	binary.NativeEndian.PutUint32(id[40:], nl.TCPDIAG_NOCOOKIE)
	binary.NativeEndian.PutUint32(id[44:], nl.TCPDIAG_NOCOOKIE)
	// When the connection has just closed, the kernel would take the socket that listens on its port in its place.
	// A look-up gives the cookie of whichever it finds, and the kernel then ends only the socket with that cookie.
	found, err := diagnose(nl.SOCK_DIAG_BY_FAMILY, 0, family, id)
	if err != nil {
		return err
	}
	const state, cookie, size = 1, 44, 52 // in struct inet_diag_msg
	if len(found) != 1 || len(found[0]) < size || found[0][state] != netlink.TCP_ESTABLISHED && found[0][state] != netlink.TCP_CLOSE_WAIT {
		return unix.ENOENT
	}
	copy(id[40:], found[0][cookie:size])
	_, err = diagnose(nl.SOCK_DESTROY, unix.NLM_F_ACK, family, id)
	return err
}

func diagnose(command, flags int, family byte, id [48]byte) ([][]byte, error) {
	request := nl.NewNetlinkRequest(command, flags)
	request.AddRawData(append([]byte{family, unix.IPPROTO_TCP, 0, 0, 0xff, 0xff, 0xff, 0xff}, id[:]...))
	return request.Execute(unix.NETLINK_INET_DIAG, 0)
}

// tryAbort ends a connection of the helper's own.
func tryAbort() error {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	conn, err := net.DialTCP("tcp4", nil, listener.Addr().(*net.TCPAddr))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	return destroy(Connection{Local: netip.MustParseAddrPort(conn.LocalAddr().String()), Remote: netip.MustParseAddrPort(conn.RemoteAddr().String())})
}
