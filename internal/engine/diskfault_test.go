package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// stepper takes a time to freeze, and adds each step to a list that it shares with others.
type stepper struct {
	name   string
	slow   time.Duration
	final  bool
	frozen error
	steps  chan string
}

func (s *stepper) Freeze(context.Context) (bool, error) {
	time.Sleep(s.slow)
	s.steps <- s.name + " freeze"
	return s.final, s.frozen
}

func (s *stepper) ChangeDisks(_ context.Context, change DiskChange) ([]DiskState, error) {
	s.steps <- s.name + " " + string(change)
	return nil, nil
}

func cutPowerOf(t *testing.T, all ...*stepper) (steps []string, err error) {
	taken := make(chan string, 100)
	var cuts []*PowerCut
	for _, s := range all {
		s.steps = taken
		cuts = append(cuts, &PowerCut{Instance: s, Kill: func(context.Context) error { taken <- s.name + " kill"; return nil }})
	}
	err = CutPower(t.Context(), cuts)
	for len(taken) > 0 {
		steps = append(steps, <-taken)
	}
	return steps, err
}

func TestNoDiskIsCutWhileAnyProcessCouldRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		steps, err := cutPowerOf(t, &stepper{name: "lone", final: true}, &stepper{name: "family", slow: time.Second})
		of := func(name string) string {
			return strings.Join(slices.DeleteFunc(slices.Clone(steps), func(step string) bool { return !strings.HasPrefix(step, name) }), ", ")
		}
		if err != nil || steps[1] != "family freeze" ||
			of("lone") != "lone freeze, lone cut, lone kill, lone remount" || of("family") != "family freeze, family kill, family cut, family remount" {
			t.Errorf("%q, %v", steps, err)
		}
	})
}

func TestAPowerCutThatFailsLeavesNothingFrozen(t *testing.T) {
	steps, err := cutPowerOf(t, &stepper{name: "a", final: true}, &stepper{name: "b", frozen: ErrNotRunning})
	if slices.Sort(steps); !errors.Is(err, ErrNotRunning) || strings.Join(steps, ", ") != "a freeze, a kill, b freeze, b kill" {
		t.Errorf("%q, %v", steps, err)
	}
}
