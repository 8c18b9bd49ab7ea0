package compare

import (
	"maps"
	"testing"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/scenario"
)

func TestWhichDifferencesOfAnEndpointAreRefused(t *testing.T) {
	with := func(e scenario.Endpoint) *result.Result {
		return &result.Result{Workload: scenario.Workload{Driver: "nats", Send: &e}}
	}
	base := with(scenario.Endpoint{Topic: "a", Driver: "kafka"})
	for name, c := range map[string]struct {
		other            scenario.Endpoint
		noticed, refused bool
	}{
		"topic":    {scenario.Endpoint{Topic: "b", Driver: "kafka"}, true, true},
		"driver":   {scenario.Endpoint{Topic: "a", Driver: "mqtt"}, true, true},
		"producer": {scenario.Endpoint{Topic: "a", Driver: "kafka", Settings: scenario.Settings{"producer": "bulk"}}, true, true},
		"linger":   {scenario.Endpoint{Topic: "a", Driver: "kafka", Settings: scenario.Settings{"linger": 1}}, true, false},
		"tls":      {scenario.Endpoint{Topic: "a", Driver: "kafka", TLS: &scenario.TLS{}}, true, false},
		"address":  {scenario.Endpoint{Topic: "a", Driver: "kafka", URL: "kafka://b", Auth: &scenario.Auth{User: "me"}}, false, false},
	} {
		other := with(c.other)
		if noticed, refused := !maps.Equal(settingsOf(base).values, settingsOf(other).values), !maps.Equal(Conditions(base), Conditions(other)); noticed != c.noticed || refused != c.refused {
			t.Errorf("%s: noticed %t, refused %t", name, noticed, refused)
		}
	}
}
