package session

import (
	"errors"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/fleet"
	"github.com/perfrun/perfrun/internal/scenario"
)

// sideError is an error in setting up workload.send or workload.receive.
type sideError struct {
	side string
	err  error
}

func (e sideError) Error() string { return "workload." + e.side + ": " + e.err.Error() }
func (e sideError) Unwrap() error { return e.err }

// server names the replica that a side's URL points at. It is empty for one outside the run.
func (s *Session) server(side string) string {
	if s.cluster == nil {
		return ""
	}
	w := s.Scenario().Workload.Side(side)
	urls, _ := w.URLs() // the loader has refused a malformed one
	for _, u := range urls {
		if found := s.cluster.Find(strings.ToLower(u.Hostname())); len(found) > 0 {
			return found[0].Name
		}
	}
	return ""
}

// serverBehind names the replica that a BrokerError is about.
func (s *Session) serverBehind(err error) string {
	setUp, _ := errors.AsType[sideError](err)
	call, _ := errors.AsType[fleet.Error](err)
	if role, _ := s.Scenario().ComponentOf(call.Agent); role == scenario.Applications || setUp.side == scenario.ReceiveSide {
		return s.server(scenario.ReceiveSide)
	}
	return s.server(scenario.SendSide)
}

// oneTopic reports whether applications read the very topic that gateways write, even if by another address or name.
func (s *Session) oneTopic() bool {
	if len(s.sides) < 2 || !s.Scenario().Workload.Relayed() {
		return true
	}
	send, receive := s.sides[0].broker, s.sides[1].broker
	return send != nil && receive != nil && send.Limits.Found.ID != "" && send.Limits.Found.ID == receive.Limits.Found.ID
}

// ownServices lists the components that are neither a broker nor connected to by an agent.
func (s *Session) ownServices() []string {
	return slices.DeleteFunc(s.Scenario().Services(), func(name string) bool { return name == scenario.Broker })
}

// warnOfShortCut tells of a run that seems to test a service or a mirror, and would pass without it.
func (s *Session) warnOfShortCut() {
	if len(s.sides) < 2 || !s.oneTopic() {
		return
	}
	bypassed := strings.Join(s.ownServices(), ", ")
	if bypassed == "" && s.Scenario().Workload.Relayed() && (s.sides[0].outside || s.sides[1].outside) {
		bypassed = "a mirror or a service"
	}
	if bypassed != "" {
		s.Warn(result.Warningf(result.KindBypassed, "", "applications read the same topic that gateways write (%s), so the run does not check what %s passes on; for that, give workload.receive its output",
			s.sides[0].workload.NamedTopic(), bypassed))
	}
}

// suspect names the replica whose log may explain a bad delivery. Between two topics that is
// the only service, and it is empty if there are several, or if the service is no component.
func (s *Session) suspect() string {
	if s.oneTopic() {
		return s.server(scenario.SendSide)
	}
	var suspects []string
	for _, name := range s.ownServices() {
		suspects = append(suspects, s.Scenario().Replicas(name)[0])
	}
	if s.sides[0].workload.Driver == scenario.HTTPDriver {
		suspects = append(suspects, s.server(scenario.SendSide))
	}
	if len(suspects) != 1 {
		return ""
	}
	return suspects[0]
}
