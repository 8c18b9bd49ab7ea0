//go:build !linux

package driver

import "net"

func newSocket(tcp *net.TCPConn) net.Conn { return tcp }
