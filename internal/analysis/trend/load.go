package trend

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result/runs"
)

const whyNotPaired = "a paired run's figures compare only with its partner's"

// load reads the runs that make up the history.
func (t *Trend) load() ([]runs.Run, error) {
	found, err := runs.Load(t.dir)
	if err != nil {
		return nil, exit.Input(err)
	}
	var all []runs.Run
	for _, run := range found {
		switch {
		case run.InExperiment: // its sides differ on purpose, and would show as changes in the history around them
		case run.Result != nil && run.Result.Pair != nil:
			t.Excluded = append(t.Excluded, compare.Excluded{Run: run.Dir, Reason: whyNotPaired})
		default:
			all = append(all, run)
		}
	}
	switch paired := len(t.Excluded); {
	case len(all) == 0 && paired > 0:
		return nil, exit.Inputf("%s holds only paired runs, which are no history: %s; store runs with perfrun run", t.dir, whyNotPaired)
	case len(all) == 0:
		return nil, exit.Inputf("%s holds only runs of perfrun ab, which are no history; see its comparison.html, or store runs with perfrun run", t.dir)
	case paired > 0:
		t.Warnings = append(t.Warnings, compare.Findingf(compare.KindSetup, "", "the trend leaves out %s: %s", termtext.Count(paired, "paired run"), whyNotPaired))
	}
	return append(t.emptyNights(found), all...), nil
}

var errEmptyNight = errors.New("the folder is named like a night's, but is empty")

// emptyNights finds the empty folders whose names differ only in their numbers from one beside them
// that has runs. Any other may have been made for something else, and gets a warning.
func (t *Trend) emptyNights(found []runs.Run) (empty []runs.Run) {
	pattern := func(dir string) string {
		return filepath.Join(filepath.Dir(dir), digits.ReplaceAllString(filepath.Base(dir), "0"))
	}
	used, patterns, parents := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, run := range found {
		below, err := filepath.Rel(t.dir, run.Dir)
		for ; err == nil && below != "." && filepath.IsLocal(below) && !run.InExperiment; below = filepath.Dir(below) {
			dir := filepath.Join(t.dir, below)
			used[dir], patterns[pattern(dir)], parents[filepath.Dir(dir)] = true, true, true
		}
	}
	for _, parent := range slices.Sorted(maps.Keys(parents)) {
		entries, _ := os.ReadDir(parent) // runs.Load has reported what cannot be read
		for _, entry := range entries {
			dir := filepath.Join(parent, entry.Name())
			if !entry.IsDir() || used[dir] || entry.Name() == runs.Attempts || strings.HasPrefix(entry.Name(), ".") {
				continue
			}
			switch inside, err := os.ReadDir(dir); {
			case err != nil || len(inside) > 0:
			case patterns[pattern(dir)]:
				empty = append(empty, runs.Run{Dir: dir, Err: errEmptyNight})
			default:
				t.Warnings = append(t.Warnings, compare.Findingf(compare.KindSetup, "", "%s is empty; if it was made for a night, that night's runs are missing", dir))
			}
		}
	}
	return empty
}
