package loader

import (
	"fmt"
	"testing"
)

const powerCut = "faults=[{at: 1s, powerCut: broker, restartAfter: 1s}]"

func TestADiskFaultTurnsTheAuditOn(t *testing.T) {
	for _, c := range []struct {
		set  []string
		want bool
	}{
		{nil, false},
		{[]string{"faults=[{at: 1s, kill: broker, restartAfter: 1s}]"}, false},
		{[]string{"workload.audit=true"}, true},
		{[]string{powerCut}, true},
		{[]string{"faults=[{at: 1s, fillDisk: broker, for: 1s}]"}, true},
		{[]string{powerCut, "workload.audit=false"}, false},
	} {
		loaded := mustLoad(t, "quickstart", Options{Set: c.set})
		if first, again := loaded.Scenario.Workload.Audited(), reload(t, loaded).Scenario.Workload.Audited(); first != c.want || again != c.want {
			t.Errorf("%v: audited is %t, and %t from the resolved form", c.set, first, again)
		}
	}
}

func TestAnAuditNeedsAcknowledgements(t *testing.T) {
	with := func(set ...string) Options { return Options{Set: append(set, "workload.kafka.acks=0")} }
	contains(t, mustFail(t, "kafka-smoke", with("workload.audit=true")), "with workload.kafka.acks: 0 it acknowledges nothing")
	contains(t, mustFail(t, "kafka-smoke", with(powerCut)), "set workload.audit: false, since a disk fault turns the audit on")
	mustLoad(t, "kafka-smoke", with(powerCut, "workload.audit=false"))
	contains(t, mustFail(t, "mqtt-smoke", Options{Set: []string{"workload.audit=true", "workload.mqtt.qos=0"}}), "workload.mqtt.qos: 0")
}

func TestTheEstimateAllowsForWhatAnAuditKeeps(t *testing.T) {
	const written = 1000 * 100 << 10
	needs := func(name string, set ...string) []int64 {
		load := append([]string{"workload.rate=1000", "workload.warmup=0s", "workload.duration=100s", "workload.payload=1KiB"}, set...)
		without, with := mustLoad(t, name, Options{Set: load}).Estimate(), mustLoad(t, name, Options{Set: append(load, "workload.audit=true")}).Estimate()
		return []int64{with.DiskBytes - without.DiskBytes, with.MemoryBytes - without.MemoryBytes}
	}
	equal(t, "on disk", needs("quickstart"), []int64{written, 0})
	equal(t, "in memory", needs("quickstart", "workload.nats.storage=memory"), []int64{0, written})
	equal(t, "despite the broker's retention", needs("kafka-smoke", "components.broker.env.KAFKA_LOG_RETENTION_BYTES=1000"), []int64{written, 0})
}

func TestADiskTooSmallForTheAuditIsAWarning(t *testing.T) {
	load := []string{powerCut, "workload.rate=1000", "workload.payload=1MiB"}
	short, long := mustLoad(t, "quickstart", Options{Set: append(load, "workload.duration=5s")}), mustLoad(t, "quickstart", Options{Set: append(load, "workload.duration=1m")})
	equal(t, "warnings of a short run", len(short.Warnings), 0)
	contains(t, fmt.Sprint(long.Warnings), "broker has 16 GiB of disk")
}
