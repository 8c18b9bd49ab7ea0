// Package contest is what the benchmark scripts share: taking turns, medians and targets.
package contest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// Command is interrupted, not killed, when its time is up, so that it can clean up.
func Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 20 * time.Second
	return cmd
}

// Run runs a command, and shows its output only if it fails.
func Run(args ...string) error {
	if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", args, err, out)
	}
	return nil
}

// Alternate measures the jobs in turn, so that a busy spell falls on all alike,
// and returns each job's runs. The rounds that warm up are not counted.
func Alternate[Job, Cost any](warmUps, rounds int, jobs []Job, measure func(Job) (Cost, error)) ([][]Cost, error) {
	runs := make([][]Cost, len(jobs))
	for round := range warmUps + rounds {
		for i, job := range jobs {
			cost, err := measure(job)
			if err != nil {
				return nil, err
			}
			if round >= warmUps {
				runs[i] = append(runs[i], cost)
			}
		}
	}
	return runs, nil
}

// Spread returns the least, the median and the greatest of one figure of the runs.
func Spread[Cost any](runs []Cost, of func(Cost) float64) (least, median, greatest float64) {
	values := make([]float64, len(runs))
	for i, run := range runs {
		values[i] = of(run)
	}
	slices.Sort(values)
	n := len(values)
	return values[0], (values[(n-1)/2] + values[n/2]) / 2, values[n-1]
}

// Median returns the median of one figure of the runs.
func Median[Cost any](runs []Cost, of func(Cost) float64) float64 {
	_, median, _ := Spread(runs, of)
	return median
}

// Verdicts collects targets, met or missed.
type Verdicts struct {
	lines  []string
	missed error
}

// Judge records one target.
func (v *Verdicts) Judge(met bool, format string, args ...any) {
	word := "met   "
	if !met {
		word, v.missed = "MISSED", errors.New("a target was missed")
	}
	v.lines = append(v.lines, word+" "+fmt.Sprintf(format, args...))
}

// Note adds a figure that has no target.
func (v *Verdicts) Note(format string, args ...any) {
	v.lines = append(v.lines, "       "+fmt.Sprintf(format, args...))
}

// Print lists the targets, and returns an error if one was missed.
func (v *Verdicts) Print() error {
	fmt.Println("\n" + strings.Join(v.lines, "\n"))
	return v.missed
}
