package trend

import (
	"path/filepath"
	"strconv"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
)

const (
	// nightLength bounds a night that no plan records.
	nightLength = 12 * time.Hour
	// mostRepeats tells the number of a repeat from a date or a time.
	mostRepeats = 10_000
)

// night is the repeats of one occasion. They share the machine's state, and so count as one value.
type night []runs.Run

func (n night) last() runs.Run { return n[len(n)-1] }

// doubts has each kind of doubt once, as the first run with it words it.
func (n night) doubts() (texts []string) {
	seen := map[result.Subject]bool{}
	for _, run := range n {
		for _, doubt := range run.Result.Doubts() {
			if !seen[doubt.Subject()] {
				seen[doubt.Subject()], texts = true, append(texts, doubt.Message)
			}
		}
	}
	return texts
}

// Point is a night in JSON.
type Point struct {
	Started  time.Time `json:"started,omitzero"`
	Revision string    `json:"revision,omitempty"`
	Runs     []string  `json:"runs"`
	Doubts   []string  `json:"doubts,omitempty"`
}

func (n night) point() Point {
	p := Point{Started: n[0].Result.Started, Revision: commitOf(n[0]), Doubts: n.doubts()}
	for _, run := range n {
		p.Runs = append(p.Runs, run.Dir)
	}
	return p
}

// nightsOf divides the runs of a series below dir.
func nightsOf(all night, dir string) (nights []night) {
	for _, run := range all {
		if n := len(nights) - 1; n >= 0 && repeats(nights[n][0], run, dir) {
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
		name := filepath.Base(run.Dir)
		number, err := strconv.Atoi(name)
		return err == nil && name[0] != '0' && number <= mostRepeats
	}
	folder := filepath.Dir(a.Dir)
	return folder == filepath.Dir(b.Dir) && folder != filepath.Clean(dir) && numbered(a) && numbered(b) && (a.Result == nil || b.Result == nil || rerun(a, b))
}

// rerun reports whether both runs measured one revision within a night.
func rerun(a, b runs.Run) bool {
	return a.Result.Revision.Short() == b.Result.Revision.Short() && b.Result.Started.Sub(a.Result.Started).Abs() < nightLength
}
