package batch

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestSplitValues(t *testing.T) {
	for list, want := range map[string][]string{
		"a, b":                       {"a", "b"},
		"[1, 2],[3]":                 {"[1, 2]", "[3]"},
		`{a: "x],\"", b: [1,2]},c`:   {`{a: "x],\"", b: [1,2]}`, "c"},
		`['it''s ]', don't],c`:       {`['it''s ]', don't]`, "c"},
		`event=cpu\,alloc=2m,wall=1`: {"event=cpu,alloc=2m", "wall=1"},
		`{{root}}/a,\d[`:             {"{{root}}/a", `\d[`},
		"":                           nil,
		"a,":                         nil,
		"a,a":                        nil,
		"[a,b":                       nil,
	} {
		if got, err := splitValues(list); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%s: got %q, %v; want %q", list, got, err, want)
		}
	}
}

func TestFoldersNeverCollide(t *testing.T) {
	taken := newFolders()
	var got []string
	for _, wish := range []string{"a/b", "A b", "..", "attempts", "index.html"} {
		got = append(got, taken.claim(wish))
	}
	if want := []string{"a-b", "A-b-2", "run", "attempts-2", "index.html-2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestShownHidesSecretsWithoutAScenario(t *testing.T) {
	for _, c := range [][3]string{
		{"workload.auth.password", "abc", "***"},
		{"workload.auth.password", "${PASSWORD}", "${PASSWORD}"},
		{"workload.url", "nats://me:pw@host", "nats://host"},
		{"workload.rate", "10k", "10k"},
	} {
		if got := Shown(c[0], c[1], nil); got != c[2] {
			t.Errorf("%s=%s is shown as %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestPlanRefusesAHugeMatrix(t *testing.T) {
	o := Options{Scenarios: []string{"quickstart"}}
	for i := range 70 {
		o.Matrix = append(o.Matrix, strings.Repeat("a", i+1)+"=1,2")
	}
	if err := refuse(o.plan()); err == nil || !strings.Contains(err.Error(), "at most 1000") {
		t.Errorf("got %v", err)
	}
}

func FuzzMatrix(f *testing.F) {
	f.Add(`[a, "b\"]"],{c: 'd'},e\,f,../g`)
	f.Fuzz(func(t *testing.T, list string) {
		values, _ := splitValues(list)
		taken := newFolders()
		for _, value := range values {
			if name := taken.claim(value); value == "" || !filepath.IsLocal(name) || name[0] == '.' || strings.Contains(name, "/") {
				t.Errorf("%q goes into %q", value, name)
			}
		}
	})
}
