package session

import "github.com/perfrun/perfrun/internal/run/cluster"

// Forward lets this machine reach the components, after a Start that succeeded. Close the Forwarder before the session.
func (s *Session) Forward() *cluster.Forwarder {
	s.forwarding.Store(true)
	return s.cluster.Forward(s.config.Engine.Info().Isolated)
}
