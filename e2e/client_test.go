package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/testenv"
)

func TestJavaGatewaysAndApplicationsAreCheckedAndProfiled(t *testing.T) {
	testenv.NeedDocker(t)
	testenv.NeedEnv(t, "PERFRUN_IMAGE_MAP")
	profiler := testenv.NeedEnv(t, "PERFRUN_TEST_ASYNC_PROFILER")
	// One setting tells the two merged configurations apart.
	own := writeFile(t, "own.yaml", "components: {applications: {profiling: {jfrEvents: {'jdk.ThreadPark#threshold': 77 ms}}}}\n")
	r := startRun(t, slices.Concat([]string{
		"run", "pulsar-smoke", "--engine", "docker", "--async-profiler", profiler,
		"--extends", "profile-gateways-netty-allocations", "--extends", "profile-applications-netty-allocations", "--extends", own,
	}, set("workload.rate=500", "workload.warmup=2s", "workload.duration=4s"))...).finish(0)
	r.wantAllDelivered()

	for name, method := range map[string]string{"gateways": "ProducerImpl", "applications": "ConsumerImpl"} {
		i := slices.IndexFunc(r.Components, func(c result.Component) bool { return c.Name == name })
		if i < 0 || len(r.Components[i].Profiles) != 1 {
			t.Fatalf("no profile of the %s among %+v", name, r.Components)
		}
		p := r.Components[i].Profiles[0]
		if p.Runtime != "jvm" || p.Salvaged || p.Netty == nil || !slices.ContainsFunc(p.Netty.Figures, func(f result.NettyFigure) bool { return f.Count > 100 }) {
			t.Errorf("the profile of the %s is %+v, with Netty's %+v", name, p, p.Netty)
		}
		configuration := r.read(p.Configuration)
		if wantText(t, configuration, "io.netty.AllocateBuffer"); strings.Contains(configuration, "77 ms") != (name == "applications") {
			t.Errorf("the %s do not have their own JFR configuration", name)
		}
		stacks := perfrun(t, "jfr", "flame", filepath.Join(r.dir, p.Measurement), "--view", "cpu", "--format", "collapsed").wantCode(0)
		wantText(t, stacks.stdout.String(), method)
	}
}

// A consumer restarts under load, so its partitions move twice.
func TestKafkasJavaLibraryDeliversOnceAndInOrder(t *testing.T) {
	testenv.NeedDocker(t)
	testenv.NeedEnv(t, "PERFRUN_IMAGE_MAP")
	r := startRun(t, append([]string{"run", "kafka-smoke", "--engine", "docker", "--extends", "java-client"},
		set("workload.rate=500", "workload.warmup=1s", "workload.duration=5s", "workload.kafka.compression=lz4", "faults=[{at: 1s, restartConsumers: 0.5}]")...)...).finish(0)
	r.wantAllDelivered()
	if r.Delivery.Sent != 3000 || !r.Delivery.OrderPromised || len(r.Faults) != 1 {
		t.Errorf("delivery = %+v, with the faults %+v", r.Delivery, r.Faults)
	}
}

func TestAClientThatCannotStartEndsTheRunWithItsLog(t *testing.T) {
	t.Parallel()
	broken := writeFile(t, "broken.yaml", "components: {gateways: {client: [sh, -c, 'echo no such class >&2; exit 9']}}\n")
	r := startRun(t, "run", "quickstart", "--engine", "local", "--extends", broken).finish(3)
	r.wantCause(result.KindError, "exit status 9")
	wantText(t, r.read("components", "gateways", result.LogFile), "no such class")
}

// The library counts only a request's batches, so with many partitions their framing can tip it over the limit.
func TestKafkasJavaLibraryKeepsWithinTheRequestLimit(t *testing.T) {
	testenv.NeedDocker(t)
	testenv.NeedEnv(t, "PERFRUN_IMAGE_MAP")
	r := startRun(t, append([]string{"run", "kafka-smoke", "--engine", "docker", "--extends", "java-client"},
		set("workload.rate=max", "workload.warmup=0s", "workload.duration=3s", "workload.payload=300B", "workload.gateways=1", "workload.applications=1", "workload.consumers=1",
			"workload.topics=8", "workload.partitions=16", "workload.kafka.acks=1", "components.broker.env.KAFKA_SOCKET_REQUEST_MAX_BYTES=300000")...)...).finish(0)
	r.wantAllDelivered()
}
