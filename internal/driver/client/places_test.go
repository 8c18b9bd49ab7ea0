package client

import (
	"fmt"
	"testing"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/drivers/linked"
	"github.com/perfrun/perfrun/internal/scenario"
)

func TestAClientIsGivenTheBrokersOwnNames(t *testing.T) {
	for _, c := range []struct{ driver, topic, want string }{
		{"nats", "", "[{1 {perfrun-r-t0-p1 perfrun-r-t0-p1 perfrun-r-t0-p1 }}]"},
		{"nats", "orders.out", "[]"}, // the first consumer has the only lane
		{"mqtt", "orders/out", "[{0 {orders/out orders/out  $share/perfrun-r-a0/orders/out}}]"},
		{"mqtt", "", "[{0 {perfrun-r/t0/p0 perfrun-r/t0/p0  $share/perfrun-r-a0/perfrun-r/t0/p0}} {1 {perfrun-r/t0/p1 perfrun-r/t0/p1  $share/perfrun-r-a0/perfrun-r/t0/p1}}]"},
		{"kafka", "orders.out", "[{0 {orders.out orders.out  }}]"},
		{"pulsar", "shop/live/orders", "[{0 {orders persistent://shop/live/orders  }}]"},
	} {
		config := driver.Config{Run: "r", Workload: scenario.Workload{Driver: c.driver, URL: "broker", Devices: 100, Topics: 1, Partitions: 2, Applications: 1, Consumers: 2}}
		if c.topic != "" {
			config.Workload.Receive = &scenario.Endpoint{Topic: c.topic}
		}
		inner, err := linked.Open(config)
		if err != nil {
			t.Fatal(err)
		}
		d := &Driver{Driver: inner, config: config, laneCount: laneCount(inner)}
		if got := fmt.Sprint(d.places(0, 0, 1)); got != c.want {
			t.Errorf("%s %s: the second consumer is given %s", c.driver, c.topic, got)
		}
		for device := range uint32(10) {
			number, key := d.address(driver.Message{Device: device})
			back := []driver.Delivery{{Topic: int(number), Key: key}}
			if d.laneCount > 0 {
				back[0].Key = driver.BadKey
			}
			if d.locate(back); int(number) >= len(d.places(0, -1, 0)) || back[0].Topic != 0 || back[0].Key != inner.Key(device) {
				t.Errorf("%s %s: device %d goes to %d, and comes back as %+v", c.driver, c.topic, device, number, back[0])
			}
		}
	}
}
