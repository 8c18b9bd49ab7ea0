// Package runs finds the run directories in a folder.
package runs

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perfrun/perfrun/internal/result"
)

// Attempts names the folders of discarded retries, which are no results.
const Attempts = "attempts"

// ExperimentFile marks the directory of an A/B experiment.
const ExperimentFile = "experiment.json"

const maxDepth = 12

// Run is one run directory. Either Result or Err is set.
type Run struct {
	Dir    string
	Result *result.Result
	Err    error

	InExperiment bool // found by searching through the directory of an A/B experiment
}

// Passed reports whether the run's figures can be used.
func (r Run) Passed() bool { return r.Result != nil && r.Result.Status == result.Passed }

// Why says why a run did not pass.
func (r Run) Why() string {
	switch {
	case r.Result == nil:
		return r.Err.Error()
	case len(r.Result.Problems) > 0:
		return r.Result.Status + ": " + r.Result.Problems[0].Message
	}
	return r.Result.Status
}

// Load reads a run, its result.json, or all runs below a folder, the oldest
// first. It skips hidden folders and Attempts, and fails if it finds none.
func Load(path string) ([]Run, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; give a run directory or a folder of them", err)
	case !info.IsDir() && filepath.Base(path) != result.File:
		return nil, fmt.Errorf("%s is a file; give a run directory or a folder of them", path)
	case !info.IsDir():
		path = filepath.Dir(path)
	}
	s := scan{seen: map[string]bool{}}
	s.walk(path, 0)
	if len(s.found) == 0 {
		return nil, fmt.Errorf("%s holds no %s; give a run directory or a folder of them", path, result.File)
	}
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i := range s.found {
		if run := &s.found[i]; run.Err == nil {
			readers.Go(func() error {
				run.Result, run.Err = result.Read(run.Dir)
				return nil
			})
		}
	}
	_ = readers.Wait() // each run holds its own error
	slices.SortFunc(s.found, func(a, b Run) int {
		// The shorter path goes first, so that run 2 comes before run 10.
		return cmp.Or(a.started().Compare(b.started()), cmp.Compare(len(a.Dir), len(b.Dir)), cmp.Compare(a.Dir, b.Dir))
	})
	return s.found, nil
}

func (r Run) started() time.Time {
	if r.Result == nil {
		return time.Time{}
	}
	return r.Result.Started
}

type scan struct {
	found []Run
	seen  map[string]bool // real paths, so that a link neither counts a run twice nor loops
}

func (s *scan) walk(dir string, depth int) {
	real := RealPath(dir)
	if s.seen[real] {
		return
	}
	s.seen[real] = true
	if _, err := os.Lstat(filepath.Join(dir, result.File)); err == nil {
		s.found = append(s.found, Run{Dir: dir})
		return
	}
	entries, err := os.ReadDir(dir)
	if err == nil && depth == maxDepth {
		err = fmt.Errorf("%s is %d folders deep, and is not searched", dir, maxDepth)
	}
	if err != nil {
		s.found = append(s.found, Run{Dir: dir, Err: err})
		return
	}
	first, experiment := len(s.found), false
	for _, entry := range entries {
		experiment = experiment || entry.Name() == ExperimentFile
		child := filepath.Join(dir, entry.Name())
		if entry.Name() == Attempts || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if info, err := os.Stat(child); err == nil && info.IsDir() {
			s.walk(child, depth+1)
		}
	}
	for i := first; experiment && i < len(s.found); i++ {
		s.found[i].InExperiment = true
	}
}

// RealPath is the same for all names of one directory.
func RealPath(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	if real, err := filepath.EvalSymlinks(dir); err == nil {
		return real
	}
	return dir
}
