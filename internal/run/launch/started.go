package launch

import (
	"context"
	"sync"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/cluster"
	"github.com/perfrun/perfrun/internal/run/plan"
	"github.com/perfrun/perfrun/internal/run/progress"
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
	config, announcement, err := l.prepare(ctx, &options)
	if err != nil {
		return nil, err
	}
	config.Display = progress.New(options.Progress)
	s := &Started{config: config}
	ctx, s.interrupt = context.WithCancel(ctx)
	if s.session, err = open(ctx, config, options); err != nil {
		s.release()
		return nil, err
	}
	if announcement != "" {
		config.Display.Say(announcement)
	}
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
		defer s.release()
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

func (s *Started) release() {
	s.interrupt()
	s.config.Display.Close()
	_ = s.config.Engine.Close() // only its connection is left
}
