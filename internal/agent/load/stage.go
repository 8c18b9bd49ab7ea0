package load

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/wait"
)

// cancelGrace is how long a cancelled stage waits for gateways to leave their drivers.
const cancelGrace = 100 * time.Millisecond

var (
	errNoOutcome = errors.New("the driver gave no outcome within workload.sendTimeout")
	errStopped   = errors.New("sending was stopped before the broker answered")
)

// stageRun is a stage under way.
type stageRun struct {
	schedule
	id      uint8
	sending context.Context // ends when no more may be sent
	stopped atomic.Bool     // follows sending, and is cheap enough to read for each message
	fail    context.CancelCauseFunc
	senders []*sender
	pacer   *pacer

	serial   uint32         // unlike the id, it is new for each turn of a pair
	curve    scenario.Curve // nil unless each gateway has a timetable
	shaped   bool
	inRounds bool // skewed keys, flat out
}

// Send runs one stage, and returns when each of its sends has an outcome. With
// an error, the report covers what was sent until then.
func (g *Gateways) Send(ctx context.Context, stage Stage) (measure.SendReport, error) {
	if stage.ID < 0 || stage.ID > math.MaxUint8 {
		return measure.SendReport{}, fmt.Errorf("a run has at most 256 stages, and this is number %d: use fewer rates", stage.ID+1)
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	sending, stop := context.WithCancel(ctx)
	defer stop()
	run := &stageRun{schedule: newSchedule(stage, g.layout.Gateways), id: uint8(stage.ID), sending: sending, fail: fail}
	if !g.stage.CompareAndSwap(nil, run) {
		return measure.SendReport{}, errors.New("a stage is already being sent")
	}
	defer g.stage.Store(nil)

	g.plan(run, stage)
	run.pacer = g.newPacer(run)
	before, _ := g.totals()
	var senders sync.WaitGroup
	for _, gw := range g.gateways {
		s := g.newSender(gw, run)
		run.senders = append(run.senders, s)
		senders.Go(s.send)
	}
	sent, paced := make(chan struct{}), make(chan struct{})
	go func() { senders.Wait(); close(sent) }()
	go func() { run.pacer.pace(); close(paced) }()

	if g.watch(run, sent); run.curve != nil {
		// A stage lasts through a final rate of 0, in which faults may still be due.
		_ = wait.Sleep(sending, time.Duration(run.end-g.clock.Now()))
	}
	stop()
	run.stopped.Store(true)
	g.awaitOutcomes(ctx, sent)
	<-paced
	return g.report(run, before), context.Cause(ctx)
}

// plan settles how a stage is paced if it is not one even stream.
func (g *Gateways) plan(run *stageRun, stage Stage) {
	w, skewed := &g.config.Workload, g.layout.Skew != nil
	run.serial, run.inRounds = g.stages, skewed && !run.paced()
	g.stages++
	switch {
	case stage.Shaped:
		run.curve, run.shaped = w.Shape.Curve(), true
		run.total = int64(math.Ceil(run.curve.Messages() * (1 - 1e-12))) // as in newSchedule, with the rounding of many pieces
	case run.paced() && (skewed || w.Arrivals == scenario.Poisson):
		run.curve = scenario.Level(stage.Rate, time.Duration(run.end-run.start))
	}
}

func (g *Gateways) newSender(gw *gateway, run *stageRun) *sender {
	s := &sender{gateway: gw, run: run, wake: make(chan struct{}, 1), quota: run.share(gw.id, run.total), burst: maxBurst}
	s.batch = make([]outgoing, 0, maxBurst)
	if g.layout.Skew != nil {
		if s.picker = new(g.layout.Picker(gw.id)); !run.open() {
			s.quota = gw.portion.of(run.total, newRandom(g.config.Seed, quotaDraws, run.serial, 0).Float64())
		}
	}
	if run.curve != nil {
		s.timetable = g.newTimetable(s)
	}
	return s
}

// unsent counts the sender's messages that were due by now and have not gone. Within a timetable, that is an estimate.
func (s *sender) unsent(now int64) int64 {
	due := s.quota
	switch run := s.run; {
	case run.open():
		return 0
	case run.curve != nil && now < run.end:
		due = int64(float64(s.quota) * run.curve.Count(time.Duration(now-run.start)) / run.curve.Messages())
	case run.curve == nil && !run.inRounds:
		due = run.share(s.id, run.due(now))
	}
	return max(due-s.sent, 0)
}

// weight is a sender's part in a mean over its agent's gateways. Under skewed keys, a busy one counts for more.
func (s *sender) weight() float64 {
	if s.picker != nil && s.agent.share > 0 {
		return s.portion.size() / s.agent.share
	}
	return 1 / float64(len(s.run.senders))
}

func (s *sender) inMean(d time.Duration) time.Duration {
	return time.Duration(math.Round(float64(d) * s.weight()))
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// watch returns when all is sent, or when sending must stop.
func (g *Gateways) watch(run *stageRun, sent <-chan struct{}) {
	for {
		_, lastAck := g.totals()
		left := time.Duration(g.deadline(run, lastAck) - g.clock.Now())
		if left <= 0 {
			return
		}
		select {
		case <-sent:
			return
		case <-run.sending.Done():
			return
		case <-time.After(left):
		}
	}
}

// deadline is when a stage gives up on what it has not sent. A stage of a set
// time may run one send timeout over. One of a set count goes on while the
// broker acknowledges, up to ten times its planned length if it has one.
func (g *Gateways) deadline(run *stageRun, lastAck int64) int64 {
	timeout := int64(g.sendTimeout)
	switch {
	case run.open():
		return run.end
	case !run.counted:
		return run.end + timeout
	}
	deadline := max(run.end, lastAck) + 2*timeout
	if run.paced() {
		deadline = min(deadline, run.end+9*min(run.end-run.start, 1<<56)+2*timeout)
	}
	return deadline
}

// awaitOutcomes holds the driver to its promise of an outcome for every send,
// and declares unknown whatever it leaves open.
func (g *Gateways) awaitOutcomes(ctx context.Context, sent <-chan struct{}) {
	timeout := g.sendTimeout + g.sendTimeout/4 + time.Second
	select {
	case <-sent:
	case <-time.After(timeout):
	case <-ctx.Done():
		select {
		case <-sent:
		case <-time.After(cancelGrace):
		}
	}
	for deadline := g.clock.Now() + int64(timeout); g.clock.Now() < deadline; {
		if sum, _ := g.totals(); sum.Sent == sum.Acknowledged+sum.Failed+sum.Unknown || wait.Sleep(ctx, time.Millisecond) != nil {
			break
		}
	}
	reason := errNoOutcome
	if ctx.Err() != nil {
		reason = errStopped
	}
	for _, gw := range g.gateways {
		gw.abandon(reason)
	}
}

func (g *Gateways) report(run *stageRun, before measure.Sends) measure.SendReport {
	after, lastAck := g.totals()
	report := measure.SendReport{
		Sent: after.Sent - before.Sent, Acknowledged: after.Acknowledged - before.Acknowledged,
		AcknowledgedBytes: after.AcknowledgedBytes - before.AcknowledgedBytes, Unacknowledged: g.takeUnacknowledged(),
	}
	if run.paced() {
		report.Pacer, report.BatchInterval = run.pacer.alarm.name(), run.pacer.batchInterval
	}
	if report.Acknowledged > 0 {
		report.LastAck, report.AnswerGrowth = lastAck, g.answers.take()
	}
	now := g.clock.Now()
	for _, s := range run.senders {
		s.tally.Lock()
		if s.sent > 0 && (report.FirstSend == 0 || s.firstSend < report.FirstSend) {
			report.FirstSend = s.firstSend
		}
		report.LatestAcknowledged = max(report.LatestAcknowledged, s.tally.lastAckDue)
		report.LastSend = max(report.LastSend, s.lastSend)
		report.Unsent += s.unsent(now)
		report.HeldBack += s.heldBack
		report.Blocked += s.inMean(s.late.blocked)
		report.Behind += s.inMean(s.late.behind)
		if run.shaped {
			report.BehindShare += s.weight() * s.dueWhileBehind / run.curve.Messages()
		}
		s.tally.Unlock()
	}
	if run.curve != nil && report.Sent > 0 {
		report.FirstSend = run.start // the wait for the first message is part of the load
	}
	return report
}
