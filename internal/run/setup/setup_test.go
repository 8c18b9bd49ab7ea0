package setup

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/scenario/loader"
)

type scope struct{ engine.Scope }

func (scope) Root(string) string { return "/nowhere" }

// image is an instance that has /app/lib/a.jar.
type image struct {
	engine.Instance
	survey []string
}

func (i image) Existed() map[string]bool {
	existed := map[string]bool{}
	for _, name := range i.survey {
		existed[name] = strings.HasPrefix("/app/lib/a.jar/", name+"/")
	}
	return existed
}

type process struct{ engine.Instance }

func (process) Locate(name string) (string, error) { return name, nil }

func write(t *testing.T, dir string, namesAndContents ...string) {
	t.Helper()
	for i := 0; i < len(namesAndContents); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, namesAndContents[i]), []byte(namesAndContents[i+1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// record records a component, in whose YAML DIR stands for dir, and gives the warnings too.
func record(t *testing.T, dir, component string, environ ...string) (*Record, []result.Warning) {
	t.Helper()
	write(t, dir, "s.yaml", "extends: [quickstart]\ncomponents: {app: "+strings.ReplaceAll(component, "DIR", dir)+"}")
	loaded, err := loader.Load(filepath.Join(dir, "s.yaml"), loader.Options{Environ: environ})
	if err != nil {
		t.Fatal(err)
	}
	c := loaded.Scenario.Components["app"]
	target := &observe.Target{Name: "app", Component: c, Spec: engine.Spec{Component: "app"}, Instance: process{}}
	if c.Image != "" {
		target.Instance = image{survey: Survey(c)}
	}
	var warnings []result.Warning
	return Recorder{loaded, scope{}, func(string) {}, func(w result.Warning) { warnings = append(warnings, w) }}.Record(target), warnings
}

func TestOnlyAPatchThatMissedIsStray(t *testing.T) {
	for path, want := range map[string]result.CopiedFile{
		"/app/lib/a.jar":  {Effect: result.Replaced},
		"/app/lib/b.jar":  {Effect: result.Added, Stray: true},
		"/app/libs/a.jar": {Effect: result.Added, Stray: true},
		"/app/new/b.jar":  {Effect: result.Added},
		"/agent.jar":      {Effect: result.Added},
		"/app/a.conf":     {Effect: result.Added},
	} {
		r, warnings := record(t, t.TempDir(), `{image: x, command: [java, "-javaagent:/agent.jar", -cp, "/app/lib/*:/app/new/*"], files: {`+path+`: text}}`)
		if got := r.Finish().Files[0]; got.Effect != want.Effect || got.Stray != want.Stray || (len(warnings) > 0) != want.Stray {
			t.Errorf("%s: %+v, %v", path, got, warnings)
		}
	}
}

func TestNothingRecordedDependsOnASecret(t *testing.T) {
	dir := t.TempDir()
	with := func(secret, setting string) string {
		write(t, dir, "run", "#!/bin/sh", "a.conf", "password="+secret+"\nx="+setting, "tls.key", secret, "word", secret+"!")
		r, _ := record(t, dir, `{command: [DIR/run, --password, `+secret+`, --password-file, DIR/word, DIR/a.conf, DIR/tls.key],
  env: {API_KEY: `+secret+`, X: "a${MY_TOKEN}", OPTS: "-Dssl.password=`+secret+` -Xmx1g"},
  files: {/a: {from: a.conf}, /b: {from: tls.key}, /c: "token: `+secret+`", /d.key: `+secret+`}}`, "MY_TOKEN="+secret)
		data, _ := json.Marshal(r.Finish())
		return string(data)
	}
	for _, pair := range [][2]string{{"first-secret", "second-secret"}, {"qq", "zz"}} {
		if a, b := with(pair[0], "1"), with(pair[1], "1"); a != b || !strings.Contains(a, "-Xmx1g") {
			t.Errorf("a secret shows:\n%s\n%s", a, b)
		}
	}
	if with("first-secret", "1") == with("first-secret", "2") {
		t.Error("a change beside a secret does not show")
	}
}

func TestLocalFilesAreHashedWithoutTheirCheckoutOrOutput(t *testing.T) {
	built := func(jar string) *result.Setup {
		dir := t.TempDir()
		write(t, dir, "server", "\x7fELF", "a.jar", jar, "log", dir)
		r, _ := record(t, dir, `{build: {command: [make]}, env: {PERFRUN_CHECKOUT: DIR}, command: [DIR/server, "-cp", "x:$PERFRUN_CHECKOUT/a.jar", --log=DIR/log]}`)
		write(t, dir, "log", "written by the run")
		return r.Finish()
	}
	first := built("1")
	if again := built("1"); !reflect.DeepEqual(first, again) || first.Program.SHA256 == "" || len(first.Uses) != 1 || first.Build != "make" {
		t.Errorf("%+v\n%+v", first, again)
	}
	if reflect.DeepEqual(first.Uses, built("2").Uses) {
		t.Error("another jar has the same hash")
	}
}
