package faults_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perfrun/perfrun/internal/engine/inprocess"
	"github.com/perfrun/perfrun/internal/run/runtest"
)

// schedule runs four turns of a random fault, and gives the seed and what was hit when.
func schedule(t *testing.T, settings ...string) (seed uint64, turns []string) {
	synctest.Test(t, func(t *testing.T) {
		r := runtest.Launch(t.Context(), t, &inprocess.Engine{}, append(settings, "workload.rate=10", "components.cache={image: cache, replicas: 5}",
			"faults=[{at: 1s, every: 2s, times: 4, within: 1s, pick: 2, kill: cache, restartAfter: 500ms}]")...).WantPassed()
		exits := map[string]int{}
		for i, f := range r.Faults {
			at := f.At.Sub(r.Window.From)
			if earliest := time.Duration(1+2*i) * time.Second; at < earliest || at >= earliest+time.Second || len(f.Replicas) != 2 || f.Target != strings.Join(f.Replicas, ", ") {
				t.Errorf("turn %d came at %v: %+v", i, at, f)
			}
			for _, name := range f.Replicas {
				exits[name]++
			}
			turns = append(turns, fmt.Sprint(at, " ", f.Target))
		}
		for _, c := range r.Components {
			if len(c.Exits) != exits[c.Name] {
				t.Errorf("%s exited %d times, and was picked %d times", c.Name, len(c.Exits), exits[c.Name])
			}
		}
		seed = *r.Seed
	})
	return seed, turns
}

func TestTheRecordedSeedRepeatsTheSchedule(t *testing.T) {
	seed, first := schedule(t)
	if _, again := schedule(t, fmt.Sprint("seed=", seed)); len(first) != 4 || !slices.Equal(first, again) {
		t.Errorf("seed %d gave %q, then %q", seed, first, again)
	}
	if _, other := schedule(t, fmt.Sprint("seed=", seed+1)); slices.Equal(first, other) {
		t.Errorf("seeds %d and the next both gave %q", seed, first)
	}
}

// A seed in an old report has to give the same schedule in a later release.
func TestASeedKeepsItsSchedule(t *testing.T) {
	const want = "1.999s cache-1, cache-3; 3.471s cache-2, cache-4; 5.801s cache-1, cache-2; 7.072s cache-2, cache-5"
	if _, turns := schedule(t, "seed=0"); strings.Join(turns, "; ") != want {
		t.Errorf("got %s", strings.Join(turns, "; "))
	}
}

func TestARunThatDrawsNothingRecordsNoSeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if r := runtest.Launch(t.Context(), t, &inprocess.Engine{}, "seed=3", "faults=[{at: 1s, pause: broker, for: 1s}]").WantPassed(); r.Seed != nil {
			t.Error(*r.Seed)
		}
	})
}

func TestARandomFaultMustBeValidForEverySeed(t *testing.T) {
	for list, refusal := range map[string]string{
		"[{at: 1s, within: 5s, pause: broker, for: 1s}, {at: 6s, pause: broker-1, for: 1s}]": "broker may be still under pause at 6s",
		"[{at: 1s, within: 5s, pause: broker, for: 1s}, {at: 7s, pause: broker-1, for: 1s}]": "",
		"[{at: 1s, within: 5s, kill: broker-1}, {at: 3s, pause: broker-1, for: 1s}]":         "may be down",
		"[{at: 1s, within: 5s, pause: broker-1, for: 1s}, {at: 3s, kill: broker-1}]":         "may be",
		"[{at: 1s, within: 5s, exec: broker, command: [a]}, {at: 3s, kill: broker-1}]":       "may be",
		"[{at: 1s, pick: 1, kill: broker}, {at: 9s, pause: broker-2, for: 1s}]":              "broker may be down",
		"[{at: 1s, pick: 3, kill: broker}]":                                                  "cannot pick 3 from broker, which has 2",
		"[{at: 1s, pick: 0, kill: broker}]":                                                  "faults[0].pick",
		"[{at: 1s, pick: 1, restartConsumers: 1}]":                                           "no replicas to pick from",
		"[{at: 50s, within: 11s, kill: broker}]":                                             "shorten within",
		"[{at: 50s, within: 10s, kill: broker}]":                                             "",
		"[{at: 0s, every: 5s, within: 5s, pause: broker, for: 1s}]":                          "runs into the next",
		"[{at: 0s, every: 5s, within: 4s, pause: broker, for: 1s}]":                          "",
		"[{at: 3s, every: 5s, within: 4s, pause: broker, for: 1s}]":                          "",
	} {
		if err := load(list); (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("%s: got %v, want %q", list, err, refusal)
		}
	}
}
