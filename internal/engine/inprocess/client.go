package inprocess

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/wait"
)

var errTimeout = errors.New("the broker did not take the message within workload.sendTimeout")

// client is the driver of one agent.
type client struct {
	broker   *broker
	agent    *Instance
	workload scenario.Workload
}

func (b *broker) open(agent *Instance, config driver.Config) (driver.Driver, error) {
	c := &client{broker: b, agent: agent, workload: config.Workload}
	if b.Wrap == nil {
		return c, nil
	}
	return b.Wrap(agent.spec.Name, c)
}

func (*client) Ordered() bool                  { return true }
func (*client) Key(device uint32) uint32       { return device }
func (*client) Teardown(context.Context) error { return nil }

func (c *client) Setup(ctx context.Context) (driver.Limits, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, driver.DialTimeout, driver.NoAccess("cannot connect to the broker"))
	defer cancel()
	return driver.Limits{}, c.exchange(ctx, func() bool { return true })
}

// exchange waits until the agent and the broker can talk, and done, which is called under the scope's lock, is true.
func (c *client) exchange(ctx context.Context, done func() bool) error {
	return c.broker.scope.await(ctx, func() bool { return c.agent.reachable() && c.broker.server() != nil && done() })
}

// connection is the goroutine behind a producer or a consumer.
type connection struct {
	stop  context.CancelFunc
	ended chan struct{}
}

func connect(run func(context.Context)) connection {
	ctx, stop := context.WithCancel(context.Background())
	c := connection{stop, make(chan struct{})}
	go func() {
		defer close(c.ended)
		run(ctx)
	}()
	return c
}

func (c connection) Close() error {
	c.stop()
	<-c.ended
	return nil
}

type producer struct {
	connection
	timeout time.Duration
	queued  chan struct{} // has room for one signal

	mu      sync.Mutex
	pending []send
}

type send struct {
	driver.Message
	deadline time.Time
}

func (p *producer) Send(m driver.Message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending = append(p.pending, send{m, time.Now().Add(p.timeout)})
	signal(p.queued)
}

func (p *producer) Flush() {}

func (p *producer) take() (sends []send) {
	p.mu.Lock()
	defer p.mu.Unlock()
	sends, p.pending = p.pending, nil
	return sends
}

func (c *client) Producer(_ context.Context, _ int, _ []int, done driver.Completion) (driver.Producer, error) {
	p := &producer{timeout: c.workload.SendTimeout.Std(), queued: make(chan struct{}, 1)}
	p.connection = connect(func(ctx context.Context) {
		for ctx.Err() == nil {
			select {
			case <-p.queued:
			case <-ctx.Done():
			}
			for _, s := range p.take() {
				if err := c.publish(ctx, s); err != nil {
					done.End(s.Token, driver.Failed, err)
				} else {
					done.End(s.Token, driver.Acknowledged, nil)
				}
			}
		}
	})
	return p, nil
}

func (c *client) publish(ctx context.Context, s send) error {
	ctx, cancel := context.WithDeadlineCause(ctx, s.deadline, errTimeout)
	defer cancel()
	if turn, err := c.broker.takeTurn(c.agent, s.deadline); err != nil || wait.Sleep(ctx, turn) != nil {
		return cmp.Or(err, context.Cause(ctx))
	}
	var refusal error
	err := c.exchange(ctx, func() bool {
		if !c.broker.Deaf {
			c.broker.charge(c.agent, 1)
			refusal = c.broker.store(s.Message, c.workload)
		}
		return !c.broker.Deaf
	})
	return cmp.Or(err, refusal)
}

func (c *client) Consumer(_ context.Context, application, consumer int, handle driver.Handler) (driver.Consumer, error) {
	c.broker.scope.mu.Lock()
	q := c.broker.queue(subscriber{application, consumer})
	c.broker.scope.mu.Unlock()
	return connect(func(ctx context.Context) {
		var due []driver.Delivery
		var next time.Duration
		take := func() bool {
			if c.broker.Stalls {
				return false
			}
			most := math.MaxInt
			if c.broker.Pace+c.agent.starved > 0 {
				most = 1
			}
			if due, next = q.takeDue(most); len(due) > 0 {
				next = max(next, c.broker.Pace)
			}
			c.broker.charge(c.agent, len(due))
			return true
		}
		for c.exchange(ctx, take) == nil {
			if len(due) > 0 {
				handle(due)
				next = max(next, c.agent.work(len(due)))
			}
			if next > 0 {
				_ = wait.Sleep(ctx, next)
				continue
			}
			select {
			case <-q.arrived:
			case <-ctx.Done():
			}
		}
	}), nil
}
