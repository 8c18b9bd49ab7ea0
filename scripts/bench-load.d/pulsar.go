package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/perfrun/perfrun/internal/wait"
	"github.com/perfrun/perfrun/scripts/internal/contest"
)

const (
	pulsarImage      = "perfrun-test/pulsar"
	pulsarPort       = "16650"
	pulsarAdminPort  = "18080"
	pulsarURL        = "pulsar://127.0.0.1:" + pulsarPort
	pulsarAdminURL   = "http://127.0.0.1:" + pulsarAdminPort
	pulsarBatchBytes = 128 << 10
	pulsarPrefetch   = 10_000
)

// pulsarPeer is Pulsar standalone on the loopback of the test bed's network namespace, and pulsar-perf.
type pulsarPeer struct {
	bench
	batched              bool
	namespace, container string
	producer, consumer   *jvm
	topics               int
}

func startPulsar(batched bool) func(context.Context, bench) (peer, error) {
	return func(ctx context.Context, b bench) (peer, error) {
		p := &pulsarPeer{bench: b, batched: batched, namespace: os.Getenv("PERFRUN_TEST_NETNS"), container: "perfrun-bench-load-" + strconv.Itoa(os.Getpid())}
		jars := os.Getenv("PERFRUN_TEST_PULSAR_PERF")
		if p.namespace == "" || jars == "" {
			return nil, errors.New("pulsar-perf or the test bed's Docker is missing; run scripts/testbed up pulsar-perf, or name another -peer")
		}
		if err := p.start(ctx, jars); err != nil {
			p.close()
			return nil, err
		}
		return p, nil
	}
}

func (p *pulsarPeer) start(ctx context.Context, jars string) error {
	err := contest.Run("docker", "run", "--detach", "--pull", "never", "--name", p.container, "--network", "host",
		"--env", "PULSAR_MEM=-Xms2g -Xmx2g -XX:MaxDirectMemorySize=2g", "--env", "advertisedAddress=127.0.0.1",
		"--env", "brokerServicePort="+pulsarPort, "--env", "webServicePort="+pulsarAdminPort,
		pulsarImage, "sh", "-c", "bin/apply-config-from-env.py conf/standalone.conf && exec bin/pulsar standalone --no-functions-worker --no-stream-storage")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for p.admin("GET", "namespaces/public/default") != nil {
		if contest.Run("docker", "top", p.container) != nil || wait.Sleep(ctx, time.Second) != nil {
			log, _ := contest.Command(context.Background(), "docker", "logs", "--tail", "20", p.container).CombinedOutput()
			return fmt.Errorf("the broker did not start on %s:\n%s", pulsarURL, log)
		}
	}
	// The options are those of the tool's own start script.
	java := append(p.enter(), filepath.Join(os.Getenv("PERFRUN_TEST_JDK25"), "bin", "java"), "-cp", filepath.Join(jars, "*"),
		"--enable-native-access=ALL-UNNAMED", "--sun-misc-unsafe-memory-access=allow", "-Dio.netty.tryReflectionSetAccessible=true",
		"-Djava.net.preferIPv4Stack=true", "-Dlog4j2.level=info")
	for _, opened := range []string{"java.nio", "jdk.internal.misc", "sun.net", "java.util.zip"} {
		java = append(java, "--add-opens=java.base/"+opened+"=ALL-UNNAMED")
	}
	java = append(java, "scripts/bench-load.d/WarmPulsarPerf.java")
	if p.producer, err = startJVM(java...); err == nil {
		p.consumer, err = startJVM(java...)
	}
	return err
}

func (p *pulsarPeer) admin(method, path string) error {
	return contest.Run(slices.Concat(p.enter(), []string{"curl", "--noproxy", "*", "--fail", "--silent", "--show-error", "--max-time", "60", "--request", method, pulsarAdminURL + "/admin/v2/" + path})...)
}

func (p *pulsarPeer) close() {
	p.producer.close()
	p.consumer.close()
	_ = contest.Run("docker", "rm", "--force", "--volumes", p.container)
}

func (p *pulsarPeer) enter() []string { return []string{"nsenter", "--net=" + p.namespace} }

func (p *pulsarPeer) workload() []string {
	return []string{
		"driver=pulsar", "url=" + pulsarURL, "pulsar.adminUrl=" + pulsarAdminURL, "pulsar.subscription=Exclusive", "pulsar.deduplication=false",
		fmt.Sprint("pulsar.batching=", p.batched), fmt.Sprintf("pulsar.batchSize=%dB", pulsarBatchBytes), fmt.Sprint("pulsar.prefetch=", pulsarPrefetch),
	}
}

// The targets are for bulk: the default client's cost is its library's.
func (p *pulsarPeer) variants() []variant {
	return []variant{
		{name: "library", settings: []string{"pulsar.client=library"}, untargeted: true},
		{name: "bulk", settings: []string{"pulsar.client=bulk"}},
	}
}

func (p *pulsarPeer) deliver(ctx context.Context, atOnce bool) (cost, error) {
	p.topics++
	topic := "peer-" + strconv.Itoa(p.topics)
	path := "persistent/public/default/" + topic
	if err := errors.Join(p.admin("PUT", path), p.admin("PUT", path+"/subscription/sub")); err != nil {
		return cost{}, err
	}
	var published, consumed answer
	subscribed := make(chan struct{})
	p.consumer.began = subscribed
	tools := sides{
		publish: func(ctx context.Context) (err error) {
			published, err = p.producer.do(ctx, "produce %s --service-url %s --num-messages %d --size %d --rate 1000000000 --max-outstanding %d --batch-max-bytes %d --disable-batching=%t --exit-on-failure",
				topic, pulsarURL, p.messages, p.size, p.window, pulsarBatchBytes, !p.batched)
			return err
		},
		consume: func(ctx context.Context) (err error) {
			consumed, err = p.consumer.do(ctx, "consume %s --service-url %s --num-messages %d --receiver-queue-size %d", topic, pulsarURL, p.messages, pulsarPrefetch)
			return err
		},
		awaitConsumer: func(ctx context.Context) error {
			select {
			case <-subscribed:
			case <-ctx.Done():
			}
			return ctx.Err()
		},
	}
	if err := tools.run(ctx, atOnce); err != nil {
		return cost{}, err
	}
	if published.start.IsZero() || consumed.start.IsZero() {
		return cost{}, errors.New("pulsar-perf did not log when it began; use the version that scripts/testbed fetches")
	}
	wall := published.end.Sub(published.start) + consumed.end.Sub(consumed.start)
	if atOnce {
		wall = consumed.end.Sub(published.start)
	}
	return cost{wall: wall.Seconds(), cpu: published.cpu + consumed.cpu}, p.admin("DELETE", path+"?force=true")
}
