package launch

import (
	"context"
	"sync"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/cluster"
	"github.com/perfrun/perfrun/internal/run/plan"
	"github.com/perfrun/perfrun/internal/run/session"
)

// Started is a run that waits for its caller between the start of its components and the load.
type Started struct {
	// Forwarder is nil if the components did not come up. Finish then says why.
	Forwarder *cluster.Forwarder

	config    session.Config
	session   *session.Session
	interrupt context.CancelFunc
	startErr  error

	finishing sync.Once
	result    *result.Result
	err       error
}

// Start starts a run's components. Unless it returns an error, which is as for Run, Finish must follow.
func (l Launcher) Start(ctx context.Context, options Options) (*Started, error) {
	ctx, interrupt := context.WithCancel(ctx)
	opened, config, err := l.begin(ctx, options)
	if err != nil {
		interrupt()
		return nil, err
	}
	s := &Started{config: config, session: opened, interrupt: interrupt}
	if s.startErr = s.session.Start(); s.startErr == nil {
		s.Forwarder = s.session.Forward()
	}
	return s, nil
}

// Dir is the run directory.
func (s *Started) Dir() string { return s.session.Dir() }

// Finish sends the load if asked to, removes the components and writes the run directory. A run without
// its load is interrupted. Later calls give the same answer.
func (s *Started) Finish(withLoad bool) (*result.Result, error) {
	s.finishing.Do(func() {
		defer release(s.config)
		defer s.interrupt()
		stepErr := s.startErr
		if withLoad {
			stepErr = plan.Run(s.session)
		} else if stepErr == nil {
			s.interrupt()
		}
		if s.Forwarder != nil {
			s.Forwarder.Close()
		}
		s.result, s.err = finish(s.session, s.config.Loaded, stepErr)
	})
	return s.result, s.err
}
