package bisect

import (
	"fmt"
	"testing"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/resulttest"
	"github.com/perfrun/perfrun/internal/result/runs"
)

// compared has six pairs, whose candidates are changed.
func compared(t *testing.T, change func(pair int, r *result.Result)) *compare.Comparison {
	var sides [2][]runs.Run
	for pair := range 6 {
		for side := range sides {
			r := resulttest.Passed()
			if r.Pair = (&result.Pair{ID: fmt.Sprint(pair), First: side == pair%2}); side == 1 {
				change(pair, r)
			}
			sides[side] = append(sides[side], runs.Run{Dir: fmt.Sprint(side, "/", pair), Result: r})
		}
	}
	c, err := compare.Judge(compare.NewSide("good", sides[0]), compare.NewSide("commit", sides[1]), compare.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func slower(share, noise float64) func(int, *result.Result) {
	return func(pair int, r *result.Result) { r.Metrics["cpu.perMessage"] *= 1 + share + noise*float64(1-pair%2*2) }
}

func exits(code int) func(int, *result.Result) {
	return func(_ int, r *result.Result) {
		r.Status, r.Problems = result.Failed, []result.Problem{{Kind: result.KindCrash, Component: "broker", Message: "broker exited"}}
		r.Components[0].Exits = []result.Exit{{Code: code}}
	}
}

func duplicates(_ int, r *result.Result) { r.Delivery.Duplicates = 3 }

func TestACommitIsJudgedByTheBadEndsSymptom(t *testing.T) {
	type change = func(int, *result.Result)
	for name, c := range map[string]struct {
		end, commit change
		want        Outcome
	}{
		"as slow":                {slower(0.05, 0.002), slower(0.05, 0.002), Bad},
		"as fast":                {slower(0.05, 0.002), slower(0, 0.002), Good},
		"faster":                 {slower(0.05, 0.002), slower(-0.2, 0.02), Good},
		"noisy":                  {slower(0.05, 0.002), slower(0, 0.05), Unknown},
		"noisy and slow":         {slower(0.05, 0.002), slower(0.05, 0.05), Unknown},
		"the lesser of two":      {slower(20, 0.1), slower(4, 0.1), Bad},
		"crashes instead":        {slower(0.05, 0.002), exits(3), Skipped},
		"the same crash":         {exits(3), exits(3), Bad},
		"another crash":          {exits(3), exits(9), Skipped},
		"a crash at the start":   {exits(2), func(pair int, r *result.Result) { exits(2)(pair, r); r.Delivery.Sent = 0 }, Skipped},
		"slow, but alive":        {exits(3), slower(1, 0), Good},
		"allowed duplicates":     {duplicates, duplicates, Bad},
		"a crash, no duplicates": {duplicates, exits(3), Skipped},
	} {
		s, found := symptomOf(compared(t, c.end))
		if got := s.judge(compared(t, c.commit)); !found || got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
	if _, found := symptomOf(compared(t, slower(0, 0.002))); found {
		t.Error("a symptom where nothing changed")
	}
}
