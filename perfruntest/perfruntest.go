// Package perfruntest runs scenarios from Go tests.
//
//	func TestOrders(t *testing.T) {
//		r := perfruntest.Run(t, perfruntest.Options{Scenario: "testdata/orders.yaml"})
//		t.Log("p99:", r.Latency.P99)
//	}
//
// It needs no installed perfrun: the first run builds the agent from this module with the go command.
//
// Unless Options.Output names a run directory, that is temporary, and is kept only if the test fails.
// Progress goes to the test's log unless Options.Progress is set.
package perfruntest

import (
	"context"
	"net"
	"os"
	"testing"
	"time"

	"github.com/perfrun/perfrun/launcher"
)

// Options are the flags of perfrun run.
type Options = launcher.Options

// Run carries out a run. Unless it passes, it ends the test with the verdict.
func Run(t testing.TB, options Options) *launcher.Result {
	t.Helper()
	return Start(t, options).Load()
}

// Components are those of a scenario, started and ready. Apart from Dial,
// their methods must be called from the test's own goroutine, as they may end it.
type Components struct {
	t       testing.TB
	started *launcher.Components
	loaded  bool
}

// Start starts a scenario's components, and removes them when the test is over.
// The test fails if they do not become ready, or if one dies.
func Start(t testing.TB, options Options) *Components {
	t.Helper()
	if options.Output == "" {
		options.Output = temporaryDir(t)
	}
	if options.Progress == nil {
		options.Progress = t.Output()
	}
	started, err := launcher.Start(untilNearDeadline(t), options)
	if err != nil {
		t.Fatal(err)
	}
	c := &Components{t: t, started: started}
	t.Cleanup(func() {
		if err := started.Stop(); err != nil && !c.loaded {
			t.Error(err)
		}
	})
	return c
}

// Address takes a port as the scenario writes it, such as "broker:4222", and gives the address on loopback that reaches it.
func (c *Components) Address(hostAndPort string) string {
	c.t.Helper()
	address, err := c.started.Address(hostAndPort)
	if err != nil {
		c.t.Fatal(err)
	}
	return address
}

// Dial connects to a port of the run. Give it to a client that learns addresses from its broker, as Kafka's do.
func (c *Components) Dial(ctx context.Context, network, hostAndPort string) (net.Conn, error) {
	return c.started.Dial(ctx, network, hostAndPort)
}

// Load carries out the rest of the run, and removes the components. Unless the run passes, it ends the test with the verdict.
func (c *Components) Load() *launcher.Result {
	c.t.Helper()
	c.loaded = true
	r, err := c.started.Load()
	if err != nil {
		c.t.Fatal(err)
	}
	if !r.Passed() {
		c.t.Fatal(r.Summary)
	}
	c.t.Log(r.Summary)
	return r
}

// temporaryDir is not t.TempDir, which would take the logs of a failure with it.
func temporaryDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "perfrun-test-")
	if err != nil {
		t.Fatalf("cannot make the run directory: %v; set Options.Output or TMPDIR", err)
	}
	t.Cleanup(func() {
		// Remove succeeds only if it is empty, as after bad input.
		if t.Failed() && os.Remove(dir) != nil {
			t.Log("the run's report and logs are kept in", dir)
		} else {
			_ = os.RemoveAll(dir)
		}
	})
	return dir
}

// untilNearDeadline interrupts a run in time to clean up, since go test's timeout ends the process at once.
// It is not t.Context, which ends before the clean-ups that may still use the components.
func untilNearDeadline(t testing.TB) context.Context {
	const mostTimeToCleanUp = 30 * time.Second
	if timed, ok := t.(interface{ Deadline() (time.Time, bool) }); ok {
		if deadline, set := timed.Deadline(); set {
			ctx, cancel := context.WithDeadline(context.Background(), deadline.Add(-min(time.Until(deadline)/4, mostTimeToCleanUp)))
			t.Cleanup(func() {
				if ctx.Err() != nil {
					t.Error("the run was interrupted, as the test's time was nearly over; raise go test's -timeout")
				}
				cancel()
			})
			return ctx
		}
	}
	return context.Background()
}
