package loader

import (
	"crypto/tls"
	"crypto/x509"
	"net/url"
	"strings"

	"github.com/perfrun/perfrun/internal/scenario"
)

func (l *loader) checkConnection(s *scenario.Scenario) {
	w := &s.Workload
	hosts, valid := w.Hosts()
	named := driverOfURL(w.URL)
	switch {
	case w.URL == "" && l.swap.chosen == "" && s.Servers() == 0:
		l.Refuse("workload.url", "there is no broker; add extends: [nats] (or pulsar, kafka, mosquitto), or set the address of one that is running")
	case w.URL == "":
		l.Refuse("workload.url", "is missing; give the broker's address, such as --set workload.url=nats://HOST:4222")
	case !valid:
		// The text is left out: a password that breaks the address cannot be found in it.
		l.Refuse("workload.url", "is not SCHEME://HOST:PORT, or several with commas; in a password, write / , @ # ? %% as %%2F %%2C %%40 %%23 %%3F %%25")
	case w.Driver == "":
		l.Refuse("workload.driver", "is missing, and workload.url does not tell; the choices are %s", strings.Join(driverNames(), ", "))
	case named != "" && named != w.Driver:
		l.Conflict(inWorkload("url", "driver"), "the url is for %s but the driver is %s; to change broker, set neither and use --extends", named, w.Driver)
	case !s.OwnsBroker() && (hosts[0] == broker || l.swap.gone[hosts[0]]) && l.swap.chosen != "" && l.origin("workload.url").Layer < environmentLayer:
		l.Warn("workload.url", "the host %s is no component of this run", hosts[0])
	case !s.OwnsBroker() && s.Components[broker] != nil && l.swap.chosen != "":
		l.Warn("workload.url", "the component broker is started, but this address is not its name; --extends external leaves it out")
	}
	l.checkSwap(s)
	l.checkPlaceholders("workload.url", w.URL, nil)
	l.checkTLS(w.TLS)
	l.checkAuth(w)
	if p := s.Pyroscope; p != nil {
		if p.URL == "" {
			l.Refuse("pyroscope.url", "is missing; give the server's address, such as http://localhost:4040")
		}
		l.checkHTTP("pyroscope.url", p.URL)
	}
}

func (l *loader) checkHTTP(path, address string) {
	parsed, err := url.Parse(scenario.Placeholder.ReplaceAllString(address, "1"))
	if address != "" && (err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "") {
		l.Refuse(path, "is not an address that starts with http:// or https://")
	}
}

func (l *loader) checkTLS(t *scenario.TLS) {
	if t == nil {
		return
	}
	if t.CA != nil && !x509.NewCertPool().AppendCertsFromPEM([]byte(t.CA.Content)) {
		l.Refuse("workload.tls.ca", "holds no PEM certificate")
	}
	if (t.Cert == nil) != (t.Key == nil) {
		l.Conflict(inWorkload("tls.cert", "tls.key"), "mutual TLS needs both cert and key")
	} else if t.Cert != nil {
		if _, err := tls.X509KeyPair([]byte(t.Cert.Content), []byte(t.Key.Content)); err != nil {
			l.Conflict(inWorkload("tls.key", "tls.cert"), "cert and key are not a matching pair in unencrypted PEM (%v)", err)
		}
	}
}

func (l *loader) checkAuth(w *scenario.Workload) {
	switch a := w.Auth; {
	case a == nil:
	case a.Token != "" && a.Password != "":
		l.Conflict(inWorkload("auth.token", "auth.password"), "give a token or a password, not both")
	case a.Password != "" && a.User == "":
		l.Conflict(inWorkload("auth.password", "auth.user"), "a password needs auth.user")
	case a.Mechanism != "" && a.User == "" && w.Driver == "kafka":
		l.Conflict(inWorkload("auth.mechanism", "auth.user"), "%s needs auth.user and auth.password", a.Mechanism)
	}
}
