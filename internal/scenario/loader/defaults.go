package loader

import (
	"reflect"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/scenario/tree"
)

const defaultDuration = scenario.Duration(30 * time.Second)

// chooseDriver settles the driver, and then reads its settings and no other's.
func (l *loader) chooseDriver(n *tree.Node, w *scenario.Workload) {
	if w.Driver == "" && !l.Unknown("workload.driver") {
		if w.Driver = l.driverOfURL(w.URL); w.Driver != "" {
			l.origins["workload.driver"] = l.origin("workload.url")
		} else {
			w.Driver, _ = parseChoice(l.swap.previous, l.drivers.Names())
		}
	}
	l.chooseEndpointDrivers(n, w)
	for _, f := range l.fieldsOf(workloadType) {
		if f.driver && f.key == w.Driver {
			definition, _ := l.drivers.Find(w.Driver)
			l.settings = definition.NewSettings()
			l.decodeField(n, reflect.ValueOf(l.settings).Elem(), "workload", f)
		} else if unused := n.Get(f.key); f.driver && unused != nil && unused.At.Layer >= environmentLayer && w.Driver != "" && !usedByEndpoint(w, f.key) {
			l.warnAt(unused.At, "", "workload.%s has no effect, since the driver is %s", f.key, w.Driver)
		}
	}
}

// driverOfURL is the driver that a URL's scheme names. The rest of the URL may have mistakes.
func (l *loader) driverOfURL(url string) string {
	if scheme, _, found := strings.Cut(strings.ToLower(strings.TrimSpace(url)), "://"); found {
		return l.drivers.ForScheme(scheme)
	}
	return ""
}

// fillDefaults fills in what depends on other settings, and so has no default tag that says it all.
func (l *loader) fillDefaults(s *scenario.Scenario) {
	if s.Components == nil {
		s.Components = map[string]*scenario.Component{}
	}
	for _, name := range []string{scenario.Gateways, scenario.Applications} {
		if s.Components[name] == nil {
			s.Components[name] = &scenario.Component{}
			l.decode(tree.NewMap(defaultOrigin), reflect.ValueOf(s.Components[name]).Elem(), "components."+name, field{})
		}
	}
	w := &s.Workload
	if w.Duration == 0 && w.Messages == 0 {
		w.Duration = defaultDuration
	}
	l.fillEndpointDefaults(w)
	if !l.Given("workload.devices") {
		w.Devices = max(w.Devices, w.Gateways, w.Topics)
	}
	if !l.Given("workload.inFlight") {
		if w.Side(scenario.SendSide).Driver == scenario.HTTPDriver && len(w.Rate.PerSecond) == 0 && (w.Rate.Mode == scenario.RateMax || w.Rate.Mode == scenario.RateFind) {
			w.InFlight = flatOutRequests
		}
		w.InFlight = max(w.InFlight, min(100*w.Gateways, 1e7))
	}
	if w.PayloadFile != nil && !l.Given("workload.payload") {
		w.Payload = scenario.Payload{{Size: max(scenario.Size(len(w.PayloadFile.Content)), scenario.MinPayload), Weight: 1}}
	}
}
