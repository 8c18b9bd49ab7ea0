// Package bulk is perfrun's own Pulsar client, for flat-out work. Pulsar's library
// allocates several objects for each message, which costs more than all the rest of an agent.
package bulk

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/pulsar"
	"github.com/perfrun/perfrun/internal/wait"
)

// Client makes producers and consumers on topics that exist.
type Client struct {
	Config     driver.Config
	Settings   pulsar.Settings
	Addresses  []string
	TLS        *tls.Config
	Log        *driver.Log
	Partitions int
	// Partition gives the full name of one.
	Partition func(topic, partition int) string
}

const (
	// protocolVersion is the last without the migration of topics between clusters.
	protocolVersion = 19
	maxRedirects    = 20
	parallelism     = 8
)

// endpoint is a producer or a consumer on one partition.
type endpoint interface {
	attach(ctx context.Context, c *conn) error
	detach()
}

// session is one gateway's or consumer's connections, one to each broker that it uses.
type session struct {
	*Client
	name        string
	newReceiver func() receiver
	life        context.Context
	stop        context.CancelFunc
	keepers     sync.WaitGroup
	turn        atomic.Uint32 // among the addresses
	dialing     singleflight.Group

	connsMu sync.Mutex
	conns   map[string]*conn
}

func (c *Client) newSession(name string, newReceiver func() receiver) *session {
	s := &session{Client: c, name: name, newReceiver: newReceiver, conns: map[string]*conn{}}
	s.life, s.stop = context.WithCancel(context.Background())
	return s
}

// open attaches each endpoint that is not nil, and again whenever it is lost. Its id is its index, by topic and partition.
func (s *session) open(ctx context.Context, endpoints []endpoint) error {
	opening, ctx := errgroup.WithContext(ctx)
	opening.SetLimit(parallelism)
	for id, e := range endpoints {
		if e == nil {
			continue
		}
		opening.Go(func() error {
			return driver.Retry(ctx, driver.ReadyTimeout, func(ctx context.Context) error {
				c, dropped, err := s.attach(ctx, id, e)
				if err == nil {
					s.keepers.Go(func() { s.keep(id, e, c, dropped) })
				} else if r, ok := errors.AsType[*refusal](err); ok && (r.code == codeAuthentication || r.code == codeAuthorization) {
					return wait.Permanent(s.Config.Refused(err))
				}
				return err
			})
		})
	}
	if err := opening.Wait(); err != nil {
		return fmt.Errorf("%s cannot connect: %w", s.name, err)
	}
	return nil
}

func (s *session) topic(id int) string { return s.Partition(id/s.Partitions, id%s.Partitions) }

func (s *session) attach(ctx context.Context, id int, e endpoint) (*conn, <-chan struct{}, error) {
	c, err := s.lookup(ctx, s.topic(id))
	if err != nil {
		return nil, nil, err
	}
	dropped := c.watch(uint64(id))
	return c, dropped, e.attach(ctx, c)
}

func (s *session) keep(id int, e endpoint, c *conn, dropped <-chan struct{}) {
	for {
		var err error
		select {
		case <-s.life.Done():
			return
		case <-c.gone:
			err = c.failure()
		case <-dropped:
			err = errors.New("the broker closed it")
		}
		e.detach()
		for ; err != nil; c, dropped, err = s.attach(s.life, id, e) {
			if s.life.Err() == nil {
				s.Log.Warnf("%s reconnects to %s: %v", s.name, s.topic(id), err)
			}
			if wait.Sleep(s.life, driver.ReconnectDelay) != nil {
				return
			}
		}
	}
}

// lookup returns a connection to the broker that serves a topic.
func (s *session) lookup(ctx context.Context, topic string) (*conn, error) {
	turn := s.turn.Load()
	service := s.Addresses[int(turn)%len(s.Addresses)]
	c, err := s.connect(ctx, service, service)
	if err != nil {
		s.turn.CompareAndSwap(turn, turn+1)
		return nil, err
	}
	var authoritative uint64
	for range maxRedirects {
		answer, err := c.request(ctx, kindLookup, proto{}.text(1, topic).number(3, authoritative))
		if err != nil {
			return nil, err
		}
		const found, failed = 1, 2 // or else a redirect
		if answer.number[3] == failed {
			return nil, &refusal{answer.number[6], string(answer.bytes[7])}
		}
		advertised := answer.bytes[1]
		if s.TLS != nil {
			advertised = answer.bytes[2]
		}
		broker, err := url.Parse(string(advertised))
		if err != nil || broker.Host == "" {
			return nil, fmt.Errorf("the broker of %s advertises the address %q: check its listeners, and workload.tls", topic, advertised)
		}
		address := broker.Host
		if answer.number[8] != 0 { // proxy_through_service_url
			address = service
		}
		if c, err = s.connect(ctx, address, broker.Host); err != nil || answer.number[3] == found {
			return c, err
		}
		authoritative = answer.number[5]
	}
	return nil, fmt.Errorf("the brokers redirected the lookup of %s %d times", topic, maxRedirects)
}

// connect returns the connection to a broker, which is behind a proxy if address is another.
func (s *session) connect(ctx context.Context, address, broker string) (*conn, error) {
	key := address + " " + broker
	c, err, _ := s.dialing.Do(key, func() (any, error) {
		s.connsMu.Lock()
		c := s.conns[key]
		s.connsMu.Unlock()
		if c != nil && c.failure() == nil {
			return c, nil
		}
		ctx, cancel := context.WithTimeout(ctx, 2*driver.DialTimeout)
		defer cancel()
		socket, err := driver.DialTLS(ctx, address, s.TLS)
		if err != nil {
			return nil, err
		}
		greeting := s.greeting()
		if address != broker {
			greeting = greeting.text(6, broker)
		}
		if c, err = handshake(ctx, socket, greeting, s.newReceiver(), s.Config.SendTimeout()); err != nil {
			return nil, err
		}
		s.connsMu.Lock()
		defer s.connsMu.Unlock()
		s.conns[key] = c
		return c, nil
	})
	if err != nil {
		return nil, err
	}
	return c.(*conn), nil
}

// greeting is the body of CONNECT.
func (s *session) greeting() proto {
	greeting := proto{}.text(1, "perfrun-bulk").number(4, protocolVersion)
	switch auth := s.Config.Workload.Auth; {
	case auth != nil && auth.Token != "":
		return greeting.text(5, "token").text(3, string(auth.Token))
	case auth != nil:
		return greeting.text(5, "basic").text(3, auth.User+":"+string(auth.Password))
	case s.TLS != nil && len(s.TLS.Certificates) > 0:
		return greeting.text(5, "tls").text(3, "")
	}
	return greeting
}

// close waits for the broker to close each endpoint, by which time it has also read all that was sent before.
func (s *session) close(closing kind) error {
	s.stop()
	s.keepers.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), driver.CloseTimeout)
	defer cancel()
	var all errgroup.Group
	for _, c := range s.conns {
		c.mu.Lock()
		for id := range c.attached {
			all.Go(func() error {
				_, err := c.request(ctx, closing, proto{}.number(1, id))
				return err
			})
		}
		c.mu.Unlock()
	}
	err := all.Wait()
	for _, c := range s.conns {
		if err == nil {
			driver.Linger(c.socket)
		}
		c.close(net.ErrClosed)
	}
	return err
}
