package loader

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/perfrun/perfrun/internal/scenario"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s is %+v, want %+v", what, got, want)
	}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func componentNames(l *Loaded) []string { return slices.Sorted(maps.Keys(l.Scenario.Components)) }

func TestLayersApplyInOrder(t *testing.T) {
	writeFiles(t,
		"lib/base.yaml", "extends: nats\nworkload: {topics: 1, gateways: 1, consumers: 1, applications: 1, duration: 5s, sendTimeout: 1s}\n"+
			"components: {broker: {env: {A: a, B: b}, files: {/f: {from: f.txt}}}}\nthresholds: [latency.p50 < 1s, latency.p99 < 1s]",
		"lib/f.txt", "${NOT} {{expanded}}",
		"left.yaml", "extends: lib/base.yaml\nworkload: {devices: 77}\ncomponents: {broker: {env: {A: left}}}",
		"right.yaml", "extends: ./lib/../lib/base.yaml",
		"My Run!.yaml", "extends: [left.yaml, right.yaml]\nworkload: {topics: 2, gateways: 2, consumers: 2, applications: 2, sendTimeout: null}\n"+
			"components: {broker: {env: {B: null, C: 010, D: TRUE}}}\nthresholds: latency.max < 2s",
		"extra.yaml", "workload: {gateways: 3, consumers: 3, applications: 3, messages: 1e4}")
	loaded := mustLoad(t, "My Run!.yaml", Options{
		Extends: []string{"extra.yaml"},
		Environ: []string{"PERFRUN_SET_WORKLOAD_CONSUMERS=4", "PERFRUN_SET_WORKLOAD_APPLICATIONS=4", "PERFRUN_SET_WORKLOAD_RATE="},
		Set:     []string{"workload.applications=5"},
	})
	w, c := loaded.Scenario.Workload, loaded.Scenario.Components["broker"]
	equal(t, "counts", []scenario.Count{w.Topics, w.Gateways, w.Consumers, w.Applications, w.Devices, w.Messages}, []scenario.Count{2, 3, 4, 5, 77, 10000})
	equal(t, "times", []scenario.Duration{w.Duration, w.SendTimeout}, []scenario.Duration{0, scenario.Duration(30 * time.Second)})
	equal(t, "env", c.Env, map[string]string{"A": "left", "C": "010", "D": "TRUE"})
	equal(t, "file", c.Files["/f"].Content, "${NOT} {{expanded}}")
	equal(t, "thresholds", loaded.Scenario.Thresholds, []scenario.Threshold{{Text: "latency.max < 2s", Metric: "latency.max", Op: "<", Limit: 2}})
	equal(t, "name", loaded.Name, "My-Run")
	equal(t, "description", loaded.Scenario.Description, "")
	contains(t, string(loaded.Explain()), "topics: 2 # My Run!.yaml:2", "gateways: 3 # extra.yaml:1", "driver: nats # configs/nats.yaml:",
		"consumers: 4 # PERFRUN_SET_WORKLOAD_CONSUMERS", "applications: 5 # --set workload.applications", "sendTimeout: 30s # default")
	equal(t, "the file, run again", reload(t, loaded).Scenario.Components["broker"].Files["/f"].Content, c.Files["/f"].Content)
}

func TestProviders(t *testing.T) {
	writeFiles(t,
		"s.yaml", "extends: pulsar-cluster\ncomponents:\n  bookie: {replicas: 5}\n  broker: {resources: {cpus: 500m}}\n  side: {image: x, dependsOn: [bookie, broker]}\n"+
			"workload: {pulsar: {subscription: key-shared, adminUrl: '${UNSET}'}, kafka: {acks: 1}}",
		"patched.yaml", "provides: broker\nextends: kafka\ncomponents: {broker: {image: mine}}",
		"back.yaml", "extends: [quickstart, kafka, nats]",
		"swapped.yaml", "extends: [nats, kafka]",
		"diamond.yaml", "extends: [swapped.yaml, quickstart]")
	loaded := mustLoad(t, "s.yaml", Options{Extends: []string{"patched.yaml"}})
	s := loaded.Scenario
	equal(t, "components", componentNames(loaded), []string{"applications", "broker", "gateways", "side"})
	equal(t, "broker", []any{s.Components["broker"].Image, s.Components["broker"].Resources.CPUs, s.Components["side"].DependsOn}, []any{"mine", 0.5, []string{"broker"}})
	equal(t, "drivers", []any{s.Workload.Settings["subscription"], s.Workload.Settings["acks"], s.Workload.Settings["idempotence"]}, []any{nil, "1", false})
	if strings.Contains(strings.ToLower(string(loaded.ResolvedYAML())), "pulsar") {
		t.Errorf("Pulsar is left over:\n%s", loaded.ResolvedYAML())
	}
	contains(t, fmt.Sprint(loaded.Warnings), "s.yaml:3: components.bookie is ignored")

	external := mustLoad(t, "s.yaml", Options{Extends: []string{"external"}, Set: []string{"workload.url=mqtts://127.0.0.1:8883"}})
	equal(t, "external", []any{componentNames(external), external.Scenario.Workload.Driver}, []any{[]string{"applications", "gateways", "side"}, "mqtt"})
	for want, loaded := range map[string]*Loaded{
		"nats":  mustLoad(t, "back.yaml", Options{}),
		"kafka": mustLoad(t, "diamond.yaml", Options{}),
		"mqtt":  mustLoad(t, "mqtt-smoke", Options{Extends: []string{"external"}, Set: []string{"workload.url=127.0.0.1:1883"}}),
	} {
		equal(t, "the driver of "+loaded.Name, loaded.Scenario.Workload.Driver, want)
	}
}

func TestOwnSettingsThatHoldOnToAReplacedBrokerAreRefused(t *testing.T) {
	writeFiles(t, "s.yaml", "extends: pulsar\ncomponents: {broker: {image: 'apachepulsar/pulsar:4.2.4'}}\nworkload: {driver: pulsar, url: 'pulsar://broker:6650'}")
	mustLoad(t, "s.yaml", Options{Extends: []string{"pulsar-cluster"}})
	contains(t, mustFail(t, "s.yaml", Options{Extends: []string{"kafka"}}), "s.yaml:2: components.broker.image", "s.yaml:3: workload.driver", "provides: broker")
}

func TestOverrides(t *testing.T) {
	writeFiles(t, "s.yaml", "extends: quickstart\ncomponents: {side-car: {image: x, env: {javaOpts: a}}}\nfaults: [{at: 1s, kill: side-car}, {at: 2s, stop: broker}]")
	s := mustLoad(t, "s.yaml", Options{
		Environ: []string{"PERFRUN_SET_WORKLOAD_DRAIN_TIMEOUT=1m30s", "PERFRUN_SET_workload__inFlightBytes=1.5 GiB", "PERFRUN_SET_WORKLOAD_IN_FLIGHT=10k",
			"PERFRUN_SET_COMPONENTS_SIDE_CAR_ENV_JAVA_OPTS=b", "PERFRUN_SET_COMPONENTS_SIDE_CAR_ENV_NEW_ONE=[a, b]", "N=3"},
		Set: []string{"workload.rate=[1k, 2.5k]", "faults[0].at=3s", "faults.1=null", "faults.1={at: 4s, join: 1}", "workload.topics=${N}",
			"components.side-car.files./etc/a.conf=a=b", "components.side-car.files./etc/a.conf.executable=yes", "components.side-car.env.a.b={{host}}",
			`components.side-car.command=run --name "a b" c\ d '' ${N} $${HOME}`, "workload.tls.insecure=null", "components.absent.env.A=null",
			"components.broker.profiling.jfrEvents.jdk.ThreadPark#threshold=1 ms", "workload.nats.storage=MEMORY"},
	}).Scenario
	w, side := s.Workload, s.Components["side-car"]
	equal(t, "workload", []any{w.DrainTimeout.Std(), w.InFlightBytes, w.InFlight, w.Topics, w.Settings["storage"], w.TLS == nil},
		[]any{90 * time.Second, scenario.Size(3 << 29), scenario.Count(10000), scenario.Count(3), "memory", true})
	equal(t, "rate", w.Rate, scenario.Rate{Mode: scenario.RateSteps, PerSecond: []float64{1000, 2500}})
	equal(t, "faults", fmt.Sprint(s.PlannedFaults()), "[map[at:3 kill:side-car] map[at:4 join:1]]")
	equal(t, "env", side.Env, map[string]string{"javaOpts": "b", "NEW_ONE": "[a, b]", "a.b": "{{host}}"})
	equal(t, "files", side.Files, map[string]scenario.File{"/etc/a.conf": {Content: "a=b", Executable: true}})
	equal(t, "command", side.Command, []string{"run", "--name", "a b", "c d", "", "3", "${HOME}"})
	equal(t, "events", s.Components["broker"].Profiling.JFREvents, map[string]string{"jdk.ThreadPark#threshold": "1 ms"})
}

func TestDefaults(t *testing.T) {
	writeFiles(t, "s.yaml", "extends: nats\nworkload: {gateways: 2000}\ncomponents: {broker: {replicas: 2, profiling: {}, volumes: {/v: {}}}}")
	s := mustLoad(t, "s.yaml", Options{}).Scenario
	w, c := s.Workload, s.Components["broker"]
	equal(t, "workload", []any{w.Duration, w.Devices, w.InFlight, w.InFlightBytes, w.PayloadRandom, w.Oversize, w.Replication, w.Delivery, w.Settings["storage"], w.Settings["acks"]},
		[]any{defaultDuration, scenario.Count(2000), scenario.Count(200000), scenario.Size(64 << 20), 1.0, "refuse", scenario.Count(0), scenario.ExactlyOnce, "file", nil})
	equal(t, "replicas", [][]string{s.Replicas("broker"), s.Replicas(scenario.Gateways)}, [][]string{{"broker-1", "broker-2"}, {scenario.Gateways}})
	jfr := c.Profiling.JFRConfigurations
	equal(t, "component", []any{c.Ready.Timeout.Std(), c.Volumes["/v"].Type, c.Profiling.Runtime, jfr[0], jfr[1].Name, s.Components[scenario.Applications].Replicas},
		[]any{2 * time.Minute, "disk", "auto", scenario.JFRConfiguration{Name: "profile"}, "pulsar.jfc", scenario.Count(1)})
	contains(t, string(jfr[1].Content), "io.netty.AllocateChunk")
}

func TestJFRConfigurationBesideTheFileWins(t *testing.T) {
	const own = `<configuration version="2.0" label="Own"><event name="a.B"><setting name="enabled">true</setting></event></configuration>`
	writeFiles(t, "d/pulsar.jfc", own, "d/s.yaml",
		"extends: pulsar\ncomponents: {broker: {profiling: {jfrConfigurations: pulsar.jfc}}, gateways: {profiling: {jfrConfigurations: []}}}")
	s := reload(t, mustLoad(t, "d/s.yaml", Options{})).Scenario
	equal(t, "content", string(s.Components["broker"].Profiling.JFRConfigurations[0].Content), own)
	equal(t, "none", s.Components[scenario.Gateways].Profiling.JFRConfigurations, []scenario.JFRConfiguration{})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const plain = "extends: [nats]\ndescription: Größe\nworkload:\n  rate: 10000\n  devices: 10000\n  delivery: at-least-once\ncomponents:\n  broker:\n    files:\n      /f: |\n        a\n        b\n"
	writeFiles(t, "s.yaml", plain)
	want := mustLoad(t, "s.yaml", Options{}).Scenario
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(plain, "\n", "\r\n"))
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(plain)
	for name, text := range map[string]string{
		"BOM": "\ufeff" + plain, "CR": strings.ReplaceAll(plain, "\n", "\r"), "UTF-16": little, "UTF-16 with no mark": big,
		"markers":          "---\n" + plain + "---\n",
		"Latin-1 comments": "# gr\xf6\xdfe\n" + plain,
		"spellings":        strings.NewReplacer("rate: 10000", "rate: 10k/s", "devices: 10000", "devices: '10_000'", "at-least-once", "At_Least_Once").Replace(plain),
		"anchors":          "x-a: &a {rate: &n 1e4, devices: 1}\n" + strings.Replace(plain, "rate: 10000\n  devices: 10000", "devices: *n\n  <<: *a", 1),
	} {
		writeFiles(t, "s.yaml", text)
		equal(t, name, mustLoad(t, "s.yaml", Options{}).Scenario, want)
	}
}

func TestOneWordOfACommandLineIsOverridden(t *testing.T) {
	writeFiles(t, "s.yaml", "extends: quickstart\ncomponents:\n  tool:\n    command: ./old 'a b' ${TOKEN} ${UNSET:-c} $${D}")
	loaded := mustLoad(t, "s.yaml", Options{Environ: []string{"TOKEN=hunter2"}, Set: []string{"components.tool.command.0=./new"}})
	equal(t, "command", loaded.Scenario.Components["tool"].Command, []string{"./new", "a b", "hunter2", "c", "${D}"})
	contains(t, string(loaded.ResolvedYAML()), "${TOKEN}")
}
