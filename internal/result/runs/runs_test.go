package runs

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/resulttest"
)

func TestLoad(t *testing.T) {
	root := filepath.Join(t.TempDir(), ".results") // hidden, but asked for by name
	for _, dir := range []string{"10", "2", "2/inner", "night/1", "attempts/1", "night/attempts/1", ".partial/1", "damaged"} {
		resulttest.Write(t, filepath.Join(root, dir), resulttest.Passed())
	}
	for _, err := range []error{
		os.WriteFile(filepath.Join(root, "damaged", result.File), []byte(`{"format": 1, "sta`), 0o644),
		os.Symlink("2", filepath.Join(root, "latest")),
		os.Symlink("..", filepath.Join(root, "night", "loop")),
		os.Mkdir(filepath.Join(root, "empty"), 0o755),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	found, err := Load(root)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, run := range found {
		name, _ := filepath.Rel(root, run.Dir)
		if names = append(names, name); run.Passed() == (name == "damaged") {
			t.Errorf("%s: %s", name, run.Why())
		}
	}
	if want := []string{"damaged", "2", "10", "night/1"}; !slices.Equal(names, want) {
		t.Errorf("got %q, want %q", names, want)
	}
	if found, err := Load(filepath.Join(root, "2", result.File)); err != nil || len(found) != 1 {
		t.Errorf("a result.json by name: %v, %v", found, err)
	}
	for _, path := range []string{"empty", "missing"} {
		if _, err := Load(filepath.Join(root, path)); err == nil {
			t.Errorf("%s holds runs", path)
		}
	}
}
