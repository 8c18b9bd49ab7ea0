// Command planted is an agent with faults planted in it: PLANT lists what its
// driver does wrong, SKEW is how far its clock is ahead, and with DIE=replica2
// it exits a second after its driver opens.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/perfrun/perfrun/internal/agent"
	"github.com/perfrun/perfrun/internal/agent/clock"
	"github.com/perfrun/perfrun/internal/agent/host"
	"github.com/perfrun/perfrun/internal/agent/natsserver"
	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/drivers"
	"github.com/perfrun/perfrun/internal/driver/faulty"
	"github.com/perfrun/perfrun/internal/engine/local"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	var err error
	switch {
	case os.Args[1] == local.ReaperArgument:
		err = local.Reap()
	case os.Args[1] == "nats-server":
		err = natsserver.Run(ctx, os.Args[2:])
	case os.Args[2] == "hold":
		<-ctx.Done()
	default:
		skewed := clock.New()
		if skew, err := time.ParseDuration(os.Getenv("SKEW")); err == nil {
			skewed.Shift(skew)
		}
		err = agent.Serve(ctx, os.Stdin, os.Stdout, agent.Options{Open: open, Clock: skewed, Host: host.Process{}})
	}
	if err != nil {
		log.Fatal(err)
	}
}

func open(config driver.Config) (driver.Driver, error) {
	if os.Getenv("DIE") == "replica2" {
		time.AfterFunc(time.Second, func() { os.Exit(7) })
	}
	d, err := drivers.All.Open(config)
	if plant := os.Getenv("PLANT"); err == nil && plant != "" {
		return faulty.Wrap(d, plant)
	}
	return d, err
}
