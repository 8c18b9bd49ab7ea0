package verdict

import (
	"testing"

	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/scenario"
)

func TestIdle(t *testing.T) {
	s := &scenario.Scenario{
		Components: map[string]*scenario.Component{"broker": {DependsOn: []string{"store"}}, "store": {}, "init": {Job: true}, "stage": {}},
		Workload:   scenario.Workload{URL: "nats://broker", Payload: scenario.Payload{{Size: 128, Weight: 1}}},
	}
	for name, c := range map[string]struct {
		messages, received, sent, requests int64
		starts, warnings                   int
	}{
		"nothing came":          {1000, 0, 0, 0, 1, 1},
		"heartbeats":            {1000, 3000, 3000, 0, 1, 1},
		"scraped and profiled":  {1000, 60_000, 1_000_000, 20, 1, 1},
		"relays":                {1000, 150_000, 150_000, 20, 1, 0},
		"relays compressed":     {1000, 20_000, 20_000, 0, 1, 0},
		"only sends":            {1000, 0, 150_000, 0, 1, 0},
		"too little to tell by": {20, 3000, 3000, 20, 1, 0},
		"restarted":             {1000, 0, 0, 0, 2, 0},
	} {
		before, after := map[string]measure.NetworkUse{}, map[string]measure.NetworkUse{}
		for component := range s.Components {
			before[component] = measure.NetworkUse{Starts: 1, Flows: map[string]measure.Flow{"eth0": {Received: 1e9}}}
			after[component] = before[component]
		}
		after["stage"] = measure.NetworkUse{Starts: c.starts, OwnRequests: c.requests, Flows: map[string]measure.Flow{"eth0": {Received: 1e9 + c.received, Sent: c.sent}}}
		if got := Idle(s, before, after, c.messages); len(got) != c.warnings || c.warnings > 0 && got[0].Component != "stage" {
			t.Errorf("%s: %+v", name, got)
		}
		if got := Idle(s, nil, nil, c.messages); got != nil {
			t.Errorf("%s, without readings: %+v", name, got)
		}
	}
}
