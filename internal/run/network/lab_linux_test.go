package network

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/perfrun/perfrun/internal/agent/impair"
	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/testenv"
)

var needNetem = flag.Bool("netem", false, "fail, and do not skip, if the kernel has no netem")

const (
	timeout = 30 * time.Second
	port    = "7000"
)

// TestMain lets the test binary be the helper.
func TestMain(m *testing.M) {
	if slices.Equal(os.Args[1:], []string{"agent", "network"}) {
		if err := impair.Serve(context.Background(), os.Stdin, os.Stdout); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	keepToOneCPU()
	m.Run()
}

// keepToOneCPU is for the checks of order. Each CPU has its own backlog of packets, so
// with no rule at all, a busy kernel reorders those of a sender that moves to another.
func keepToOneCPU() {
	var allowed, one unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return
	}
	for cpu := 0; one.Count() == 0; cpu++ {
		if allowed.IsSet(cpu) {
			one.Set(cpu)
		}
	}
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		_ = unix.SchedSetaffinity(id, &one) // it may have ended
	}
}

// node is a network namespace that the test made, with a way to the lab's other nodes and to nothing else.
type node struct {
	ns      netns.NsHandle
	address string
	helper  *os.Process
}

// in calls do inside the namespace, on a thread that ends with the call.
func (n *node) in(do func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := netns.Set(n.ns)
		if err == nil {
			err = do()
		}
		done <- err
	}()
	return <-done
}

func (n *node) ExecInHelper(ctx context.Context, spec engine.ExecSpec) (int, error) {
	cmd := exec.CommandContext(ctx, spec.Command[0], spec.Command[1:]...)
	cmd.Stdout, cmd.Stderr = spec.Stdout, spec.Stderr
	input, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	if err := n.in(cmd.Start); err != nil {
		return 0, err
	}
	n.helper = cmd.Process
	go func() {
		_, _ = io.Copy(input, spec.Stdin)
		_ = input.Close()
	}()
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode(), nil
}

// lab is the nodes a, b and c on one bridge.
type lab struct {
	testing.TB
	*Control
	a, b, c   *node
	mechanism impair.Mechanism
	limit     int
	failures  chan error
	closed    func() ([]result.NetworkRule, error)
}

func newNode(t testing.TB) *node {
	made := make(chan error)
	n := &node{}
	go func() {
		runtime.LockOSThread()
		var err error
		n.ns, err = netns.New()
		made <- err
	}()
	if err := <-made; err != nil {
		testenv.Missing(t, "root, for network namespaces of its own: "+err.Error())
	}
	t.Cleanup(func() { _ = n.ns.Close() })
	return n
}

// newLab gives the nodes addresses after the pattern, such as 10.0.0.%d/24.
func newLab(t testing.TB, mechanism impair.Mechanism, pattern string) *lab {
	l := &lab{TB: t, a: newNode(t), b: newNode(t), c: newNode(t), mechanism: mechanism, failures: make(chan error, 3)}
	hub, bridge := newNode(t), &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "hub", Flags: net.FlagUp}}
	l.must(hub.in(func() error { return netlink.LinkAdd(bridge) }))
	for i, n := range []*node{l.a, l.b, l.c} {
		address, err := netlink.ParseAddr(fmt.Sprintf(pattern, i+1))
		l.must(err)
		const noDuplicateDetection = 2
		n.address, address.Flags = address.IP.String(), noDuplicateDetection
		l.must(hub.in(func() error {
			attributes := netlink.NewLinkAttrs()
			attributes.Name, attributes.MasterIndex, attributes.Flags = fmt.Sprint("port", i), bridge.Index, net.FlagUp
			return netlink.LinkAdd(&netlink.Veth{LinkAttrs: attributes, PeerName: "eth0", PeerNamespace: netlink.NsFd(n.ns)})
		}))
		l.must(n.in(func() error {
			named := func(name string) netlink.Link { return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: name}} }
			return errors.Join(netlink.AddrAdd(named("eth0"), address), netlink.LinkSetUp(named("eth0")), netlink.LinkSetUp(named("lo")))
		}))
	}
	// A bridge takes a moment to forward. This also fills the neighbour tables, whose queues would lose packets.
	for _, pair := range [][2]*node{{l.a, l.b}, {l.c, l.b}} {
		client, server := l.connect(pair[0], pair[1])
		l.must(errors.Join(client.Close(), server.Close()))
	}
	return l
}

func (l *lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// start numbers the rules from 0, and starts a helper on every node.
func (l *lab) start(rules ...Rule) []Rule {
	l.Helper()
	for i := range rules {
		rules[i].Fault = i
	}
	self, err := os.Executable()
	l.must(err)
	l.Control, err = Start(l.Context(), Config{
		Helpers: map[string]engine.NetworkHolder{"a": l.a, "b": l.b, "c": l.c}, AgentPath: self, Rules: rules,
		Mechanism: l.mechanism, Limit: l.limit, OnFailure: func(err error) { l.failures <- err },
	})
	l.closed = sync.OnceValues(func() ([]result.NetworkRule, error) { return l.Close(context.Background()) })
	l.Cleanup(func() { _, _ = l.closed() })
	if err != nil && !*needNetem && strings.Contains(err.Error(), "sch_netem") {
		l.Skip("needs a kernel with netem; .ci/slow netem boots one")
	}
	l.must(err)
	return rules
}

func (l *lab) impose(r Rule) int {
	l.Helper()
	connections, err := l.Impose(l.Context(), r)
	l.must(err)
	return connections
}

func (l *lab) lift(r Rule) {
	l.Helper()
	l.must(l.Lift(l.Context(), r.Fault))
}

func (l *lab) finish() []result.NetworkRule {
	l.Helper()
	rules, err := l.closed()
	l.must(err)
	return rules
}

// listen takes IPv4 on an IPv6 socket, as a JVM does.
func (l *lab) listen(at *node) (listener net.Listener) {
	l.Helper()
	l.must(at.in(func() (err error) {
		listener, err = net.Listen("tcp", ":"+port)
		return err
	}))
	return listener
}

func dial(from, to *node, network string) (conn net.Conn, err error) {
	err = from.in(func() (err error) {
		conn, err = net.DialTimeout(network, net.JoinHostPort(to.address, port), timeout)
		return err
	})
	return conn, err
}

func (l *lab) connect(from, to *node) (client, server net.Conn) {
	l.Helper()
	listener := l.listen(to)
	defer func() { _ = listener.Close() }()
	client, err := dial(from, to, "tcp")
	l.must(err)
	server, err = listener.Accept()
	l.must(err)
	l.Cleanup(func() { _, _ = client.Close(), server.Close() })
	l.must(errors.Join(client.SetDeadline(time.Now().Add(timeout)), server.SetDeadline(time.Now().Add(timeout))))
	return client, server
}

// flow is numbered datagrams in one direction, which nothing repeats or sorts.
type flow struct {
	lab    *lab
	out    net.Conn
	in     *net.UDPConn
	mu     sync.Mutex
	sent   []time.Time
	order  []int
	delays []time.Duration
}

func (l *lab) flow(from, to *node) *flow {
	l.Helper()
	f := &flow{lab: l}
	l.must(to.in(func() (err error) {
		f.in, err = net.ListenUDP("udp", nil)
		return err
	}))
	l.must(f.in.SetReadBuffer(4 << 20))
	l.must(from.in(func() (err error) {
		f.out, err = net.DialUDP("udp", nil, &net.UDPAddr{IP: net.ParseIP(to.address), Port: f.in.LocalAddr().(*net.UDPAddr).Port})
		return err
	}))
	l.Cleanup(func() { _, _ = f.in.Close(), f.out.Close() })
	go func() {
		for data := make([]byte, 2); ; {
			if _, err := f.in.Read(data); err != nil {
				return
			}
			number := int(data[0])<<8 | int(data[1])
			f.mu.Lock()
			f.order, f.delays = append(f.order, number), append(f.delays, time.Since(f.sent[number]))
			f.mu.Unlock()
		}
	}()
	return f
}

func (f *flow) send(count int, pause time.Duration) *flow {
	f.lab.Helper()
	for range count {
		f.mu.Lock()
		number := len(f.sent)
		f.sent = append(f.sent, time.Now())
		f.mu.Unlock()
		_, err := f.out.Write([]byte{byte(number >> 8), byte(number)})
		f.lab.must(err) // a sender is never told
		time.Sleep(pause)
	}
	return f
}

// await returns the delays once so many datagrams have come, and checks that they are no more and in order.
func (f *flow) await(count int) []time.Duration {
	f.lab.Helper()
	for deadline := time.Now().Add(timeout); ; time.Sleep(5 * time.Millisecond) {
		f.mu.Lock()
		order, delays := slices.Clone(f.order), slices.Clone(f.delays)
		f.mu.Unlock()
		if len(order) < count && time.Now().Before(deadline) {
			continue
		}
		if len(order) != count || !slices.IsSorted(order) {
			f.lab.Fatalf("%d arrived, want %d in order: %.300s", len(order), count, fmt.Sprint(order))
		}
		return delays
	}
}
