package faults_test

import (
	"strings"
	"testing"
)

func TestCommandsAndRequestsAreCheckedOnLoading(t *testing.T) {
	for list, refusal := range map[string]string{
		"[{at: 1s, exec: broker}]":                                                             "exec needs a command",
		"[{at: 1s, exec: broker, command: [echo, '{{hots}}']}]":                                "faults[0].command[1]: unknown placeholder {{hots}}",
		"[{at: 1s, exec: gateways, command: [true]}]":                                          "never the agents",
		"[{at: 1s, exec: broker, command: [a]}, {at: 1s, exec: broker, command: [b]}]":         "",
		"[{at: 1s, pause: broker, for: 2s}, {at: 2s, exec: broker-1, command: [a]}]":           "still under pause",
		"[{at: 1s, kill: broker-1}, {at: 2s, exec: broker, command: [a]}]":                     "broker-1 is down",
		"[{at: 1s, http: broker, url: 'http://{{host}}:8080/x'}]":                              "port 8080 is not declared",
		"[{at: 1s, http: broker, url: 'http://{{host}}/x'}]":                                   "has no port",
		"[{at: 1s, http: broker, url: 'http://{{host}}:{{port.6060}}/x'}]":                     "",
		"[{at: 1s, http: broker}]":                                                             "http needs a url",
		"[{at: 1s, http: broker, url: 'broker:8080/x'}]":                                       "starts with http://",
		"[{at: 1s, http: broker, url: 'http://example.invalid/x'}]":                            "is not an address of broker",
		"[{at: 1s, http: broker, url: 'http://{{host}}@example.invalid/x'}]":                   "is not an address of broker",
		"[{at: 1s, http: broker, url: 'http://broker-1:6060/x'}]":                              "is not an address of broker",
		"[{at: 1s, http: broker-1, url: 'http://broker-1:6060/x', method: put}]":               "",
		"[{at: 1s, http: broker, url: 'http://{{host}}:{{port.80}}/x'}]":                       "add 80 to the component's ports",
		"[{at: 1s, http: broker, url: 'http://{{host}}:6060/x', headers: {'a b': something}}]": "a header's name",
	} {
		if err := load(list); (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("%s: got %v, want %q", list, err, refusal)
		}
	}
}
