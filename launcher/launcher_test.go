package launcher_test

import (
	"net/http"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	_ "github.com/perfrun/perfrun/configs"
	_ "github.com/perfrun/perfrun/images"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/result"
	_ "github.com/perfrun/perfrun/jfr"
	"github.com/perfrun/perfrun/launcher"
	_ "github.com/perfrun/perfrun/report"
	_ "github.com/perfrun/perfrun/scenarios"
)

// A mux cannot list its patterns, but one that has never had any is still its zero value.
func TestImportingThePublicPackagesRegistersNoHandler(t *testing.T) {
	if !reflect.DeepEqual(http.DefaultServeMux, http.NewServeMux()) {
		t.Error("something was registered on http.DefaultServeMux; look for expvar or net/http/pprof in go list -deps")
	}
	used := http.NewServeMux()
	if used.Handle("/debug/", http.NotFoundHandler()); reflect.DeepEqual(used, http.NewServeMux()) {
		t.Error("this test cannot see a handler")
	}
}

func TestCheckNamesTheEngineOrTheMistake(t *testing.T) {
	options := launcher.Options{Scenario: "quickstart", Engine: "LOCAL", Agent: "launcher.go"}
	if engine, err := launcher.Check(t.Context(), options); engine != "local" || err != nil {
		t.Errorf("%q, %v", engine, err)
	}
	options.Set = []string{"faults=[{at: 1s, disconnect: broker, for: 1s}]"}
	if engine, err := launcher.Check(t.Context(), options); engine != "" || exit.Code(err) != exit.BadInput {
		t.Errorf("%q, %v", engine, err)
	}
}

func TestAnEngineThatDoesNotAnswerIsAnOutcome(t *testing.T) {
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "none.sock"))
	// No component starts, so any file will do for the agent.
	options := launcher.Options{Scenario: "quickstart", Engine: "docker", Agent: "launcher.go", Output: t.TempDir()}
	if engine, err := launcher.Check(t.Context(), options); engine != "" || err != nil {
		t.Errorf("%q, %v", engine, err)
	}
	outcome, err := launcher.Run(t.Context(), options)
	if err != nil || outcome != (launcher.Outcome{Dir: options.Output, Status: "error"}) {
		t.Fatalf("%+v, %v", outcome, err)
	}
	if r, err := result.Read(outcome.Dir); err != nil || !strings.Contains(r.Problems[0].Message, "none.sock") {
		t.Errorf("%+v, %v", r, err)
	}
}
