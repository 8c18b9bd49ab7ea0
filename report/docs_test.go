package report

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/testenv/golden"
)

func TestTheManualListsEveryKeyAndMetric(t *testing.T) {
	const path, header = "../docs/results.md", "| Metric | Unit | Better | Meaning |\n|---|---|---|---|\n"
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, table, _ := strings.Cut(string(data), header)
	for field := range reflect.TypeFor[result.Result]().Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); !strings.Contains(prose, "`"+key+"`") {
			t.Errorf("%s does not describe the key %s", path, key)
		}
	}
	var want strings.Builder
	for _, d := range metric.All {
		fmt.Fprintf(&want, "| `%s` | %s | %s | %s |\n", d.Name, d.Unit, d.Better(), d.Description)
	}
	if golden.Updating() {
		if err := os.WriteFile(path, []byte(prose+header+want.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if table != want.String() {
		t.Errorf("the metrics in %s are out of date; run go test ./report -update", path)
	}
}
