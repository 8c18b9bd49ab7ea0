package loader

import (
	"strings"

	"github.com/perfrun/perfrun/internal/scenario"
)

func (l *loader) checkConnection(s *scenario.Scenario) {
	w := &s.Workload
	_, malformed := w.URLs()
	named := l.driverOfURL(w.URL)
	switch {
	case w.URL == "" && l.swap.chosen == "" && s.Servers() == 0:
		l.Refuse("workload.url", "there is no broker; add extends: [nats] (or pulsar, kafka, mosquitto), or set the address of one that is running")
	case w.URL == "":
		l.Refuse("workload.url", "is missing; give the broker's address, such as --set workload.url=nats://HOST:4222")
	case malformed != nil:
		l.Refuse("workload.url", "%v", malformed)
	case w.Driver == "":
		l.Refuse("workload.driver", "is missing, and workload.url does not tell; the choices are %s", strings.Join(l.drivers.Names(), ", "))
	case named != "" && named != w.Driver:
		l.Conflict(scenario.InWorkload("url", "driver"), "the url is for %s but the driver is %s; to change broker, set neither and use --extends", named, w.Driver)
	default:
		l.checkAddress(s)
	}
	l.checkSwap(s)
	l.checkPlaceholders("workload.url", w.URL, nil)
	w.TLS.Config(l.Conflict)
	l.checkAuth(w)
	if p := s.Pyroscope; p != nil {
		if p.URL == "" {
			l.Refuse("pyroscope.url", "is missing; give the server's address, such as http://localhost:4040")
		}
		scenario.CheckHTTP(l, "pyroscope.url", p.URL)
	}
}

// checkAddress takes a URL that can be parsed and a driver that is known.
func (l *loader) checkAddress(s *scenario.Scenario) {
	hosts := s.Workload.Hosts()
	switch _, err := l.schemes.Parse(&s.Workload); {
	case err != nil:
		l.Refuse("workload.url", "%v", err)
	case !s.OwnsBroker() && (hosts[0] == broker || l.swap.gone[hosts[0]]) && l.swap.chosen != "" && l.origin("workload.url").Layer < environmentLayer:
		l.Warn("workload.url", "the host %s is no component of this run", hosts[0])
	case !s.OwnsBroker() && s.Components[broker] != nil && l.swap.chosen != "":
		l.Warn("workload.url", "the component broker is started, but this address is not its name; --extends external leaves it out")
	}
}

func (l *loader) checkAuth(w *scenario.Workload) {
	switch a := w.Auth; {
	case a == nil:
	case a.Token != "" && a.Password != "":
		l.Conflict(scenario.InWorkload("auth.token", "auth.password"), "give a token or a password, not both")
	case a.Password != "" && a.User == "":
		l.Conflict(scenario.InWorkload("auth.password", "auth.user"), "a password needs auth.user")
	}
}
