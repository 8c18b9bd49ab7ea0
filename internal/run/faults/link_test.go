package faults_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/run/faults"
	"github.com/perfrun/perfrun/internal/scenario/loader"
)

func TestSettingsOfALink(t *testing.T) {
	const ends = "between: [gateways, broker], "
	for fault, refusal := range map[string]string{
		ends + "delay: 20ms, jitter: 2ms, loss: 0.1%, bandwidth: 20Mbit":       "",
		"at: 1s, from: broker-1, to: broker-2, partition: true, for: 3s":       "",
		"at: 1s, between: [broker-1, broker], reset: true":                     "",
		"at: 1s, between: [broker, broker], pick: 1, halfOpen: true":           "",
		ends + "delay: 1ms}, {at: 1s, " + ends + "partition: true, for: 1s":    "",
		ends + "delay: 1ms}, {" + ends + "loss: 1%":                            "",
		ends + "delay: 1ms}, {between: [broker, gateways], delay: 2ms":         "faults[1]: sets what faults[0] has set",
		"between: [gateways], delay: 1ms":                                      "takes two components",
		"between: [gateways, broker, applications], delay: 1ms":                "takes two components",
		"between: [gateways, brokr], delay: 1ms":                               `there is no component "brokr"`,
		"between: [helper, broker], delay: 1ms":                                `there is no component "helper"`,
		"between: [broker-1, broker-1], delay: 1ms":                            "both ends are broker-1",
		"from: broker, delay: 1ms":                                             "faults[0].to: is missing",
		ends + "to: broker, delay: 1ms":                                        "not to",
		ends + "partition: false":                                              "does nothing to the link",
		ends + "partition: true, delay: 1ms":                                   "partition goes with no other effect",
		ends + "at: 1s, reset: true, halfOpen: true":                           "reset goes with no other effect",
		ends + "delay: 1ms, jitter: 2ms":                                       "needs a delay of at least as much",
		ends + "delay: 1m":                                                     "the most is 10s",
		ends + "loss: 1":                                                       "write 1% for one in a hundred",
		ends + "bandwidth: 20MB":                                               "bits a second",
		ends + "bandwidth: 20":                                                 "bits a second",
		ends + "reset: true":                                                   "faults[0].at: is missing",
		ends + "delay: 1ms, for: 1s":                                           "faults[0].for: needs at",
		ends + "at: 1s, delay: 1ms":                                            "faults[0].for: is missing",
		"at: 1s, between: [broker, broker], halfOpen: true":                    "both ends of each connection would forget it",
		"at: 1s, between: [broker, broker-1], pick: 1, delay: 1ms, for: 100ms": "may pick broker-1",
	} {
		err := load("[{" + fault + "}]")
		if (err == nil) != (refusal == "") || err != nil && (!strings.Contains(err.Error(), refusal) || strings.Count(err.Error(), "faults[0]:")+strings.Count(err.Error(), "faults[0].") > 1) {
			t.Errorf("%s: got %v, want only %q", fault, err, refusal)
		}
	}
}

func TestPlanOfTheNetwork(t *testing.T) {
	loaded, err := loader.Load("quickstart", loader.Options{Set: []string{"components.broker.replicas=3", `faults=[
		{from: broker-1, to: gateways, delay: 20ms, loss: 0.1%, bandwidth: 1.5 Mbit/s},
		{at: 0s, between: [broker-1, broker-2], reset: true, for: 1s},
		{at: 1s, disconnect: applications, for: 1s}]`}})
	if err != nil {
		t.Fatal(err)
	}
	s := loaded.Scenario
	rules, helped := faults.NetworkPlan(s, engine.Info{CanDisconnect: true})
	if len(rules) != 2 || !slices.Equal(helped, []string{"broker-1", "broker-2", "gateways"}) {
		t.Fatalf("%+v on %v", rules, helped)
	}
	if r := rules[0]; r.Action != "delay 20ms, loss 0.1%, bandwidth 1500kbit" || r.Target != "from broker-1 to gateways" || !r.Throughout || r.BothWays || r.BitsPerSecond != 1_500_000 {
		t.Errorf("%+v", r)
	}
	if r := rules[1]; r.Throughout || !r.BothWays || !r.Refuse {
		t.Errorf("%+v", r)
	}
	if _, helped := faults.NetworkPlan(s, engine.Info{}); !slices.Contains(helped, "applications") {
		t.Errorf("on an engine that cannot disconnect, only %v have a helper", helped)
	}
	if err := faults.All.CheckEngine(s.Faults, engine.Info{Name: "plain", CanDisconnect: true}); err == nil || !strings.Contains(err.Error(), "--engine docker") {
		t.Error(err)
	}

	resolved := filepath.Join(t.TempDir(), "resolved.yaml")
	if err := os.WriteFile(resolved, loaded.ResolvedYAML(), 0o644); err != nil {
		t.Fatal(err)
	}
	if again, err := loader.Load(resolved, loader.Options{}); err != nil || !reflect.DeepEqual(again.Scenario.Faults, s.Faults) {
		t.Errorf("the resolved scenario does not give the same faults: %v\n%s", err, loaded.ResolvedYAML())
	}
}
