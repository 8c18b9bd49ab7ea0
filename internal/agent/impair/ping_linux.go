package impair

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A ping is its kind and its number.
const (
	question, answer = 0, 1
	pingSize         = 9
)

// pinger measures round trips between helpers over UDP, since ICMP would take another capability.
type pinger struct {
	socket *net.UDPConn

	mu      sync.Mutex
	peers   map[string]netip.AddrPort
	known   map[netip.Addr]bool
	last    uint64
	waiting map[uint64]chan time.Time
}

func newPinger() (*pinger, error) {
	socket, err := net.ListenUDP("udp", nil)
	if err != nil {
		return nil, fmt.Errorf("opening a port for pings: %w", err)
	}
	// The kernel stamps arriving packets only while some socket asks for that, and the queue wants the stamps.
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMP, 1) })
	}
	p := &pinger{socket: socket, peers: map[string]netip.AddrPort{}, known: map[netip.Addr]bool{}, waiting: map[uint64]chan time.Time{}}
	go p.listen()
	return p, nil
}

func (p *pinger) port() uint16 { return p.socket.LocalAddr().(*net.UDPAddr).AddrPort().Port() }

func (p *pinger) know(peers map[string]Endpoint) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, peer := range peers {
		for _, address := range peer.Addresses {
			p.peers[name], p.known[address] = cmp.Or(p.peers[name], netip.AddrPortFrom(address, peer.PingPort)), true
		}
	}
}

// listen answers the run's own helpers, and nobody else.
func (p *pinger) listen() {
	for message := make([]byte, pingSize); ; {
		n, from, err := p.socket.ReadFromUDPAddrPort(message)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		p.mu.Lock()
		known, waiting := p.known[from.Addr().Unmap()], p.waiting[binary.BigEndian.Uint64(message[1:])]
		p.mu.Unlock()
		switch {
		case n != pingSize || !known:
		case message[0] == question:
			message[0] = answer
			_, _ = p.socket.WriteToUDPAddrPort(message, from) // the peer counts it as unanswered
		default:
			select {
			case waiting <- time.Now():
			default:
			}
		}
	}
}

func (p *pinger) ping(ctx context.Context, peer string) (time.Duration, error) {
	answered := make(chan time.Time, 1)
	p.mu.Lock()
	p.last++
	number, address := p.last, p.peers[peer]
	p.waiting[number] = answered
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.waiting, number)
	}()
	sent := time.Now()
	if _, err := p.socket.WriteToUDPAddrPort(binary.BigEndian.AppendUint64([]byte{question}, number), address); err != nil {
		return 0, err
	}
	select {
	case at := <-answered:
		return at.Sub(sent), nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func (p *pinger) close() { _ = p.socket.Close() }
