package load

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/scenario"
)

const (
	// backToBack is the longest that a driver takes to hand over what was already waiting.
	backToBack = time.Millisecond
	// mostOverslept is what a consumer makes up for. Beyond it, its agent has stood still.
	mostOverslept = 50 * time.Millisecond
	// lastStretch is the end of a sleep, which the runtime's timers are too coarse for.
	lastStretch = 2 * time.Millisecond
	// sharedAlarms bounds the kernel timers of an agent's consumers, each of which is an open file.
	sharedAlarms = 4
	keptRests    = 64
	// briefRests is the share of a wait in which a consumer with a queue may still have rested.
	briefRests = 0.03
)

// gate holds a consumer's deliveries back while it is paused, without its driver knowing.
type gate struct {
	shut atomic.Bool

	mu      sync.Mutex
	pauses  int
	resumed chan struct{}
}

func (g *gate) pause() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.pauses++; g.pauses == 1 {
		g.resumed = make(chan struct{})
		g.shut.Store(true)
	}
}

func (g *gate) resume() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.pauses--; g.pauses == 0 {
		g.shut.Store(false)
		close(g.resumed)
	}
}

// pass returns once the gate is open, or the connection is closing.
func (g *gate) pass(closing <-chan struct{}) {
	g.mu.Lock()
	resumed := g.resumed
	g.mu.Unlock()
	select {
	case <-resumed:
	case <-closing:
	}
}

// worker spends a consumer's time on each message. Its driver calls it from one goroutine at a time.
type worker struct {
	agent  *Applications
	time   scenario.ProcessingTime
	sigma  float64
	random *rand.Rand
	timer  *time.Timer

	woke      int64 // after the last message
	overslept int64
	// rests are the latest times in which it did not work, the earliest first. The first stands for all before it too.
	rests []rest
}

type rest struct{ from, to int64 }

// newWorker returns nil for a consumer that takes no time.
func (a *Applications) newWorker(application, consumer int) *worker {
	t := a.config.Workload.Processing.Of(application)
	if t.Longest() == 0 {
		return nil
	}
	return &worker{agent: a, time: t, sigma: t.Sigma(), random: newRandom(a.config.Seed, processingDraws, uint32(application), uint32(consumer))}
}

func (w *worker) draw() time.Duration {
	var drawn float64
	switch t := &w.time; {
	case t.Mean > 0:
		drawn = float64(t.Mean) * w.random.ExpFloat64()
	case t.Max > 0:
		drawn = float64(t.Min) + float64(t.Max-t.Min)*w.random.Float64()
	case t.Median > 0:
		drawn = float64(t.Median) * math.Exp(w.sigma*w.random.NormFloat64())
	default:
		return t.Longest()
	}
	return time.Duration(min(drawn, float64(w.time.Longest())))
}

// takeUp notes that a message's turn has come. One that was waiting is let off what the last one overslept, so errors never add up.
func (w *worker) takeUp(now int64) {
	switch {
	case now-w.woke > int64(backToBack):
		w.rest(w.woke, now)
		w.overslept = 0
	case w.overslept > int64(mostOverslept):
		w.rest(w.woke-w.overslept, now)
		w.overslept = 0
	}
}

func (w *worker) rest(from, to int64) {
	if len(w.rests) == keptRests {
		w.rests = slices.Delete(w.rests, 0, 1)
		w.rests[0].from = 0
	}
	w.rests = append(w.rests, rest{from, to})
}

// worked is how long a message that is taken up now can have queued behind others. Before the consumer last
// had nothing to do, the message was somewhere else. Brief rests are only the driver fetching more.
func (w *worker) worked(due, now int64) time.Duration {
	var rested int64
	for _, r := range slices.Backward(w.rests) {
		if r.to <= due {
			break
		}
		length := r.to - max(r.from, due)
		if float64(rested+length) > briefRests*float64(now-due) {
			return time.Duration(now - r.to - rested)
		}
		rested += length
	}
	return time.Duration(max(now-due-rested, 0))
}

// longestRest is the longest that the consumer is known to have done no work since a message was due.
func (w *worker) longestRest(due int64) (longest measure.Gap) {
	for _, r := range w.rests {
		if rest := (measure.Gap{From: max(r.from, due), To: r.to}); r.from != 0 && rest.Length() > longest.Length() {
			longest = rest
		}
	}
	return longest
}

// process returns when the message that was taken up at now is done, or the connection is closing.
func (w *worker) process(now int64, closing <-chan struct{}) {
	done := now - w.overslept + int64(w.draw())
	w.sleepUntil(done, closing)
	w.woke = w.agent.clock.Now()
	w.overslept = max(w.woke-done, 0)
}

func (w *worker) sleepUntil(done int64, closing <-chan struct{}) {
	clock := w.agent.clock
	for left := time.Duration(done - clock.Now()); left > 0; left = time.Duration(done - clock.Now()) {
		if left <= lastStretch && w.agent.sleepExactly(left) {
			continue
		}
		if left > lastStretch && w.agent.alarms != nil {
			left -= lastStretch / 2
		}
		if w.timer == nil {
			w.timer = time.NewTimer(left)
		}
		w.timer.Reset(left)
		select {
		case <-w.timer.C:
		case <-closing:
			return
		}
		if clock.Frozen != nil {
			clock.Frozen()
		}
	}
}

// openAlarms makes the timers for the ends of sleeps. Simulated time needs none.
func (a *Applications) openAlarms() {
	if a.clock.Frozen == nil && a.config.Workload.Processing.Slowest() > 0 {
		a.alarms = make(chan alarm, sharedAlarms)
		for range sharedAlarms {
			a.alarms <- newAlarm()
		}
	}
}

// sleepExactly reports whether an alarm was free. If none is, their wake-ups keep the runtime's timers on time.
func (a *Applications) sleepExactly(d time.Duration) bool {
	select {
	case alarm := <-a.alarms:
		alarm.sleep(d)
		a.alarms <- alarm
		return true
	default:
		return false
	}
}

func (a *Applications) closeAlarms() {
	for range cap(a.alarms) {
		(<-a.alarms).close()
	}
}

// PauseConsumers stops the next fraction of each application's consumers, at least one, until ResumeConsumers
// is called for the same fault. They stay connected, and hold what they have been sent.
func (a *Applications) PauseConsumers(fault int, fraction float64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, app := range a.applications {
		// One that is paused already is paused for this fault too, so each fault lasts as long as it says.
		a.paused[fault] = append(a.paused[fault], app.takeTurns(&app.nextPause, fraction, func(*consumer) bool { return true })...)
	}
	for _, c := range a.paused[fault] {
		c.gate.pause()
	}
}

// ResumeConsumers lets those go on that were paused for a fault.
func (a *Applications) ResumeConsumers(fault int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range a.paused[fault] {
		c.gate.resume()
	}
	delete(a.paused, fault)
}
