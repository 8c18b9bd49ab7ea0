package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/wait"
)

// The pause before a restart doubles with each one of the same replica.
const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 5 * time.Second
)

const restartPoll = 20 * time.Millisecond

// supervisor starts again the replicas that have restart: on-failure.
type supervisor struct {
	mu       sync.Mutex
	ctx      context.Context // nil until the clients are connected
	cancel   context.CancelFunc
	restarts []*restart
	underWay int
}

// restart is one exit and what followed it.
type restart struct {
	measure.Fault
	lived time.Time // since when the process that died had run
}

// Supervise restarts, until ctx ends or the teardown begins, each replica that dies and asks for it.
func (c *Cluster) Supervise(ctx context.Context) {
	s := &c.supervisor
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ctx, s.cancel = context.WithCancel(ctx)
}

// stop needs no deadline, since each request of a restart has one.
func (s *supervisor) stop() {
	s.mu.Lock()
	if s.cancel != nil {
		s.cancel()
	}
	s.mu.Unlock()
	s.await(context.Background())
}

// AwaitRestarts returns when no replica is starting again, or ctx ends. It counts the restarts so far.
func (c *Cluster) AwaitRestarts(ctx context.Context) int { return c.supervisor.await(ctx) }

func (s *supervisor) await(ctx context.Context) int {
	for {
		s.mu.Lock()
		count, underWay := len(s.restarts), s.underWay
		s.mu.Unlock()
		if underWay == 0 || wait.Sleep(ctx, restartPoll) != nil {
			return count
		}
	}
}

// Restarts lists each exit that a restart followed, as a fault that lasted until its replica was ready again.
func (c *Cluster) Restarts() (all []measure.Fault) {
	s := &c.supervisor
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, restart := range s.restarts {
		all = append(all, restart.Fault)
	}
	return all
}

// linesOfRestart gives the last lines of the member's process that ran at a time, if it died and
// was started again. Those of the next process would only mislead.
func (m *Member) linesOfRestart(at time.Time) (lines []string, found bool) {
	s := &m.cluster.supervisor
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.restarts {
		if r.Replica == m.Name && !at.Before(r.lived) && !at.After(r.At) {
			return r.LastLines, true
		}
	}
	return nil, false
}

// restartLater reports whether the member will be started again after this failure, and sees to that.
func (m *Member) restartLater(ended *start, failure *Failure) bool {
	s := &m.cluster.supervisor
	s.mu.Lock()
	defer s.mu.Unlock()
	if !m.Component.Supervised() || s.ctx == nil || s.ctx.Err() != nil {
		return false
	}
	earlier := slices.DeleteFunc(slices.Clone(s.restarts), func(r *restart) bool { return r.Replica != m.Name })
	if len(earlier) == scenario.MaxRestarts {
		failure.Message += fmt.Sprintf("; it had been restarted %d times, which is the limit", len(earlier))
		return false
	}
	this := &restart{lived: ended.began, Fault: measure.Fault{
		Fault:   result.Fault{Action: "restart", Target: m.Name, Replicas: []string{m.Name}, At: m.cluster.Now(), Unplanned: true},
		Replica: m.Name, Exit: failure.Message, LastLines: m.log.ExplainExit(ended.began),
	}}
	s.restarts = append(s.restarts, this)
	s.underWay++
	go func(ctx context.Context) {
		<-ended.ended
		m.cluster.Say(failure.Message + "; restarting it")
		ready := m.restart(ctx, min(firstBackoff<<len(earlier), maxBackoff))
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.underWay--; ready {
			this.Ended = m.cluster.Now()
		}
	}(s.ctx)
	return true
}

// restart reports whether the member became ready. If it dies or is ended first, that exit decides what follows.
func (m *Member) restart(ctx context.Context, backoff time.Duration) bool {
	if wait.Sleep(ctx, backoff) != nil {
		return false
	}
	err := m.Start(ctx)
	failure, own := errors.AsType[*Failure](err)
	switch {
	case err == nil:
		return true
	case ctx.Err() != nil, errors.Is(err, errEndedEarly), own && failure.Kind != result.KindNotReady:
	case own:
		m.cluster.OnFailure(failure)
	default:
		m.cluster.OnFailure(&Failure{Kind: result.KindError, Member: m, Message: err.Error()})
	}
	return false
}
