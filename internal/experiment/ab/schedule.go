package ab

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
)

// failuresToGiveUp is how many runs of a side may fail, with none passing, before no more are made.
const failuresToGiveUp = 3

// pairsToExplain is where the wait for a function ends, since a cost may be spread over many.
const pairsToExplain = 25

// roles name the two sides. Elsewhere a side is an index into this.
var roles = [2]string{"base", "candidate"}

// round is one run of each side: a pair, or two runs one after the other. Rounds count from 1.
type round [2]runs.Run

// order swaps the sides from one round to the next, so that a steady drift falls on both alike and each goes first as often.
func order(number int) [2]int { return [2]int{1 - number%2, number % 2} }

func (e *Experiment) dirOf(side, number int) string {
	return filepath.Join(e.dir, roles[side], strconv.Itoa(number))
}

func (e *Experiment) read(number int) (r round) {
	for side := range r {
		r[side].Dir = e.dirOf(side, number)
		r[side].Result, r[side].Err = result.Read(r[side].Dir)
	}
	return r
}

// finished reports whether neither run needs repeating. One that failed is finished too, since trying again would hide it.
func (r round) finished() bool { return r[0].Judged() && r[1].Judged() }

func (r round) measured() bool { return r[0].Measured() && r[1].Measured() }

func (r round) begun() bool {
	return slices.ContainsFunc(r[:], func(run runs.Run) bool { _, err := os.Stat(run.Dir); return err == nil })
}

// rounds are those that are finished.
type rounds []round

func (all rounds) of(side int) (list []runs.Run) {
	for _, r := range all {
		list = append(list, r[side])
	}
	return list
}

// spent is how long the rounds took, whichever process made them.
func (all rounds) spent() (sum time.Duration) {
	for _, r := range all {
		a, b := r[0].Result.Finished.Sub(r[0].Result.Started), r[1].Result.Finished.Sub(r[1].Result.Started)
		if r[0].Result.Pair != nil {
			a, b = max(a, b), 0
		}
		sum += a + b
	}
	return sum
}

// failingSide names a side whose first runs all failed, which settles the verdict. It is empty if there is none.
func (all rounds) failingSide() string {
	// A base that only breaks thresholds still has figures, which the candidate may have set out to improve.
	usable := [2]func(runs.Run) bool{runs.Run.Measured, runs.Run.Passed}
	for side, role := range roles {
		if len(all) >= failuresToGiveUp && !slices.ContainsFunc(all.of(side), usable[side]) {
			return role
		}
	}
	return ""
}

// adaptive reports whether the answer decides when to stop, which only the paired test allows.
func (e *Experiment) adaptive() bool { return e.state.Mode == Paired && !e.Repeated }

// fixed reports whether the number of rounds is known from the start.
func (e *Experiment) fixed() bool { return !e.adaptive() && e.Budget == 0 }

func (e *Experiment) mostRounds() int {
	if e.adaptive() {
		return maxRepeat
	}
	return e.Repeat
}

func (e *Experiment) compareWith(judge func(base, candidate *compare.Side, options compare.Options) (*compare.Comparison, error), done rounds) (*compare.Comparison, error) {
	return judge(compare.NewSide(e.sides[0].name(), done.of(0)), compare.NewSide(e.sides[1].name(), done.of(1)), e.Compare)
}

// reasonToStop is empty if another round is to be made.
func (e *Experiment) reasonToStop(done rounds) (string, error) {
	if len(done) == 0 {
		return "", nil
	}
	if role := done.failingSide(); role != "" {
		return fmt.Sprintf("no run of the %s has passed", role), nil
	}
	// Some differences show only in real runs, and would get the comparison refused however many were made.
	sofar, err := e.compareWith(compare.Judge, done)
	if err != nil {
		return "", err
	}
	if e.adaptive() && e.Settled(sofar, len(done)) && !e.lacksSamples(sofar, done) {
		return "the answer is settled", nil
	}
	budget := e.Budget
	if budget == 0 && e.adaptive() && len(done) >= DefaultRepeat {
		budget = DefaultBudget
	}
	if budget > 0 && done.spent()+done[len(done)-1:].spent() > budget {
		return fmt.Sprintf("another would pass the budget of %s", budget), nil
	}
	return "", nil
}

// lacksSamples reports whether more pairs are worth making to name the function behind a regression.
func (e *Experiment) lacksSamples(sofar *compare.Comparison, done rounds) bool {
	if !e.Explains || sofar.Verdict != compare.Regressed || len(done) >= pairsToExplain {
		return false
	}
	whole, err := e.compareWith(compare.Compare, done)
	return err == nil && whole.Unexplained()
}

// recordPlan lets compare see, from either side's folder, that an experiment is unfinished.
func (e *Experiment) recordPlan(upTo int) error {
	if e.fixed() {
		upTo = e.Repeat
	}
	var dirs []string
	for side := range roles {
		for number := range upTo {
			dirs = append(dirs, e.dirOf(side, number+1))
		}
	}
	if err := runs.Plan(dirs); err != nil {
		return fmt.Errorf("cannot write the results: %w; choose another directory with --output", err)
	}
	return nil
}
