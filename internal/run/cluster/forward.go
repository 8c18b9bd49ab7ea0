package cluster

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/perfrun/perfrun/internal/engine"
)

// Forwarder lets this machine reach the ports of a cluster that has started. No port is published,
// so on an engine that isolates its components each connection goes through an exec in the helper.
type Forwarder struct {
	cluster  *Cluster
	isolated bool
	life     context.Context
	end      context.CancelFunc
	running  sync.WaitGroup

	mu    sync.Mutex
	local map[string]string // the address on this machine, by the one inside the run
}

// Forward makes a Forwarder, which must be closed before the cluster.
func (c *Cluster) Forward(isolated bool) *Forwarder {
	f := &Forwarder{cluster: c, isolated: isolated, local: map[string]string{}}
	f.life, f.end = context.WithCancel(c.background)
	return f
}

// Address gives the address on loopback that reaches a declared port. It takes that as the scenario
// writes it, as a component advertises it, or as it has itself returned it.
func (f *Forwarder) Address(hostAndPort string) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.life.Err() != nil {
		return "", fmt.Errorf("cannot reach %s, as the components have been stopped", hostAndPort)
	}
	if slices.Contains(slices.Collect(maps.Values(f.local)), hostAndPort) {
		return hostAndPort, nil
	}
	inside, err := f.cluster.declared(hostAndPort)
	if err != nil || !f.isolated {
		return inside, err
	}
	if f.local[inside] == "" {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", fmt.Errorf("cannot listen for connections to %s: %w", hostAndPort, err)
		}
		context.AfterFunc(f.life, func() { _ = listener.Close() })
		f.running.Go(func() { f.accept(listener, inside) })
		f.local[inside] = listener.Addr().String()
	}
	return f.local[inside], nil
}

// declared is a port's address inside the run. The name of a component means its first replica.
func (c *Cluster) declared(hostAndPort string) (string, error) {
	if slices.Contains(slices.Collect(maps.Values(c.names.addresses)), hostAndPort) {
		return hostAndPort, nil
	}
	host, port, _ := strings.Cut(strings.ToLower(hostAndPort), ":")
	if found := c.Find(host); len(found) > 0 {
		if inside, known := c.names.addresses[found[0].Name+":"+port]; known {
			return inside, nil
		}
	}
	return "", fmt.Errorf("%q is no port of the run, which has [%s]; name one of those, or add it to the component's ports",
		hostAndPort, strings.Join(slices.Sorted(maps.Keys(c.names.addresses)), " "))
}

func (f *Forwarder) accept(listener net.Listener, inside string) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			if f.life.Err() == nil {
				f.cluster.Say(fmt.Sprintf("no more connections are forwarded to %s: %v", inside, err))
			}
			_ = listener.Close()
			return
		}
		f.running.Go(func() { f.carry(conn, inside) })
	}
}

func (f *Forwarder) carry(conn net.Conn, inside string) {
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(f.life, func() { _ = conn.Close() })()
	c, said := f.cluster, f.cluster.newTail()
	code, err := c.Helper.Instance.Exec(f.life, engine.ExecSpec{
		Command: []string{c.Scope.AgentPath(), "agent", "dial", inside}, Stdin: conn, Stdout: conn, Stderr: said,
	})
	// The client sees only a closed connection, so the cause is told here.
	if why := said.finish(); err == nil && code != 0 && why != "" && f.life.Err() == nil {
		c.Say(fmt.Sprintf("a forwarded connection to %s ended: %s", inside, why))
	}
}

// Close ends every connection.
func (f *Forwarder) Close() {
	f.mu.Lock()
	f.end()
	f.mu.Unlock()
	f.running.Wait()
}
