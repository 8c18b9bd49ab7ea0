package compare

import (
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/scenario"
)

func TestRulesForTheWholeRunAreSetup(t *testing.T) {
	with := func(name string, delay float64, mechanism string) *Side {
		return side(name, 2, every(func(r *result.Result) {
			r.PlannedFaults = []scenario.Settings{{"between": []string{"gateways", "broker"}, "delay": delay}}
			r.Network = []result.NetworkRule{{Throughout: true, Mechanisms: []string{mechanism}}}
		}))
	}
	if _, err := Compare(with("base", 0.02, "queue"), with("candidate", 0.03, "queue"), Options{}); err == nil || !strings.Contains(err.Error(), "faults") {
		t.Errorf("another delay: %v", err)
	}
	if got := judged(t, with("base", 0.02, "queue"), with("candidate", 0.02, "netem")).Differences; len(got) != 1 || got[0].Setting != "network.mechanism" {
		t.Errorf("another mechanism: %+v", got)
	}
}

func TestAnotherSeedOrASupervisorIsADifference(t *testing.T) {
	with := func(name string, seed uint64, restart string) *Side {
		return side(name, 2, every(func(r *result.Result) {
			r.Seed, r.Components = &seed, []result.Component{{Name: "broker", Restart: restart}}
		}))
	}
	for setting, candidate := range map[string]*Side{"seed": with("candidate", 2, ""), "components.broker.restart": with("candidate", 1, "on-failure")} {
		if got := judged(t, with("base", 1, ""), candidate).Differences; len(got) != 1 || got[0].Setting != setting {
			t.Errorf("%s: %+v", setting, got)
		}
	}
}
