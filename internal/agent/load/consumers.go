package load

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/wait"
)

const reconnectPause = 200 * time.Millisecond

// consumer is one connection of an application. Faults only say whether it
// should be connected, and reconcile makes it so, which lets them overlap.
type consumer struct {
	application *application
	id          int
	restarting  bool // guarded by the agent's lock
	gate        gate
	worker      *worker // nil if it takes no time

	mu         sync.Mutex // held while connecting and disconnecting
	connection driver.Consumer
	closing    chan struct{} // of the connection
}

func (c *consumer) reconcile(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	app, agent := c.application, c.application.agent
	agent.mu.Lock()
	wanted := !agent.closed && !app.held && !c.restarting
	agent.mu.Unlock()
	switch {
	case wanted && c.connection == nil:
		c.closing = make(chan struct{})
		connection, err := agent.driver.Consumer(ctx, app.id, c.id, app.handler(c, c.closing))
		if err != nil {
			close(c.closing)
			return fmt.Errorf("connect consumer %d of application %d: %w", c.id, app.id, err)
		}
		c.connection = connection
	case !wanted && c.connection != nil:
		connection := c.connection
		c.connection = nil
		close(c.closing) // a driver waits for its Handler
		if err := connection.Close(); err != nil {
			return fmt.Errorf("disconnect consumer %d of application %d: %w", c.id, app.id, err)
		}
	}
	return nil
}

func reconcile(ctx context.Context, consumers []*consumer) error {
	group, ctx := errgroup.WithContext(ctx)
	if len(consumers) > 0 {
		// A driver may make an application's consumers wait for one another.
		group.SetLimit(max(connecting, len(consumers[0].application.consumers)))
	}
	for _, c := range consumers {
		group.Go(func() error { return c.reconcile(ctx) })
	}
	return group.Wait()
}

func consumersOf(applications []*application) (consumers []*consumer) {
	for _, app := range applications {
		consumers = append(consumers, app.consumers...)
	}
	return consumers
}

// fatalError asks a producer or consumer that can give up for good whether it has.
func fatalError(connection io.Closer) error {
	if fallible, ok := connection.(interface{ Err() error }); ok {
		return fallible.Err()
	}
	return nil
}

// consumerError finds a consumer that has given up for good.
func (a *application) consumerError() (err error) {
	for _, c := range a.consumers {
		if err == nil && c.mu.TryLock() {
			if fatal := fatalError(c.connection); fatal != nil {
				err = fmt.Errorf("consumer %d of application %d: %w", c.id, a.id, fatal)
			}
			c.mu.Unlock()
		}
	}
	return err
}

// connect opens the applications' consumers and waits until each has its share.
func (a *Applications) connect(ctx context.Context, applications []*application) error {
	err := reconcile(ctx, consumersOf(applications))
	settler, settles := a.driver.(driver.Settler)
	if err != nil || !settles {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(connecting)
	for _, app := range applications {
		group.Go(func() error {
			if err := settler.Settle(ctx, app.id); err != nil {
				return fmt.Errorf("wait for the consumers of application %d to share out their work: %w", app.id, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// Hold disconnects every consumer until Join, while the broker keeps their messages.
func (a *Applications) Hold(ctx context.Context) error {
	a.mu.Lock()
	for _, app := range a.applications {
		app.held = true
	}
	a.mu.Unlock()
	return reconcile(ctx, consumersOf(a.applications))
}

// Join connects the held applications among those listed, or all of them for nil.
func (a *Applications) Join(ctx context.Context, applications []int) error {
	var joining []*application
	a.mu.Lock()
	for _, app := range a.applications {
		if app.held && (applications == nil || slices.Contains(applications, app.id)) {
			app.held, joining = false, append(joining, app)
		}
	}
	a.mu.Unlock()
	for _, app := range joining {
		app.checker.Lock()
		app.joined = a.clock.Now()
		app.lastReceipt = app.joined // the time before is no gap
		app.checker.Unlock()
	}
	return a.connect(ctx, joining)
}

// StopConsumers disconnects the next fraction of each application's consumers, at
// least one, until StartConsumers is called for the same fault.
func (a *Applications) StopConsumers(ctx context.Context, fault int, fraction float64) (stopped int) {
	chosen := a.chooseRestarts(fault, fraction)
	// A close that fails, as when the broker is down too, has still disconnected.
	_ = reconcile(ctx, chosen)
	return len(chosen)
}

// StartConsumers connects the consumers that were stopped for a fault.
func (a *Applications) StartConsumers(ctx context.Context, fault int) error {
	a.mu.Lock()
	chosen := a.stopped[fault]
	for _, c := range chosen {
		c.restarting = false
	}
	a.mu.Unlock()
	// Another fault may have the broker away just now.
	deadline := a.clock.Now() + int64(a.config.Workload.DrainTimeout)
	for {
		if err := reconcile(ctx, chosen); err == nil || a.clock.Now() > deadline {
			return err
		}
		if err := wait.Sleep(ctx, reconnectPause); err != nil {
			return err
		}
	}
}

func (a *Applications) chooseRestarts(fault int, fraction float64) (chosen []*consumer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, app := range a.applications {
		chosen = append(chosen, app.takeTurns(&app.nextRestart, fraction, func(c *consumer) bool { return !c.restarting })...)
	}
	for _, c := range chosen {
		c.restarting = true
	}
	a.stopped[fault] = chosen
	return chosen
}

// takeTurns picks a fraction of the consumers, at least one, from the next on. A held application has none.
func (a *application) takeTurns(next *int, fraction float64, free func(*consumer) bool) (chosen []*consumer) {
	wanted := max(int(math.Round(fraction*float64(len(a.consumers)))), 1)
	for tried := 0; !a.held && len(chosen) < wanted && tried < len(a.consumers); tried++ {
		c := a.consumers[*next]
		if *next = (*next + 1) % len(a.consumers); free(c) {
			chosen = append(chosen, c)
		}
	}
	return chosen
}
