package perfruntest_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/perfrun/perfrun/perfruntest"
)

// These are tests as a user would write them.

func TestQuickstartKeepsUp(t *testing.T) {
	r := perfruntest.Run(t, perfruntest.Options{
		Scenario: "quickstart",
		Engine:   "local",
		Set:      []string{"workload.rate=200", "workload.warmup=0s", "workload.duration=1s"},
	})
	if r.Delivery.Acknowledged != 200 || r.Latency.P50 <= 0 || r.Latency.P50 > r.Latency.Max {
		t.Errorf("%+v with %+v", r.Delivery, r.Latency)
	}
}

func TestOwnClientReachesTheBroker(t *testing.T) {
	components := perfruntest.Start(t, perfruntest.Options{Scenario: "quickstart", Engine: "local"})
	conn, err := nats.Connect(components.Address("broker:4222"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := conn.FlushTimeout(time.Minute); err != nil {
		t.Error(err)
	}
}
