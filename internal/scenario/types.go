// Package scenario holds the types that describe a run. Package loader reads them from YAML.
//
// The json tag of a field is also its YAML key, and the doc tag its description
// in the JSON Schema.
package scenario

// The built-in components, which every loaded scenario has.
const (
	Gateways     = "gateways"
	Applications = "applications"
)

// Scenario is a resolved, valid description of a run, with defaults filled in.
type Scenario struct {
	Description string                `json:"description,omitempty" doc:"One line on what the scenario shows"`
	Components  map[string]*Component `json:"components,omitempty" doc:"What to start, by name; gateways and applications are built in"`
	Workload    Workload              `json:"workload" doc:"The load to drive and the delivery to expect"`
	Faults      []Fault               `json:"faults,omitempty" doc:"Disturbances, timed from the first measured send"`
	Thresholds  []Threshold           `json:"thresholds,omitempty" doc:"Limits such as latency.p99 < 50ms; one that is broken or has no data fails the run"`
	Pyroscope   *Pyroscope            `json:"pyroscope,omitempty" doc:"A Pyroscope server to send profiles to"`
}

// Fault is one disturbance. Exactly one of its actions is set.
type Fault struct {
	At    Duration `json:"at" doc:"When, from the first measured send"`
	Every Duration `json:"every,omitempty" doc:"Repeat at this interval while sending lasts"`
	Times Count    `json:"times,omitempty" min:"1" doc:"With every: stop after this many"`

	Kill             string  `json:"kill,omitempty" doc:"SIGKILL this component, or one replica as NAME-2"`
	Stop             string  `json:"stop,omitempty" doc:"SIGTERM this component or replica"`
	Pause            string  `json:"pause,omitempty" doc:"Freeze this component or replica"`
	Disconnect       string  `json:"disconnect,omitempty" doc:"Cut this component or replica off the network"`
	RestartConsumers float64 `json:"restartConsumers,omitempty" max:"1" doc:"Reconnect this fraction of every application's consumers, above 0 and up to 1"`
	Join             Count   `json:"join,omitempty" min:"1" doc:"This many applications start consuming only now"`

	RestartAfter *Duration `json:"restartAfter,omitempty" doc:"With kill, stop or restartConsumers: start again after this long; a component without it stays down"`
	For          Duration  `json:"for,omitempty" doc:"With pause or disconnect: how long"`
}

// Outage is how long the fault lasts.
func (f Fault) Outage() Duration {
	if f.RestartAfter != nil {
		return *f.RestartAfter
	}
	return f.For
}

// Threshold is a limit on a metric, in the metric's base unit.
type Threshold struct {
	Text   string  `json:"text"`
	Metric string  `json:"metric"`
	Op     string  `json:"op"` // < <= > >= ==
	Limit  float64 `json:"limit"`
}

// Holds reports whether value is within the limit.
func (t Threshold) Holds(value float64) bool {
	switch t.Op {
	case "<":
		return value < t.Limit
	case "<=":
		return value <= t.Limit
	case ">":
		return value > t.Limit
	case ">=":
		return value >= t.Limit
	}
	return value == t.Limit
}

// Pyroscope names a server that receives profiles.
type Pyroscope struct {
	URL      string `json:"url" doc:"The server's address"`
	User     string `json:"user,omitempty" doc:"User for basic authentication"`
	Password Secret `json:"password,omitempty" doc:"Password for basic authentication"`
	Tenant   string `json:"tenant,omitempty" doc:"Tenant id of a multi-tenant server"`
}
