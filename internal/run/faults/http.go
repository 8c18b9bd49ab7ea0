package faults

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/perfrun/perfrun/internal/agent"
	"github.com/perfrun/perfrun/internal/scenario"
)

type call struct {
	Target  string                     `json:"http" doc:"Send an HTTP request to this component or replica"`
	URL     string                     `json:"url,omitempty" doc:"its address, such as http://{{host}}:8080/admin, which must answer 2xx"`
	Method  string                     `json:"method,omitempty" enum:"GET,POST,PUT,PATCH,DELETE" default:"POST" doc:"the request's method"`
	Headers map[string]scenario.Secret `json:"headers,omitempty" doc:"the request's headers, such as Authorization"`
	Body    string                     `json:"body,omitempty" doc:"the request's body"`
	asking
}

func (h *call) Occupies() scenario.Occupation {
	return scenario.Occupation{Target: h.Target, Part: scenario.Service}
}

func (h *call) Templates() map[string]string { return map[string]string{"url": h.URL, "body": h.Body} }

func (h *call) Validate(c Check) {
	const example = "http://{{host}}:8080/admin"
	path := c.Path + ".url"
	if h.URL == "" {
		c.Refuse(path, "http needs a url, such as %s", example)
	} else if parsed := scenario.CheckHTTP(c, path, h.URL); parsed != nil && !h.reachesTarget(c.Scenario) {
		c.Refuse(path, "is not an address of %s, and perfrun disturbs only what it started; write {{host}}, as in %s", h.Target, example)
	} else if parsed != nil && !strings.Contains(h.URL, ":{{port.") { // the loader checks that placeholder
		h.checkPort(c, path, parsed.Port())
	}
	for _, name := range slices.Sorted(maps.Keys(h.Headers)) {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(string(h.Headers[name])) {
			c.Refuse(c.Path+".headers."+name, "a header's name is letters, digits and -, and its value is one line")
		}
	}
}

// checkPort wants a declared port. On the local engine, any other would leave the host's name to DNS, and so lead out of the run.
func (h *call) checkPort(c Check, path, port string) {
	name, known := c.Scenario.ComponentOf(h.Target)
	if !known || c.Unknown("components."+name+".ports") {
		return
	}
	component := c.Scenario.Components[name]
	isIt := func(declared int) bool { return declared != 0 && strconv.Itoa(declared) == port }
	if port == "" {
		c.Refuse(path, "has no port; write one of components.%s.ports, as in http://{{host}}:80/", name)
	} else if !isIt(component.Pprof) && !slices.ContainsFunc(component.Ports, isIt) {
		c.Refuse(path, "port %s is not declared; add it to components.%s.ports", port, name)
	}
}

// reachesTarget reports whether the url's host is each of the replicas in turn, or the only one.
func (h *call) reachesTarget(s *scenario.Scenario) bool {
	replicas := replicasOf(s, []string{h.Target})
	return !slices.ContainsFunc(replicas, func(name string) bool {
		parsed, err := url.Parse(scenario.Placeholder.ReplaceAllString(strings.ReplaceAll(h.URL, "{{host}}", name), "1"))
		return err != nil || parsed.Hostname() != name
	})
}

func (h *call) Apply(ctx context.Context, t Target) error {
	request := agent.Request{Method: h.Method, URL: h.URL, Body: h.Body, Headers: map[string]string{}}
	for name, value := range h.Headers {
		request.Headers[name] = string(value)
	}
	answer, err := h.ask(ctx, func(ctx context.Context) (string, error) { return t.Call(ctx, request) })
	if err == nil {
		t.Note(fmt.Sprintf("%s answered the %s request: %s", t.Name, h.Method, answer))
	}
	return err
}
