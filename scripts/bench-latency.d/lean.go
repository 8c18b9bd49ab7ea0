//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/perfrun/perfrun/internal/driver"
)

const (
	prefetch = 4096
	ackEvery = 256 // as perfrun does
)

// lean is the least that publishes to JetStream, reads each acknowledgement, and consumes. It is one process that
// writes the protocol by hand and checks nothing. Its latency counts from the actual send, so its lag is in none of it.
// It has perfrun's sockets, and sleeps likewise without telling the Go scheduler, which makes it cheaper still.
type lean struct {
	start                time.Time
	interval             time.Duration
	skipped, messages    int // the first are the warm-up
	publisher, consumer  net.Conn
	latencies, lags      []time.Duration
	cpuBefore, cpuAtLast time.Duration
}

func (b bench) runLean(ctx context.Context, rate int) (figures, error) {
	stream, err := b.server.JetStream.CreateStream(ctx, jetstream.StreamConfig{Name: "lean", Storage: jetstream.MemoryStorage, Retention: jetstream.InterestPolicy})
	if err != nil {
		return figures{}, err
	}
	defer func() { _ = b.server.JetStream.DeleteStream(ctx, "lean") }()
	if _, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: "c", AckPolicy: jetstream.AckAllPolicy, AckWait: 24 * time.Hour, MaxAckPending: -1}); err != nil {
		return figures{}, err
	}
	l := &lean{start: time.Now().Add(100 * time.Millisecond), interval: time.Second / time.Duration(rate)}
	l.skipped, l.messages = int(warmUp/l.interval), int((warmUp+b.duration)/l.interval)
	l.latencies, l.lags = make([]time.Duration, l.messages), make([]time.Duration, l.messages)

	all, ctx := errgroup.WithContext(ctx)
	for inbox, conn := range map[string]*net.Conn{"acks": &l.publisher, "in": &l.consumer} {
		if *conn, err = driver.Dial(ctx, b.server.Address); err != nil {
			return figures{}, err
		}
		context.AfterFunc(ctx, func() { _ = (*conn).Close() })
		if _, err := fmt.Fprintf(*conn, "CONNECT {\"verbose\":false,\"headers\":true}\r\nSUB %s 1\r\n", inbox); err != nil {
			return figures{}, err
		}
	}
	all.Go(l.publish)
	all.Go(l.consume)
	all.Go(func() error { return l.read(l.publisher, func(int, []byte, []byte) error { return nil }) })
	if err := all.Wait(); err != nil {
		return figures{}, fmt.Errorf("the lean client: %w", err)
	}
	median := func(all []time.Duration) float64 {
		return slices.Sorted(slices.Values(all[l.skipped:]))[(l.messages-l.skipped)/2].Seconds()
	}
	return figures{median(l.latencies), median(l.lags), (l.cpuAtLast - l.cpuBefore).Seconds() / float64(l.messages-l.skipped)}, nil
}

func (l *lean) publish() error {
	runtime.LockOSThread() // the thread ends with the goroutine, and its timer slack with it
	if err := unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0); err != nil {
		return err
	}
	frame := fmt.Appendf(nil, "PUB lean acks %d\r\n%s\r\n", size, make([]byte, size))
	for n := range l.messages {
		if n == l.skipped {
			l.cpuBefore = cpuTime()
		}
		due := time.Duration(n) * l.interval
		now := time.Since(l.start)
		for ; now < due; now = time.Since(l.start) {
			rest := unix.NsecToTimespec(int64(due - now))
			_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&rest)), 0, 0) // a signal only ends it early
		}
		l.lags[n] = now - due
		binary.LittleEndian.PutUint64(frame[len(frame)-size-2:], uint64(now))
		if _, err := l.publisher.Write(frame); err != nil {
			return err
		}
	}
	return nil
}

func (l *lean) consume() error {
	pull := func(before string, count int) error {
		body := fmt.Sprintf(`{"batch":%d}`, count)
		_, err := fmt.Fprintf(l.consumer, "%sPUB $JS.API.CONSUMER.MSG.NEXT.lean.c in %d\r\n%s\r\n", before, len(body), body)
		return err
	}
	if err := pull("", prefetch); err != nil {
		return err
	}
	defer func() { l.cpuAtLast = cpuTime() }()
	return l.read(l.consumer, func(n int, line, body []byte) error {
		l.latencies[n] = time.Since(l.start) - time.Duration(binary.LittleEndian.Uint64(body))
		if n%ackEvery < ackEvery-1 {
			return nil
		}
		return pull(fmt.Sprintf("PUB %s 0\r\n\r\n", bytes.Fields(line)[3]), ackEvery)
	})
}

// read hands over each of the run's messages with the line that announced it.
func (l *lean) read(conn net.Conn, handle func(n int, line, body []byte) error) error {
	in := bufio.NewReaderSize(conn, 64<<10)
	var line []byte
	for n := 0; n < l.messages; {
		next, err := in.ReadSlice('\n')
		if err != nil {
			return err
		}
		switch line = append(line[:0], next...); line[0] {
		case 'M':
			length := 0
			for _, digit := range line[bytes.LastIndexByte(line, ' ')+1 : len(line)-2] {
				length = 10*length + int(digit-'0')
			}
			var body []byte
			if body, err = in.Peek(length + 2); err == nil {
				err = handle(n, line, body)
				_, _ = in.Discard(len(body))
				n++
			}
		case 'P':
			_, err = conn.Write([]byte("PONG\r\n"))
		case 'H', '-':
			err = fmt.Errorf("the server answered %q", line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func cpuTime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &t) // fails only for an unknown clock
	return time.Duration(t.Nano())
}
