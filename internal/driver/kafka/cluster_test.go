package kafka

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/perfrun/perfrun/internal/driver/drivertest"
	"github.com/perfrun/perfrun/internal/scenario"
)

// node is what every broker of these tests has, and more.
func node(id int, more map[string]string) *drivertest.Container {
	env := map[string]string{
		"KAFKA_HEAP_OPTS": "-Xmx512m", "KAFKA_JVM_PERFORMANCE_OPTS": "-XX:+UseSerialGC -XX:TieredStopAtLevel=1",
		"KAFKA_NODE_ID": strconv.Itoa(id), "KAFKA_PROCESS_ROLES": "broker,controller", "KAFKA_LOG_DIRS": "/var/lib/kafka/data",
		"KAFKA_CONTROLLER_LISTENER_NAMES": "CONTROLLER", "KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS": "0",
		"KAFKA_BROKER_SESSION_TIMEOUT_MS": "4000", "KAFKA_BROKER_HEARTBEAT_INTERVAL_MS": "500", "KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS": "1",
	}
	maps.Copy(env, more)
	return &drivertest.Container{Image: cmp.Or(os.Getenv("PERFRUN_TEST_KAFKA_IMAGE"), "perfrun-test/kafka"), Ready: "Kafka Server started", Env: env}
}

// Node 1 is also the controller. Node 2 leads some partitions, and is killed under load.
func TestClusterLosesALeader(t *testing.T) {
	controller := drivertest.FreeAddress(t)
	var nodes []*drivertest.Container
	var addresses []string
	for id := 1; id <= 2; id++ {
		address := drivertest.FreeAddress(t)
		env := map[string]string{
			"KAFKA_LISTENERS": "PLAINTEXT://" + address, "KAFKA_ADVERTISED_LISTENERS": "PLAINTEXT://" + address, "KAFKA_PROCESS_ROLES": "broker",
			"KAFKA_CONTROLLER_QUORUM_VOTERS": "1@" + controller, "KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR": "2",
			"KAFKA_LISTENER_SECURITY_PROTOCOL_MAP": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
			"KAFKA_SOCKET_REQUEST_MAX_BYTES":       strconv.Itoa(1_100_000 - 100_000*(id-1)), // node 2's is below message.max.bytes
		}
		if id == 1 {
			env["KAFKA_PROCESS_ROLES"], env["KAFKA_LISTENERS"] = "broker,controller", fmt.Sprintf("PLAINTEXT://%s,CONTROLLER://%s", address, controller)
		}
		nodes, addresses = append(nodes, node(id, env)), append(addresses, address)
		nodes[id-1].Start(t)
	}
	admin := newAdmin(t, addresses[0])
	r := drivertest.Start(t, openBoth, scenario.Workload{
		Driver: "kafka", URL: strings.Join(addresses, ","), Replication: 2, Partitions: 4, Settings: scenario.SettingsOf(Settings{Acks: "all", Idempotence: true}),
	})
	ledByTwo := func() (count int) {
		ends, _ := admin.Metadata(t.Context(), r.Config.Topic(0))
		ends.Topics.EachPartition(func(p kadm.PartitionDetail) {
			if p.Leader == 2 {
				count++
			}
		})
		return count
	}
	if r.Limits.Setting != requestSetting || r.Limits.MaxMessage > 1_000_000 {
		t.Fatalf("want the lower of the nodes' limits on a request: %+v", r.Limits)
	}
	r.Join(0, 1)
	r.SendSized(16, r.Limits.MaxMessage)
	r.Stream(func() {
		r.Progress()
		if ledByTwo() == 0 {
			t.Fatal("node 2 leads nothing")
		}
		nodes[1].Restarter("KILL")(t, func() {
			r.Await("new leaders", func(drivertest.Counts) bool { return ledByTwo() == 0 })
			r.ProgressOfEveryDevice()
		})
		// Leaders that step down alive answer with an error, where dead ones hang up.
		r.Await("node 2 to lead again", func(drivertest.Counts) bool {
			_, _ = admin.ElectLeaders(t.Context(), kadm.ElectPreferredReplica, nil)
			return ledByTwo() > 0
		})
		r.ProgressOfEveryDevice()
	})
	counts := r.Drain()
	ends, err := admin.ListEndOffsets(t.Context(), r.Config.Topic(0), r.Config.Topic(1))
	var stored int
	ends.Each(func(end kadm.ListedOffset) { stored += int(end.Offset) })
	if err != nil || stored != counts.Acknowledged || counts.Failed+counts.Unknown+counts.Duplicates > 0 {
		t.Errorf("want every message once, and the logs hold %d (%v): %+v", stored, err, counts)
	}
}
