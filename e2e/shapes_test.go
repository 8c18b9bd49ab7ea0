package e2e

import "testing"

// A busy machine can only lengthen the wait, so this has the lower bound. The exact figure is tested in process.
func TestABurstQueuesBehindARealConsumer(t *testing.T) {
	t.Parallel()
	r := startRun(t, append([]string{"run", "burst", "--engine", "local"}, set("workload.warmup=0s", "workload.keys.zipf=1.1", "components.gateways.replicas=2",
		"workload.shape=[{rate: 800, for: 1s}]")...)...).finish(0)
	r.wantAllDelivered()
	if r.Delivery.Sent != 800 || r.Metrics["latency.max"] < 0.99 || r.Metrics["throughput.delivered"] > 401 || r.Seed == nil {
		t.Errorf("sent %d, with %v", r.Delivery.Sent, r.Metrics)
	}
}
