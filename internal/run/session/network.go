package session

import (
	"context"
	"fmt"
	"slices"

	"github.com/perfrun/perfrun/internal/analysis/verdict"
	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/faults"
	"github.com/perfrun/perfrun/internal/run/network"
)

// startWithNetwork starts the components, with a network helper for those that need one, and then imposes the whole-run rules.
func (s *Session) startWithNetwork(ctx context.Context) (err error) {
	rules, helped := faults.NetworkPlan(s.Scenario(), s.config.Engine.Info())
	for _, m := range s.cluster.Members {
		m.Spec.NetworkHelper = slices.Contains(helped, m.Name)
	}
	if err := s.cluster.Start(ctx); err != nil || len(helped) == 0 {
		return err
	}
	config := network.Config{Helpers: map[string]engine.NetworkHolder{}, AgentPath: s.scope.AgentPath(), Rules: rules, OnFailure: s.abort}
	for _, m := range s.cluster.Members {
		if m.Spec.NetworkHelper {
			config.Helpers[m.Name] = m.Instance.(engine.NetworkHolder)
		}
	}
	if s.network, err = network.Start(ctx, config); err != nil {
		return err
	}
	for _, r := range rules {
		if r.Throughout {
			s.Say("network: " + r.Action + " " + r.Target)
		}
	}
	return nil
}

// standingRules ends an error of the broker's with the whole-run rules, which may be its real cause.
func (s *Session) standingRules() (text string) {
	rules, _ := faults.NetworkPlan(s.Scenario(), s.config.Engine.Info())
	for _, r := range rules {
		if r.Throughout {
			text += fmt.Sprintf("; the fault %s %s held from the start, since it has no at", r.Action, r.Target)
		}
	}
	return text
}

// closeNetwork lifts the rules, so that clients and components can end in peace, and records what they did.
func (s *Session) closeNetwork(ctx context.Context) {
	if s.network == nil {
		return
	}
	var err error
	if s.journal.result.Network, err = s.network.Close(ctx); err != nil && s.err == nil {
		s.journal.fail(result.Problem{Kind: result.KindError, Message: "cannot tell what the faults on links did: " + err.Error()})
	}
}

// judgeNetwork holds each rule to what it was meant to do.
func (s *Session) judgeNetwork() {
	r := s.journal.result
	problems, doubts := verdict.Network(r.Network, r.Delivery.Complete)
	s.journal.fail(problems...)
	s.journal.warn(doubts...)
}
