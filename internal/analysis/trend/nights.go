package trend

import (
	"path/filepath"
	"strconv"
	"time"

	"github.com/perfrun/perfrun/internal/result/runs"
)

const (
	// nightLength bounds a night that no plan records.
	nightLength = 12 * time.Hour
	// spreadOver is the span from which a series is taken to be made by a schedule, and not by hand.
	spreadOver = 48 * time.Hour
)

// night is the repeats of one occasion. They share the machine's state, and so count as one value.
type night []runs.Run

func (n night) last() runs.Run { return n[len(n)-1] }

// nightsOf divides the runs of a series below dir.
func nightsOf(all night, dir string) (nights []night) {
	scheduled := all.last().Result.Started.Sub(all[0].Result.Started) > spreadOver
	for _, run := range all {
		if n := len(nights) - 1; n >= 0 && (repeats(nights[n][0], run, dir) || scheduled && rerun(nights[n][0], run)) {
			nights[n] = append(nights[n], run)
		} else {
			nights = append(nights, night{run})
		}
	}
	return nights
}

// repeats reports whether one command made both runs. Without a plan, they are known by the layout of --repeat;
// but numbered folders in dir itself are the history's own.
func repeats(a, b runs.Run, dir string) bool {
	if !a.Batch.IsZero() || !b.Batch.IsZero() {
		return a.Batch.Equal(b.Batch)
	}
	numbered := func(run runs.Run) bool {
		_, err := strconv.Atoi(filepath.Base(run.Dir))
		return err == nil
	}
	folder := filepath.Dir(a.Dir)
	return folder == filepath.Dir(b.Dir) && folder != filepath.Clean(dir) && numbered(a) && numbered(b) && (a.Result == nil || b.Result == nil || rerun(a, b))
}

// rerun reports whether both runs measured one revision within a night.
func rerun(a, b runs.Run) bool {
	return a.Result.Revision.Short() == b.Result.Revision.Short() && b.Result.Started.Sub(a.Result.Started).Abs() < nightLength
}
