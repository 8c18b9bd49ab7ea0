package faults_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/engine/inprocess"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/faults"
	"github.com/perfrun/perfrun/internal/run/runtest"
	"github.com/perfrun/perfrun/internal/scenario/loader"
)

func TestDiskFaultsThatAreRefused(t *testing.T) {
	const cut, sized = "[{at: 1s, powerCut: broker-2}]", "components.broker.volumes={/data: {size: %s}}"
	for _, c := range []struct{ list, setting, refusal string }{
		{cut, fmt.Sprintf(sized, "1GiB"), ""},
		{cut, fmt.Sprintf(sized, "1MiB"), "a disk has from 128 MiB to 256 GiB"},
		{cut, fmt.Sprintf(sized, "300GiB"), "a disk has from 128 MiB to 256 GiB"},
		{"[{at: 1s, kill: broker}]", fmt.Sprintf(sized, "1GiB"), "unless a powerCut or fillDisk names broker"},
		{cut, "components.broker.volumes={/data: {type: tmpfs}}", "faults[0].powerCut: broker-2 has no volume of type disk"},
		{cut, "components.broker.volumes={/a: {type: tmpfs}, /a/b: {}}", "has a disk inside its tmpfs /a"},
		{"[{at: 1s, fillDisk: [broker, cache], for: 1s}]", "components.cache={image: cache}", "cache has no volume of type disk"},
		{"[{at: 1s, powerCut: [broker, brokr]}]", "", `did you mean "broker"?`},
		{"[{at: 1s, powerCut: []}]", "", "faults[0].powerCut"},
		{"[{at: 1s, powerCut: gateways}]", "", "never the agents"},
		{"[{at: 1s, fillDisk: broker}]", "", "needs to know how long"},
		{"[{at: 1s, fillDisk: broker, for: 5s}, {at: 2s, fillDisk: broker-1, for: 1s}]", "", "still under fillDisk"},
		{"[{at: 1s, fillDisk: broker, for: 5s}, {at: 2s, powerCut: broker, restartAfter: 1s}]", "", ""},
	} {
		if err := load(c.list, cmp.Or(c.setting, "description=unchanged")); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s with %s: got %v, want %q", c.list, c.setting, err, c.refusal)
		}
	}
}

func TestAnEngineWithoutDisksSaysWhatItNeeds(t *testing.T) {
	for _, name := range []string{"power-cut", "full-disk"} {
		loaded, err := loader.Load(name, loader.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for want, info := range map[string]engine.Info{"use --engine docker": {Name: "kubernetes"}, "need root": {Name: "local", LacksForDisks: "they need root"}} {
			if err := faults.All.CheckEngine(loaded.Scenario.Faults, info); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s on %s: %v", name, info.Name, err)
			}
		}
	}
}

func TestAPowerCutHitsEachReplicaOnceAndMayBeForGood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := runtest.Launch(t.Context(), t, &inprocess.Engine{}, "components.broker.replicas=2", "components.store={image: store, replicas: 2, volumes: {/data: {}}}",
			"faults=[{at: 3s, powerCut: [broker-2, store, store-1]}]").WantPassed()
		var down []string
		for _, c := range r.Components {
			if len(c.Exits) == 1 && c.Exits[0].Planned && c.Exits[0].At.Equal(r.Faults[0].At) && c.Restarts == 0 {
				down = append(down, c.Name)
			}
		}
		if !slices.Equal(down, []string{"broker-2", "store-1", "store-2"}) || len(r.Faults[0].Notes) != 3 {
			t.Errorf("%q went down in %+v", down, r.Faults[0])
		}
	})
}

func TestAFaultOnDisksThatWereNeverWrittenToIsNoPass(t *testing.T) {
	for fault, idle := range map[string]bool{
		"powerCut: store, restartAfter: 1s": true, "powerCut: [store, broker], restartAfter: 1s": false,
		"fillDisk: store, for: 1s": true, "fillDisk: [store, broker], for: 1s": false,
	} {
		synctest.Test(t, func(t *testing.T) {
			r := runtest.Launch(t.Context(), t, &inprocess.Engine{},
				"components.store={image: store, replicas: 2, volumes: {"+inprocess.UnusedVolume+": {}}}", "faults=[{at: 3s, "+fault+"}]")
			if idle {
				r.WantCause(result.Failed, result.KindFault, "store-1 wrote nothing to /unused")
			} else {
				r.WantPassed()
			}
		})
	}
}

func TestALoadThatWouldFillTheDisksIsWarnedOf(t *testing.T) {
	for size, warned := range map[string]bool{"128MiB": true, "1GiB": false} {
		loaded, err := loader.Load("power-cut", loader.Options{Set: []string{"workload.payload=64KiB", "components.broker.volumes={/data: {size: " + size + "}}"}})
		if err != nil {
			t.Fatal(err)
		}
		if got := loaded.Scenario.OwnDisksWarning(loaded.Estimate()); (got != "") != warned {
			t.Errorf("%s: %q", size, got)
		}
	}
}
