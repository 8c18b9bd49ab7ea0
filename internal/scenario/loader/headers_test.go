package loader

import "testing"

func TestOnlyHeadersThatMayHoldACredentialAreMasked(t *testing.T) {
	loaded, err := Load("quickstart", Options{Set: []string{
		`faults=[{at: 1s, http: broker, url: "http://{{host}}:6060/", headers: {Host: broker, Content-Type: application/json, X-Force: "true", X-Signature: hunter2}}]`,
	}})
	if err != nil {
		t.Fatal(err)
	}
	if got := loaded.Mask("broker application/json true hunter2"); got != "broker application/json true ***" {
		t.Error(got)
	}
}
