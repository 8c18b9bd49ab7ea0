package runs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/newfile"
	"github.com/perfrun/perfrun/internal/result"
)

// PlanFile lists the runs that a batch or an experiment set out to make in its folder.
const PlanFile = "planned.json"

type plan struct {
	Format  int       `json:"format"`
	Started time.Time `json:"started"`
	Runs    []string  `json:"runs"`
}

// Plan records that these run directories are to be made, so that Load misses any that is absent.
// The record lies beside them, since any folder of a batch may be compared or copied alone.
func Plan(dirs []string) error {
	started, names := time.Now().UTC(), map[string][]string{}
	for _, dir := range dirs {
		names[filepath.Dir(dir)] = append(names[filepath.Dir(dir)], filepath.Base(dir))
	}
	for folder, runs := range names {
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return err
		}
		if err := newfile.ReplaceJSON(filepath.Join(folder, PlanFile), plan{result.Format, started, runs}); err != nil {
			return err
		}
	}
	return nil
}

// readPlan gives an empty plan for a folder without one.
func readPlan(folder string) (p plan, err error) {
	path := filepath.Join(folder, PlanFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	} else if err != nil {
		return p, err
	}
	if json.Unmarshal(data, &p) != nil || slices.ContainsFunc(p.Runs, func(name string) bool { return !filepath.IsLocal(name) }) {
		return plan{}, fmt.Errorf("%s is damaged, so it is unknown which runs were planned", path)
	}
	return p, nil
}
