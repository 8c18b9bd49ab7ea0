package ab

import (
	"slices"
	"strings"
	"testing"
)

func isRevision(name string) bool {
	return slices.Contains([]string{"main", "origin/main", "v1.2", "workload.rate=1"}, name)
}

func TestTerms(t *testing.T) {
	for text, want := range map[string]term{
		"as-is":                         {kind: kindAsIs},
		"origin/main":                   {kindGit, "", "origin/main"},
		"git:as-is":                     {kindGit, "", "as-is"},
		"apachepulsar/pulsar:4.2.4":     {kindImage, "", "apachepulsar/pulsar:4.2.4"},
		"localhost:5000/broker:new":     {kindImage, "", "localhost:5000/broker:new"},
		"image:git:2.40":                {kindImage, "", "git:2.40"},
		"image:bookie=main":             {kindImage, "bookie", "main"},
		"components.b.env.A=-Dx=1,y=2":  {kindSet, "components.b.env.A", "-Dx=1,y=2"},
		"set:workload.a=1,workload.b=2": {kindSet, "workload.a", "1,workload.b=2"},
		"extends:high-memory":           {kindExtends, "", "high-memory"},
	} {
		if got, err := parseTerm(text, isRevision); err != nil || got != want {
			t.Errorf("%s: got %+v, %v; want %+v", text, got, err, want)
		}
	}
}

func TestDoubtfulTermsAreRefusedWithTheirSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "git:REVISION",
		"git:":                      "git:REVISION",
		"apachepulsar/pulsar":       "image:apachepulsar/pulsar",
		"main:latest":               "image:main:latest",
		"workload.rate=1":           "git:workload.rate=1 or set:workload.rate=1",
		"workload.a=1,workload.b=2": "repeat the flag",
		"broker=nats:2":             "image:broker=IMAGE",
		"set:rate":                  "set:PATH=VALUE",
		"image:a b":                 "image:IMAGE",
	} {
		if got, err := parseTerm(text, isRevision); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %+v, %v; want an error with %q", text, got, err, want)
		}
	}
}
