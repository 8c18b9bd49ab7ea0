package pulsarclient

import (
	"context"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
	definition "github.com/perfrun/perfrun/internal/driver/pulsar"
	"github.com/perfrun/perfrun/internal/wait"
)

// vanishedCheck is how long a consumer tries to subscribe before it asks whether the topics are still there.
const vanishedCheck = 2 * time.Second

// Consumer leaves out the topics that the broker no longer has. Their messages are counted as lost.
func (d *pulsarDriver) Consumer(ctx context.Context, application, index int, handle driver.Handler) (driver.Consumer, error) {
	first, stop := context.WithCancel(ctx)
	found := make(chan map[int]bool)
	go func() {
		var gone map[int]bool
		for len(gone) == 0 && wait.Sleep(first, vanishedCheck) == nil {
			gone = d.vanished(first)
		}
		stop()
		found <- gone
	}()
	c, err := d.subscribe(first, application, index, handle, nil)
	stop()
	gone := <-found
	if err == nil || len(gone) == 0 {
		return c, err
	}
	d.log.Warnf("%s: the broker no longer has %d of the run's topics", d.config.Consumer(application, index), len(gone))
	if len(gone) == int(d.config.Workload.Topics) {
		return idle{}, nil
	}
	return d.subscribe(ctx, application, index, handle, gone)
}

func (d *pulsarDriver) subscribe(ctx context.Context, application, index int, handle driver.Handler, gone map[int]bool) (driver.Consumer, error) {
	if d.settings.Client == definition.Bulk {
		return d.bulk().Consumer(ctx, application, index, handle, gone)
	}
	return d.libraryConsumer(ctx, application, index, handle, gone)
}

// vanished lists the run's topics that the namespace lacks. Without an answer, none is known to be gone.
func (d *pulsarDriver) vanished(ctx context.Context) map[int]bool {
	defer d.admin.client.CloseIdleConnections()
	names, err := d.list(ctx, !d.unpartitioned)
	if err != nil {
		return nil
	}
	slices.Sort(names)
	gone := map[int]bool{}
	for topic := range int(d.config.Workload.Topics) {
		if _, there := slices.BinarySearch(names, "persistent://"+d.topic(topic)); !there {
			gone[topic] = true
		}
	}
	return gone
}

// idle is a consumer with nothing to read.
type idle struct{}

func (idle) Close() error { return nil }
