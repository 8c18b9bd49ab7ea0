package loader

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/configs"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/scenarios"
)

func loadEndpoints(t *testing.T, text string, environ ...string) (*Loaded, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "s.yaml")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Load(path, Options{Environ: environ})
}

func TestAnEndpointTakesWhatItLeavesOut(t *testing.T) {
	loaded, err := loadEndpoints(t, `workload:
  url: pulsar://a
  auth: {user: me, password: "${A_PASSWORD}"}
  pulsar: {adminUrl: "http://a:1", batchDelay: 5ms}
  send: {topic: orders}
  receive: {url: "pulsar://b:1,c:2", pulsar: {client: bulk}}
`, "A_PASSWORD=s3cret")
	if err != nil {
		t.Fatal(err)
	}
	w := loaded.Scenario.Workload
	send, receive := w.Side(scenario.SendSide), w.Side(scenario.ReceiveSide)
	got := fmt.Sprintln(send.URL, send.Auth.User, send.Settings["client"], send.Settings["adminUrl"], "to",
		receive.NamedTopic(), receive.Auth, receive.Settings["client"], receive.Settings["adminUrl"], receive.Settings["batchDelay"], w.EndpointValue("receive.address"))
	if want := "pulsar://a me library http://a:1 to orders <nil> bulk <nil> 0.005 b:1,c:2\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	again, err := loadEndpoints(t, string(loaded.ResolvedYAML()), "A_PASSWORD=s3cret")
	if err != nil || !reflect.DeepEqual(again.Scenario.Workload, w) {
		t.Errorf("%v from:\n%s", err, loaded.ResolvedYAML())
	}
	var travelled scenario.Workload
	data, _ := json.Marshal(w)
	if err := json.Unmarshal(data, &travelled); err != nil || !reflect.DeepEqual(travelled, w) {
		t.Errorf("%v from %s", err, data)
	}
}

func TestEndpointsThatCannotWorkAreRefused(t *testing.T) {
	const request = "send: {url: 'http://shop/orders'}"
	const loop = "send: {topic: a}}\ncomponents: {stage: {command: [a, '{{send.topic}}', '{{receive.topic}}']}}\nx-: {"
	for workload, want := range map[string]string{
		"send: {}":                                                  "workload.send.topic: is missing",
		"send: {topic: a}, topics: 2":                               "one topic each",
		"send: {topic: a}, audit: true":                             "an audit needs topics of perfrun's own",
		"send: {topic: 'a.>'}":                                      "not one NATS subject",
		"send: {topic: a/b}, receive: {url: 'kafka://k'}":           "not a Kafka topic",
		"receive: {topic: '#', url: 'mqtt://m'}, send: {topic: a}":  "not one MQTT topic",
		"receive: {topic: a/b, url: 'pulsar://p'}":                  "not a Pulsar topic",
		"receive: {topic: a, driver: kafka}":                        "give workload.receive.url too",
		"receive: {topic: a, url: 'http://shop'}":                   "only sends",
		"receive: {topic: a, url: 'kafka://u:p@k'}":                 "workload.receive.url: holds a login",
		"receive: {topic: a, auth: {password: abcd}}":               "workload.receive.auth.password: a password needs",
		"receive: {topic: a, tls: {ca: {content: x}}}":              "workload.receive.tls.ca: holds no PEM",
		"send: {topic: a, url: 'kafka://k', kafka: {batchSize: 1}}": "workload.send.kafka.batchSize: must be",
		loop:                                   "which are one topic",
		"url: 'http://shop'":                   "give the address as workload.send.url",
		"send: {url: 'http://shop', topic: a}": "a request has no topic",
		"send: {url: 'http://shop:/orders'}":   "a colon but no port",
		request + ", receive: {}":              "workload.receive.topic: is missing",
		request + ", receive: {topic: a}, http: {method: GET}":              "has no body to carry",
		request + ", receive: {topic: a}, http: {body: x}":                  "would replace the message",
		request + ", http: {headers: {'A B': c}}":                           "a header's name",
		request + ", backlog: 1MiB":                                         "needs workload.receive",
		request + ", processing: 1ms":                                       "needs workload.receive",
		request + "}\nfaults: [{at: 1s, join: 1}]\nx-: {":                   "join needs workload.receive",
		request + "}\nthresholds: [delivery.lost == 0]\nx-: {":              "needs workload.receive",
		"}\ncomponents: {stage: {command: [a, '{{send.topic}}']}}\nx-: {":   "set workload.send.topic",
		"}\ncomponents: {stage: {command: [a, '{{send.subject}}']}}\nx-: {": "the workload has {{send.topic}}",
		"}\ncomponents: {stage: {command: [a], makesTopics: true}}\nx-: {":  "is for a service",
	} {
		_, err := loadEndpoints(t, "extends: [nats]\nworkload: {"+workload+"}")
		if mistakes, _ := err.(*Mistakes); mistakes == nil || len(mistakes.List) != 1 || !strings.Contains(strings.Join(strings.Fields(err.Error()), " "), want) {
			t.Errorf("%s: want one mistake with %q, got %v", workload, want, err)
		}
	}
}

func TestTheKeysOfARequestAreSecret(t *testing.T) {
	const request = `{url: "http://shop/x?key=SHH-0123456789&sig=SHH%2B123456789&routing_key=orders", auth: {user: me, password: SHH-word},
  http: {headers: {X-Functions-Key: SHH-abcdefghij, X-Signature: SHH-klmnopqrst, Shard-Key: north}}}`
	for _, workload := range []string{request, "{send: " + request + "}"} {
		loaded, err := loadEndpoints(t, "workload: "+workload)
		if err != nil {
			t.Fatal(err)
		}
		stored, _ := json.Marshal(loaded.Scenario.Workload.Public().MaskRequests(loaded.Mask))
		for _, text := range []string{string(stored), string(loaded.ResolvedYAML()), loaded.Mask(request + " Basic bWU6U0hILXdvcmQ=")} {
			if strings.Contains(text, "SHH") || strings.Contains(text, "bWU6") || !strings.Contains(text, "=orders") || !strings.Contains(text, "north") {
				t.Error(text)
			}
		}
	}
}

func TestTopicsAreMadeBetweenBrokersAndServices(t *testing.T) {
	loaded, err := loadEndpoints(t, `extends: [nats]
components:
  create: {job: true, command: [a], dependsOn: [broker]}
  stage: {command: [a], dependsOn: [create]}
  configure: {job: true, command: [a], dependsOn: [stage]}
  told: {command: [a], env: {TOPIC: "{{receive.topic}}"}}
  maker: {command: [a], dependsOn: [broker], makesTopics: true}
  store: {command: [a]}
workload: {send: {topic: in}, receive: {topic: out}}
`)
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(loaded.Scenario.TopicOrder()); got != "[broker create maker] [stage told]" {
		t.Errorf("before and after: %s", got)
	}
}

func TestNoShippedComponentCanBeCalledIdle(t *testing.T) {
	var checked int
	check := func(name string, extends ...string) {
		if loaded, err := Load(name, Options{Extends: extends}); err == nil {
			if checked++; len(loaded.Scenario.Services()) > 0 {
				t.Errorf("%s with %v has the services %v", name, extends, loaded.Scenario.Services())
			}
		}
	}
	names, _ := fs.Glob(configs.Files, "*.yaml")
	for _, name := range names {
		check("quickstart", strings.TrimSuffix(name, ".yaml"))
	}
	names, _ = fs.Glob(scenarios.Files, "*.yaml")
	for _, name := range names {
		check(strings.TrimSuffix(name, ".yaml"))
	}
	if checked < 20 {
		t.Errorf("only %d files were loaded", checked)
	}
}
