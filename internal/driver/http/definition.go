// Package http sends each message as an HTTP/1.1 request. It receives nothing.
//
// It keeps its own connections, because the library's pool sends some requests again without saying so.
package http

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/scenario"
)

// Definition is the http driver's row in the table of drivers.
var Definition = driver.Definition{
	Name:        scenario.HTTPDriver,
	Schemes:     schemes,
	NewSettings: func() driver.Settings { return new(Settings) },
	Open:        Open,
}

var schemes = driver.Schemes{Plain: []string{"http"}, Secure: []string{"https"}, PlainPort: "80", SecurePort: "443"}

// Settings are those of the http driver.
type Settings struct {
	Method  string            `json:"method" enum:"POST,PUT,PATCH,DELETE,GET,HEAD" default:"POST" doc:"The method of each request; GET and HEAD have no body"`
	Headers map[string]string `json:"headers,omitempty" doc:"Headers of each request"`
	Body    string            `json:"body,omitempty" doc:"Without workload.receive: a text to send in place of each message"`
}

const maxHeaders = 100

var headerName = regexp.MustCompile(`^[\w.-]+$`)

func (h *Settings) bodiless() bool { return h.Method == http.MethodGet || h.Method == http.MethodHead }

// Validate refuses requests that could not be sent, or that would not carry a message which is then looked for.
func (h *Settings) Validate(c scenario.Checker, s *scenario.Scenario) {
	w := &s.Workload
	switch {
	case h.bodiless() && w.Receive != nil:
		c.Refuse("workload.http.method", "%s has no body to carry the message that workload.receive looks for; use POST or PUT", h.Method)
	case h.Body != "" && w.Receive != nil:
		c.Refuse("workload.http.body", "would replace the message that workload.receive looks for; remove one of them")
	case h.Body != "" && h.bodiless():
		c.Conflict(scenario.InWorkload("http.body", "http.method"), "%s has no body; use POST or PUT", h.Method)
	}
	if w.Oversize == "split" {
		c.Refuse("workload.oversize", "a request carries a whole message; remove this")
	}
	if w.Auth != nil && w.Auth.Mechanism != "" {
		c.Refuse("workload.auth.mechanism", "HTTP has no SASL; remove this")
	}
	if len(h.Headers) > maxHeaders {
		c.Refuse("workload.http.headers", "%d headers are above the limit of %d", len(h.Headers), maxHeaders)
	}
	for _, name := range slices.Sorted(maps.Keys(h.Headers)) {
		switch path, known := "workload.http.headers."+name, http.CanonicalHeaderKey(name); {
		case !headerName.MatchString(name) || strings.ContainsFunc(h.Headers[name], unicode.IsControl):
			c.Refuse(path, "a header's name is letters, digits and -, and its value is one line")
		case slices.Contains([]string{"Content-Length", "Transfer-Encoding", "Trailer", "Upgrade", "Expect", keyHeader}, known):
			c.Refuse(path, "perfrun decides this header; remove it")
		case known == "Authorization" && w.Auth != nil:
			c.Conflict([]string{path, "workload.auth"}, "auth sets the Authorization header too; keep one")
		}
	}
}

// Estimate is the default, since the protocol does not say what a service stores.
func (*Settings) Estimate(*scenario.Scenario) scenario.Storage { return scenario.Storage{} }

// Acknowledgement is a status of success.
func (*Settings) Acknowledgement() driver.Acknowledgement {
	return driver.Acknowledgement{When: "the service has answered its request in full, with a status from 200 to 299"}
}
