package http

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
)

var (
	errQueued  = errors.New("it was not sent within workload.sendTimeout, since the device's earlier request had no answer yet")
	errStopped = errors.New("the gateway closed before the service answered")
)

// send is one request. It has its own copy of the body, which the library may still read after an early answer.
type send struct {
	device   uint32
	body     []byte
	token    uint64
	deadline time.Time
}

// producer gives each request a connection to itself, so that no answer holds up another request.
type producer struct {
	*httpDriver
	done     driver.Completion
	life     context.Context
	stop     context.CancelCauseFunc
	timedOut error
	workers  sync.WaitGroup
	ownLimit atomic.Pointer[error]

	mu      sync.Mutex
	idle    []*http.ClientConn
	waiting map[uint32][]send // by each device that has a request under way, if order is kept
}

func (d *httpDriver) Producer(ctx context.Context, _ int, _ []int, done driver.Completion) (driver.Producer, error) {
	first, err := d.reach(ctx)
	if err != nil {
		return nil, err
	}
	p := &producer{
		httpDriver: d, done: done, idle: []*http.ClientConn{first}, waiting: map[uint32][]send{},
		timedOut: fmt.Errorf("the service did not answer within workload.sendTimeout (%s)", d.config.SendTimeout()),
	}
	p.life, p.stop = context.WithCancelCause(context.Background())
	return p, nil
}

// Copies marks a driver.Copier.
func (p *producer) Copies() {}

func (p *producer) Send(m driver.Message) {
	s := send{device: m.Device, token: m.Token, deadline: time.Now().Add(p.config.SendTimeout())}
	if p.settings.Body != "" {
		s.body = []byte(p.settings.Body)
	} else if !p.settings.bodiless() {
		s.body = bytes.Clone(m.Body)
	}
	p.mu.Lock()
	queue, busy := p.waiting[m.Device]
	closed := p.life.Err() != nil
	switch {
	case closed:
	case busy:
		p.waiting[m.Device] = append(queue, s)
	default:
		if p.Ordered() {
			p.waiting[m.Device] = nil
		}
		p.workers.Go(func() { p.work(s) })
	}
	p.mu.Unlock()
	if closed {
		p.done.End(m.Token, driver.Failed, errStopped)
	}
}

// work sends a request, and then those of its device that came meanwhile.
func (p *producer) work(s send) {
	for more := true; more; s, more = p.next(s.device) {
		outcome, err := p.request(s)
		if err != nil && p.life.Err() == nil {
			p.log.Warnf("%v", err)
		}
		p.done.End(s.token, outcome, err)
	}
}

func (p *producer) next(device uint32) (send, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	queue := p.waiting[device]
	if len(queue) == 0 {
		delete(p.waiting, device)
		return send{}, false
	}
	s := queue[0]
	queue[0], p.waiting[device] = send{}, queue[1:]
	return s, true
}

func (p *producer) request(s send) (driver.Outcome, error) {
	if !time.Now().Before(s.deadline) {
		return driver.Failed, errQueued
	}
	ctx, cancel := context.WithDeadlineCause(p.life, s.deadline, p.timedOut)
	defer cancel()
	for {
		conn, reused, err := p.connection(ctx)
		if err != nil {
			if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.EADDRNOTAVAIL) {
				p.ownLimit.Store(new(error(driver.OwnLimit(fmt.Sprintf("no further connection could be opened (%v): lower workload.inFlight, or give the gateways more replicas", reason(ctx, err))))))
			}
			return driver.Failed, fmt.Errorf("cannot connect to the service: %w", reason(ctx, err))
		}
		status, written, err := p.exchange(ctx, conn, s)
		switch {
		case err == nil:
			return judge(status)
		case written:
			return driver.Unknown, reason(ctx, err)
		case !reused || ctx.Err() != nil:
			return driver.Failed, fmt.Errorf("the request could not be written: %w", reason(ctx, err))
		}
		// The service had closed an idle connection. Nothing left, so the next one still carries the first send.
	}
}

// exchange reports whether any of the request may have left.
func (p *producer) exchange(ctx context.Context, conn *http.ClientConn, s send) (status int, written bool, err error) {
	var begun atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaderField: func(string, []string) { begun.Store(true) }})
	request := &http.Request{Method: p.settings.Method, URL: p.url, Host: p.host, Header: maps.Clone(p.header)}
	request.Header[keyHeader] = []string{strconv.FormatUint(uint64(s.device), 10)}
	if s.body != nil {
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(s.body)), int64(len(s.body))
	}
	response, err := conn.RoundTrip(request.WithContext(ctx))
	if err == nil {
		if status = response.StatusCode; status != http.StatusSwitchingProtocols { // whose body is the connection itself
			_, err = io.Copy(io.Discard, response.Body)
		}
		_ = response.Body.Close()
	}
	if err != nil || response.Close || status == http.StatusSwitchingProtocols {
		_ = conn.Close() // before begun is read, so that nothing can leave afterwards
	} else {
		p.mu.Lock()
		p.idle = append(p.idle, conn)
		p.mu.Unlock()
	}
	return status, begun.Load(), err
}

// connection takes the one that was used last, which the service is least likely to be closing, or opens another.
func (p *producer) connection(ctx context.Context) (conn *http.ClientConn, reused bool, err error) {
	for conn = p.takeIdle(); conn != nil; conn = p.takeIdle() {
		if conn.Reserve() == nil {
			return conn, true, nil
		}
		_ = conn.Close()
	}
	conn, err = p.dial(ctx)
	return conn, false, err
}

func (p *producer) takeIdle() (conn *http.ClientConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		conn, p.idle = p.idle[last], p.idle[:last]
	}
	return conn
}

// reason leaves out the connection's port, which would make every error a different one.
func reason(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the service closed the connection before it had answered in full")
	}
	return err
}

// Err is set once the agent itself could not open a connection, so that the service is not blamed.
func (p *producer) Err() error {
	if err := p.ownLimit.Load(); err != nil {
		return *err
	}
	return nil
}

// Flush has nothing to do: each request leaves at once.
func (p *producer) Flush() {}

func (p *producer) Close() error {
	p.mu.Lock()
	p.stop(errStopped)
	p.mu.Unlock()
	p.workers.Wait()
	for conn := p.takeIdle(); conn != nil; conn = p.takeIdle() {
		_ = conn.Close()
	}
	return nil
}
