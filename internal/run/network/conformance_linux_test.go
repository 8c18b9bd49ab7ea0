package network

import (
	"errors"
	"io"
	"math"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/agent/impair"
	"github.com/perfrun/perfrun/internal/result"
)

const (
	// long is a delay that stands out on a busy or emulated machine. Only the quickest packet is held to an upper limit.
	long = 150 * time.Millisecond
	// early is how much sooner than planned a packet may come.
	early = time.Millisecond
	// silence is how long a test listens for what must not come.
	silence = 500 * time.Millisecond
)

func aToB(effect impair.Effect) Rule {
	return Rule{From: []string{"a"}, To: []string{"b"}, Effect: effect}
}

func bothWays(r Rule) Rule {
	r.BothWays = true
	return r
}

func throughout(r Rule) Rule {
	r.Throughout = true
	return r
}

func delay(d time.Duration) impair.Effect { return impair.Effect{Shape: impair.Shape{Delay: d}} }

// TestConformance is what both mechanisms must do.
func TestConformance(t *testing.T) {
	for _, mechanism := range []impair.Mechanism{impair.Queue, impair.Netem} {
		t.Run(string(mechanism), func(t *testing.T) {
			for name, check := range map[string]func(*lab){
				"delay is one way and spares others": delayIsOneWay,
				"the round trip is measured":         roundTripIsMeasured,
				"jitter keeps order":                 jitterKeepsOrder,
				"rules add up and end in order":      rulesAddUp,
				"loss is counted exactly":            lossIsCounted,
				"loss hits single segments":          lossHitsSegments,
				"bandwidth is kept and used":         bandwidthIsKept,
				"overflow is not loss":               overflowIsNotLoss,
				"a partition is silent":              partitionIsSilent,
				"isolation keeps the rules":          isolationKeepsRules,
				"closing lifts the rules":            closingLiftsRules,
			} {
				t.Run(name, func(t *testing.T) { check(newLab(t, mechanism, "10.0.0.%d/24")) })
			}
			t.Run("IPv6", func(t *testing.T) { delayIsOneWay(newLab(t, mechanism, "fd00::%d/64")) })
		})
	}
}

func (l *lab) wantDelay(delays []time.Duration, want time.Duration) {
	l.Helper()
	if least := slices.Min(delays); least < want-early || least > want+long/2 {
		l.Errorf("the quickest packet took %v, want %v", least, want)
	}
}

func (l *lab) wantPackets(r result.NetworkRule, want result.Packets) {
	l.Helper()
	got := *r.Packets
	if got.Late, got.MostLate = 0, 0; got != want {
		l.Errorf("rule %d counted %+v, want %+v", r.Fault, got, want)
	}
}

func delayIsOneWay(l *lab) {
	l.start(throughout(aToB(delay(long))))
	held, back, other := l.flow(l.a, l.b).send(20, time.Millisecond), l.flow(l.b, l.a).send(20, time.Millisecond), l.flow(l.c, l.b).send(20, time.Millisecond)
	l.wantDelay(held.await(20), long)
	l.wantDelay(back.await(20), 0)
	l.wantDelay(other.await(20), 0)
	r := l.finish()[0]
	if p := r.Packets; p.Matched < 20 || p.Matched > 22 || p.Delayed < 20 || !slices.Equal(r.Mechanisms, []string{string(l.mechanism)}) { // IPv6 may ask for a neighbour
		l.Errorf("%+v with %+v", r, p)
	}
}

func roundTripIsMeasured(l *lab) {
	l.start(throughout(bothWays(aToB(delay(long)))))
	time.Sleep(8 * long)
	r := l.finish()[0]
	l.wantPackets(r, result.Packets{}) // or else no rule could ever match nothing
	if t := r.RoundTrip; t.Answered == 0 || *t.Before > long.Seconds() || *t.Median < (2*long-2*early).Seconds() || *t.Median > 3*long.Seconds() {
		l.Errorf("%+v", t)
	}
}

func jitterKeepsOrder(l *lab) {
	const jitter = long / 2
	l.start(throughout(aToB(impair.Effect{Shape: impair.Shape{Delay: long, Jitter: jitter}})))
	l.flow(l.a, l.b).send(100, time.Millisecond).await(100)
	// So far apart, few wait for the one before. All 40 come after the mean less than once in a million times.
	delays := l.flow(l.a, l.b).send(40, jitter).await(40)
	if least, most := slices.Min(delays), slices.Max(delays); least < long-jitter-early || least > long || most < long+jitter/4 {
		l.Errorf("delays from %v to %v", least, most)
	}
}

func rulesAddUp(l *lab) {
	rules := l.start(aToB(delay(long)), aToB(delay(2*long)))
	f := l.flow(l.a, l.b)
	l.impose(rules[0])
	l.impose(rules[1])
	l.wantDelay(f.send(10, time.Millisecond).await(10), 3*long)
	l.lift(rules[1])
	time.Sleep(3 * long) // for the pings that are still held
	l.wantDelay(f.send(10, time.Millisecond).await(20)[10:], long)
	f.send(10, 0)
	l.lift(rules[0])
	f.send(10, 0).await(40) // these must not overtake those that are still held
	l.wantDelay(f.send(10, 10*time.Millisecond).await(50)[40:], 0)
	l.wantPackets(l.finish()[1], result.Packets{Matched: 10, Delayed: 10})
}

func lossIsCounted(l *lab) {
	const sent, share = 2000, 0.25
	l.start(throughout(aToB(impair.Effect{Loss: share, Shape: impair.Shape{Delay: time.Millisecond}})))
	f := l.flow(l.a, l.b)
	for range sent / 20 {
		time.Sleep(2 * time.Millisecond)
		f.send(20, 0)
	}
	time.Sleep(silence)
	r := l.finish()[0]
	dropped := r.Packets.Dropped
	f.await(int(sent - dropped))
	if deviation := math.Sqrt(sent * share * (1 - share)); r.Packets.Matched != sent || math.Abs(float64(dropped)-sent*share) > 6*deviation {
		l.Errorf("%+v", r.Packets)
	}
}

// transfer sends bytes over a connection, and returns once all have arrived.
func (l *lab) transfer(from, to net.Conn, bytes int) time.Duration {
	l.Helper()
	began := time.Now()
	go func() { _, _ = from.Write(make([]byte, bytes)) }()
	_, err := io.CopyN(io.Discard, to, int64(bytes))
	l.must(err)
	return time.Since(began)
}

func lossHitsSegments(l *lab) {
	const bytes = 2 << 20
	client, server := l.connect(l.a, l.b) // it has learned to send large segments before the rule comes
	l.transfer(client, server, bytes)
	l.start(throughout(aToB(impair.Effect{Loss: 0.01, Shape: impair.Shape{Delay: time.Millisecond}})))
	l.transfer(client, server, bytes)
	if p := l.finish()[0].Packets; p.Matched < bytes/1500 || p.Merged != 0 {
		l.Errorf("%+v", p)
	}
}

func bandwidthIsKept(l *lab) {
	const bytes, rate = 500_000, 4_000_000
	faster := aToB(impair.Effect{Shape: impair.Shape{BitsPerSecond: 10 * rate}})
	l.start(throughout(aToB(impair.Effect{Shape: impair.Shape{BitsPerSecond: rate}})), throughout(faster))
	client, server := l.connect(l.a, l.b)
	if took := l.transfer(client, server, bytes); took < time.Second || took > 3*time.Second {
		l.Errorf("a second's worth took %v", took)
	}
	if p := l.finish()[0].Packets; p.Matched < bytes/1500 || p.Dropped+p.Overflow != 0 {
		l.Errorf("%+v", p)
	}
}

func overflowIsNotLoss(l *lab) {
	l.limit = 20
	l.start(throughout(aToB(delay(time.Second))))
	f := l.flow(l.a, l.b).send(100, 0)
	time.Sleep(time.Second + silence)
	p := l.finish()[0].Packets
	f.mu.Lock()
	defer f.mu.Unlock()
	if lost := int64(100 - len(f.order)); lost < 80 || p.Overflow < lost || p.Dropped != 0 { // pings overflow too
		l.Errorf("%d arrived, with %+v", len(f.order), p)
	}
}

// wantNothing fails unless a connection stays open and silent.
func (l *lab) wantNothing(conn net.Conn) {
	l.Helper()
	l.must(conn.SetReadDeadline(time.Now().Add(silence)))
	if n, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		l.Errorf("read %d bytes: %v", n, err)
	}
	l.must(conn.SetReadDeadline(time.Now().Add(timeout)))
}

func (l *lab) wantError(conn net.Conn, want ...syscall.Errno) {
	l.Helper()
	_, err := conn.Read(make([]byte, 1))
	if !slices.ContainsFunc(want, func(e syscall.Errno) bool { return errors.Is(err, e) }) {
		l.Errorf("got %v, want %v", err, want)
	}
}

func partitionIsSilent(l *lab) {
	rules := l.start(throughout(aToB(delay(long))), bothWays(aToB(impair.Effect{Partition: true})))
	client, server := l.connect(l.a, l.b)
	l.impose(rules[1])
	f := l.flow(l.a, l.b).send(10, 0)
	_, err := client.Write([]byte{1})
	l.must(err)
	l.wantNothing(server)
	l.wantNothing(client)
	l.wantDelay(l.flow(l.c, l.b).send(10, time.Millisecond).await(10), 0)
	l.lift(rules[1])
	_, err = server.Read(make([]byte, 1))
	l.must(err)
	l.wantDelay(f.send(5, time.Millisecond).await(5), long)
	if r := l.finish()[1]; r.Packets.Dropped < 11 || r.Packets.Matched != r.Packets.Dropped || r.RoundTrip.Pings == 0 || r.RoundTrip.Answered != 0 {
		l.Errorf("%+v with %+v", r, r.Packets)
	}
}

func isolationKeepsRules(l *lab) {
	l.start(throughout(bothWays(aToB(delay(long)))))
	client, server := l.connect(l.b, l.c)
	in, out := l.flow(l.a, l.b), l.flow(l.b, l.a)
	l.must(l.Isolate(l.Context(), "b", true))
	_, err := client.Write([]byte{1})
	l.must(err)
	in.send(10, 0)
	l.wantNothing(server)
	l.must(l.Isolate(l.Context(), "b", false))
	l.wantDelay(in.send(5, time.Millisecond).await(5), long)
	l.wantDelay(out.send(5, time.Millisecond).await(5), long)
	_, err = server.Read(make([]byte, 1))
	l.must(err)
}

func closingLiftsRules(l *lab) {
	l.start(throughout(aToB(delay(long))), throughout(aToB(impair.Effect{Partition: true})))
	l.finish()
	l.wantDelay(l.flow(l.a, l.b).send(10, time.Millisecond).await(10), 0)
	if len(l.failures) > 0 {
		l.Error(<-l.failures)
	}
}

func TestReset(t *testing.T) {
	for _, pattern := range []string{"10.0.0.%d/24", "fd00::%d/64"} {
		l := newLab(t, "", pattern)
		once, lasting := aToB(impair.Effect{}), bothWays(aToB(impair.Effect{Refuse: true}))
		once.Reset, lasting.Reset = true, true
		rules := l.start(once, lasting)
		client, server := l.connect(l.b, l.a)
		bystander, served := l.connect(l.c, l.b)
		if n := l.impose(rules[0]); n != 1 {
			t.Errorf("it reset %d connections", n)
		}
		l.lift(rules[0])
		l.wantError(server, syscall.ECONNABORTED)
		l.wantError(client, syscall.ECONNRESET)

		client, server = l.connect(l.a, l.b)
		listener := l.listen(l.b)
		if n := l.impose(rules[1]); n != 1 {
			t.Errorf("from both ends, it reset %d connections", n)
		}
		l.wantError(client, syscall.ECONNABORTED, syscall.ECONNRESET)
		l.wantError(server, syscall.ECONNABORTED, syscall.ECONNRESET)
		if _, err := dial(l.a, l.b, "tcp"); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("a new connection: %v", err)
		}
		l.lift(rules[1])
		again, err := dial(l.a, l.b, "tcp")
		l.must(err)
		l.must(errors.Join(again.Close(), listener.Close()))
		l.transfer(bystander, served, 1)
	}
}

func TestHalfOpen(t *testing.T) {
	l := newLab(t, "", "10.0.0.%d/24")
	rule := bothWays(aToB(impair.Effect{}))
	rule.HalfOpen = true
	l.start(rule)
	for _, rule.Lasts = range []bool{false, true} {
		forgetful, other := l.connect(l.a, l.b)
		if n := l.impose(rule); n != 1 {
			t.Errorf("it ended %d connections", n)
		}
		if !rule.Lasts {
			l.lift(rule)
		}
		l.wantError(forgetful, syscall.ECONNABORTED)
		_, err := other.Write([]byte{1})
		l.must(err)
		l.wantNothing(other)
		if rule.Lasts {
			l.lift(rule)
			l.wantError(other, syscall.ECONNRESET)
		}
	}
	client, server := l.connect(l.a, l.b)
	l.transfer(client, server, 1)
}

func TestAHelperThatStallsIsLateAndOneThatDiesIsReported(t *testing.T) {
	l := newLab(t, impair.Queue, "10.0.0.%d/24")
	l.start(throughout(aToB(delay(time.Millisecond))))
	f := l.flow(l.a, l.b)
	l.must(l.b.helper.Signal(syscall.SIGSTOP))
	time.Sleep(long)
	f.send(50, 0)
	time.Sleep(long)
	l.must(l.b.helper.Signal(syscall.SIGCONT))
	f.await(50)
	counts, err := call(t.Context(), l.helpers["b"], impair.Count, impair.None{})
	if c := counts[0]; err != nil || c.Late < 50 || c.MostLate < long/2 {
		t.Errorf("%+v, %v", c, err)
	}

	l.must(l.b.helper.Kill())
	select {
	case err := <-l.failures:
		if !strings.Contains(err.Error(), "the network helper of b ended") {
			t.Error(err)
		}
	case <-time.After(timeout):
		t.Fatal("its end was not reported")
	}
	if rules, err := l.closed(); err == nil || rules[0].Packets != nil {
		t.Errorf("without a helper, it counted %+v", rules[0].Packets)
	}
}
