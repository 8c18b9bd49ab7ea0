package e2e

import (
	"testing"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/testenv"
)

func TestKilledDurableBrokerLosesNothing(t *testing.T) {
	onEngines(t, func(t *testing.T, engine string) {
		r := startRun(t, brief(engine, set("workload.duration=12s", "workload.delivery=at-least-once", "workload.sendTimeout=10s",
			"faults=[{at: 1s, kill: broker, restartAfter: 1s}]")...)...).finish(0)
		r.wantLogs(true)
		broker := r.Components[1]
		if broker.Restarts != 1 || len(broker.Exits) != 1 || !broker.Exits[0].Planned {
			t.Errorf("broker = %+v", broker)
		}
		if r.Delivery.Lost != 0 || r.Metrics["delivery.duplicates"] != float64(r.Delivery.Duplicates) {
			t.Errorf("delivery = %+v", r.Delivery)
		}
		if f := r.Faults[0]; f.LongestGap < 1 || f.Recovery == nil || *f.Recovery < 1 {
			t.Errorf("fault = %+v", f)
		}
	})
}

func TestKilledMemoryBrokerReportsItsExactLoss(t *testing.T) {
	onEngines(t, func(t *testing.T, engine string) {
		// One application has not joined when the broker dies, so it loses every acknowledged message.
		r := startRun(t, brief(engine, set("workload.nats.storage=memory", "workload.duration=4s", "workload.sendTimeout=2s", "workload.drainTimeout=2s",
			"faults=[{at: 1s, kill: broker, restartAfter: 200ms}, {at: 3s, join: 1}]")...)...).finish(1)
		r.wantCause(result.KindLost, "never delivered")
		r.wantLogs(true)
		d := r.Delivery
		if late := d.Applications[1]; d.Acknowledged == 0 || late.Lost != d.Acknowledged || late.Received != 0 || len(late.LostRanges) == 0 {
			t.Errorf("acknowledged %d, and the late application has %+v", d.Acknowledged, late.Counts)
		}
	})
}

func TestPauseShowsInFullInLatency(t *testing.T) {
	onEngines(t, func(t *testing.T, engine string) {
		r := startRun(t, brief(engine, set("workload.duration=4s", "workload.inFlight=8", "faults=[{at: 500ms, pause: broker, for: 2s}]")...)...).finish(0)
		r.wantAllDelivered()
		// Half of the messages fell due during the pause, though only 8 could be in flight.
		if r.Metrics["latency.max"] < 1.9 || r.Metrics["latency.p90"] < 1.2 || r.Metrics["delivery.longestGap"] < 1.8 {
			t.Errorf("metrics = %v", r.Metrics)
		}
	})
}

func TestNetworkCut(t *testing.T) {
	t.Parallel()
	testenv.NeedDocker(t)
	r := startRun(t, brief("docker", set("workload.duration=4s", "workload.delivery=at-least-once", "faults=[{at: 500ms, disconnect: broker, for: 1s}]")...)...).finish(0)
	if f := r.Faults[0]; f.LongestGap < 0.9 || f.Recovery == nil {
		t.Errorf("fault = %+v", f)
	}
}

func TestConsumerRestartsAndALateJoiner(t *testing.T) {
	t.Parallel()
	r := startRun(t, brief("local", set("workload.duration=5s",
		"faults=[{at: 200ms, every: 1500ms, times: 2, restartConsumers: 0.5, restartAfter: 100ms}, {at: 3s, join: 1}]")...)...).finish(0)
	r.wantAllDelivered()
	r.wantLogs(true)
	if len(r.Faults) != 3 || r.Metrics["catchUp.backlog"] < 1000 || r.Metrics["catchUp.time"] <= 0 {
		t.Errorf("faults = %+v", r.Faults)
	}
}
