package trend

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
)

// datedRun is a run with its place in the history, which it has even without a result.
type datedRun struct {
	runs.Run
	at time.Time
}

// dateAll sorts the runs by date, the oldest first.
func dateAll(all []runs.Run) []datedRun {
	dated := make([]datedRun, len(all))
	for i, run := range all {
		switch {
		case run.Result != nil:
			dated[i] = datedRun{run, run.Result.Started}
		case !run.Batch.IsZero():
			dated[i] = datedRun{run, run.Batch}
		default:
			dated[i] = datedRun{run, guessDate(run.Dir, all)}
		}
	}
	slices.SortStableFunc(dated, func(a, b datedRun) int { return a.at.Compare(b.at) })
	return dated
}

// guessDate goes by the names of the nearest folders with results, if those are in the order of
// time, and else by when the files were written. That comes second, since a copy or a checkout renews it.
func guessDate(dir string, all []runs.Run) (date time.Time) {
	for _, path := range []string{dir, filepath.Join(dir, result.File)} {
		if info, err := os.Stat(path); err == nil {
			date = info.ModTime()
		}
	}
	own, starts := filepath.Clean(dir), map[string]time.Time{}
	for ; own != filepath.Dir(own); own = filepath.Dir(own) {
		if starts = startsIn(filepath.Dir(own), all); len(starts) > 0 {
			break
		}
	}
	names := slices.SortedFunc(maps.Keys(starts), compareNames)
	if len(names) == 0 || !slices.IsSortedFunc(names, func(a, b string) int { return starts[a].Compare(starts[b]) }) {
		return date
	}
	if next, _ := slices.BinarySearchFunc(names, filepath.Base(own), compareNames); next < len(names) {
		return starts[names[next]].Add(-time.Nanosecond)
	}
	return slices.MaxFunc([]time.Time{date, starts[names[len(names)-1]].Add(time.Nanosecond)}, time.Time.Compare)
}

// startsIn gives the latest start below each entry of a folder.
func startsIn(folder string, all []runs.Run) map[string]time.Time {
	starts := map[string]time.Time{}
	for _, run := range all {
		if below, err := filepath.Rel(folder, run.Dir); err == nil && filepath.IsLocal(below) && run.Result != nil {
			name, _, _ := strings.Cut(filepath.ToSlash(below), "/")
			starts[name] = run.Result.Started
		}
	}
	return starts
}

var digits = regexp.MustCompile(`\d+`)

// compareNames puts night-2 before night-10.
func compareNames(a, b string) int {
	pad := func(number string) string { return strings.Repeat("0", max(0, 20-len(number))) + number }
	return cmp.Compare(digits.ReplaceAllStringFunc(a, pad), digits.ReplaceAllStringFunc(b, pad))
}
