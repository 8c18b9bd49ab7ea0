package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/perfrun/perfrun/internal/result"
)

// The fixtures are real runs, and are never rewritten.
func TestRunsOfEveryFormatOpen(t *testing.T) {
	t.Parallel()
	for format := 1; format <= result.Format; format++ {
		root := t.TempDir()
		dir := filepath.Join(root, "run")
		if err := os.CopyFS(dir, os.DirFS(fmt.Sprintf("testdata/runs/format-%d", format))); err != nil {
			t.Fatal(err)
		}
		old := &run{process: perfrun(t, "report", dir).wantCode(0), dir: dir}
		wantText(t, old.read(result.PageFile), "Over time", "Faults", "Memory ledger", "broker.measurement.cpu.html")
		wantText(t, perfrun(t, "memory", dir).wantCode(0).stdout.String(), "Go heap")
		wantText(t, perfrun(t, "compare", dir, dir).wantCode(0).stdout.String(), "latency.p99")
		wantText(t, perfrun(t, "trend", root, "--format", "csv").wantCode(0).stdout.String(), "quickstart")
		perfrun(t, "run", filepath.Join(dir, result.ResolvedFile), "--dry-run").wantCode(0)

		// Whole means that every value of the old file survives being read and written again.
		r, err := result.Read(dir)
		if err != nil {
			t.Fatal(err)
		}
		rewritten := &run{process: old.process, dir: t.TempDir()}
		var before, after any
		err = errors.Join(result.Write(rewritten.dir, r), json.Unmarshal([]byte(old.read(result.File)), &before))
		if err = errors.Join(err, json.Unmarshal([]byte(rewritten.read(result.File)), &after)); err != nil {
			t.Fatal(err)
		}
		wantKept(t, fmt.Sprint("format ", format), before, after)
	}
}

// wantKept checks that after has all of before, and allows it further keys.
func wantKept(t *testing.T, path string, before, after any) {
	switch before := before.(type) {
	case map[string]any:
		keys, _ := after.(map[string]any)
		for key, value := range before {
			wantKept(t, path+"."+key, value, keys[key])
		}
	case []any:
		items, isList := after.([]any)
		if !isList || len(items) != len(before) {
			t.Fatalf("%s was %v, and is %v", path, before, after)
		}
		for i, item := range before {
			wantKept(t, fmt.Sprintf("%s[%d]", path, i), item, items[i])
		}
	default:
		if before != after {
			t.Errorf("%s was %v, and is %v", path, before, after)
		}
	}
}
