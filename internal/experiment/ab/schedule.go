package ab

import (
	"context"
	"slices"

	"github.com/perfrun/perfrun/internal/result/runs"
)

// failuresToGiveUp is how many runs of a side may fail, with none passing, before no more are made.
const failuresToGiveUp = 3

// roles name the two sides. Elsewhere a side is an index into this.
var roles = [2]string{"base", "candidate"}

// turn is one run of one side.
type turn struct {
	side   int
	number int // among the side's runs, from 1
}

// schedule decides which whole run is made next. It builds, launches and prints nothing.
type schedule struct {
	repeat int
	// finished returns a turn's run, if that needs no repeating.
	finished func(turn) (runs.Run, bool)
}

// pending lists the turns that are not finished. Their order is ABBA, again and again,
// so that a steady drift falls on both sides alike and each goes first as often.
func (s schedule) pending() (turns []turn) {
	for pair := range s.repeat {
		turns = append(turns, turn{pair % 2, pair + 1}, turn{1 - pair%2, pair + 1})
	}
	return slices.DeleteFunc(turns, func(t turn) bool { _, ok := s.finished(t); return ok })
}

func (s schedule) runsOf(side int) (all []runs.Run) {
	for number := 1; number <= s.repeat; number++ {
		if run, ok := s.finished(turn{side, number}); ok {
			all = append(all, run)
		}
	}
	return all
}

// failingSide names a side whose first runs all failed, which settles the verdict. It is empty if there is none.
func (s schedule) failingSide() string {
	// A base that only breaks thresholds still has figures, which the candidate may have set out to improve.
	usable := [2]func(runs.Run) bool{runs.Run.Measured, runs.Run.Passed}
	for side, role := range roles {
		if all := s.runsOf(side); len(all) >= failuresToGiveUp && !slices.ContainsFunc(all, usable[side]) {
			return role
		}
	}
	return ""
}

// run calls runOnce for each pending turn, with the number of turns finished so far.
// It stops at an error, an interrupt or a failing side.
func (s schedule) run(ctx context.Context, runOnce func(ctx context.Context, t turn, done int) error) error {
	pending := s.pending()
	for i, t := range pending {
		if ctx.Err() != nil || s.failingSide() != "" {
			break
		}
		if err := runOnce(ctx, t, 2*s.repeat-len(pending)+i); err != nil {
			return err
		}
	}
	return nil
}
