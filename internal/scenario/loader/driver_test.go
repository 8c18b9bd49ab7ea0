package loader

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/scenario"
)

// pigeonSettings and pigeon are a driver that nothing else in perfrun has heard of.
type pigeonSettings struct {
	Loft    string         `json:"loft" enum:"disk,memory" default:"disk" doc:"Where messages wait"`
	Flock   scenario.Count `json:"flock" default:"12" max:"100" doc:"Birds in the air at once"`
	HomeURL string         `json:"homeUrl,omitempty" doc:"Where they return"`
}

func (p *pigeonSettings) Validate(c scenario.Checker, s *scenario.Scenario) {
	if p.Flock < s.Workload.Gateways {
		c.Refuse("workload.pigeon.flock", "every gateway needs a bird")
	}
}

func (p *pigeonSettings) Estimate(*scenario.Scenario) scenario.Storage {
	return scenario.Storage{InMemory: p.Loft == "memory"}
}

func (p *pigeonSettings) Acknowledgement() driver.Acknowledgement {
	return driver.Acknowledgement{When: "it is in the loft's " + p.Loft}
}

var pigeon = driver.Table{{
	Name:        "pigeon",
	Schemes:     driver.Schemes{Plain: []string{"coo"}},
	NewSettings: func() driver.Settings { return new(pigeonSettings) },
}}

const pigeonScenario = `components: {broker: {image: loft}}
workload:
  url: coo://broker:1
  backlog: 1GiB
  pigeon:
    flock: 3
`

func TestADefinitionIsAllThatADriverNeeds(t *testing.T) {
	writeFiles(t, "s.yaml", pigeonScenario)
	with := func(set ...string) Options { return Options{Drivers: pigeon, Set: set} }

	loaded := mustLoad(t, "s.yaml", with())
	var settings pigeonSettings
	err := loaded.Scenario.Workload.Settings.Decode(&settings)
	equal(t, "the driver and its settings", []any{err, loaded.Scenario.Workload.Driver, settings}, []any{nil, "pigeon", pigeonSettings{Loft: "disk", Flock: 3}})
	contains(t, string(loaded.ResolvedYAML()), "  pigeon:\n    loft: disk\n    flock: 3\n")
	contains(t, loaded.Acknowledgement().String(), "once it is in the loft's disk")

	inMemory := mustLoad(t, "s.yaml", with("workload.pigeon.loft=Memory"))
	equal(t, "the backlog on disk", []int64{loaded.Estimate().DiskBytes, inMemory.Estimate().DiskBytes}, []int64{1 << 30, 0})

	_, err = Load("s.yaml", with("workload.gateways=4"))
	mistakes, ok := errors.AsType[*Mistakes](err)
	if !ok {
		t.Fatalf("got %v, want a list of mistakes", err)
	}
	first := mistakes.List[0]
	equal(t, "the refusal", []any{first.At.File, first.At.Line, first.Path, first.Text}, []any{"s.yaml", 6, "workload.pigeon.flock", "every gateway needs a bird"})
	contains(t, mustFail(t, "s.yaml", with("workload.pigeon.flock=101")), "the most is 100")
	contains(t, mustFail(t, "s.yaml", with("workload.pigeon.flok=1")), `did you mean "flock"?`)
	contains(t, mustFail(t, "s.yaml", with("workload.url=pigeons://broker")), "the choices are coo")

	schema, err := newLayout(pigeon, nil).schema()
	if err != nil || strings.Contains(string(schema), `"acks"`) {
		t.Errorf("%v, or the schema has the settings of a driver that is not in the table", err)
	}
	contains(t, string(schema), `"pigeon": {`, "Birds in the air at once")
}

func TestSettingsTravelWithoutTheirDriver(t *testing.T) {
	writeFiles(t, "s.yaml", pigeonScenario+"    homeUrl: http://me:hunter2@home\n")
	workload := mustLoad(t, "s.yaml", Options{Drivers: pigeon}).Scenario.Workload
	data, _ := json.Marshal(workload.Public())
	contains(t, string(data), `,"pigeon":{"flock":3,"homeUrl":"http://home","loft":"disk"}}`)

	var back scenario.Workload
	err := json.Unmarshal(data, &back)
	equal(t, "the workload after JSON", []any{err, back}, []any{nil, workload.Public()})

	upper := workload.MapAddresses(strings.ToUpper)
	equal(t, "addresses", []any{upper.URL, upper.Settings["homeUrl"], upper.Settings["loft"], workload.Settings["homeUrl"]},
		[]any{"COO://BROKER:1", "HTTP://ME:HUNTER2@HOME", "disk", "http://me:hunter2@home"})
}
