package report

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
)

// deepestRun is how far below its batch or experiment a run can lie.
const deepestRun = 4

// parents links to the page of the batch or experiment that made a run, as the folders above it show.
func parents(dir string) page.Links {
	dir, planned := runs.RealPath(dir), false
	for levels := 1; levels <= deepestRun; levels++ {
		up := strings.Repeat("../", levels)
		has := func(name string) bool {
			_, err := os.Stat(filepath.Join(dir, up, name))
			return err == nil
		}
		planned = planned || has(runs.PlanFile)
		switch {
		case planned && levels >= 2 && has(runs.ExperimentFile):
			// Runs are SIDE/NUMBER in the folder of their comparison, which for a bisection is that of a step.
			if side := filepath.Base(filepath.Dir(dir)); side != runs.Attempts {
				return page.Links{page.LinkOut("The comparison, in which this is "+side+" "+filepath.Base(dir), "../../"+runs.ComparisonPage)}
			}
		case planned && has(result.PageFile) && has(runs.JUnitFile):
			return page.Links{page.LinkOut("All runs of the batch", up+result.PageFile)}
		}
	}
	return nil
}
