package load

import (
	"sync/atomic"
	"time"

	"github.com/perfrun/perfrun/internal/agent/delivery"
	"github.com/perfrun/perfrun/internal/agent/message"
	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/result/metric"
)

const (
	// reportedGap is the shortest pause that Progress lists.
	reportedGap = 100 * time.Millisecond
	// longGap is the shortest that a DrainReport lists.
	longGap = time.Second
	// checkedAtOnce bounds a consumer's scratch space, and its time in the lock.
	checkedAtOnce = 128
)

// application is one subscription. It outlives its consumers' connections.
type application struct {
	agent     *Applications
	id        int
	consumers []*consumer
	occupied  atomic.Int32 // consumers that are processing or paused with a message in hand

	// The agent's lock guards these.
	held                   bool
	nextRestart, nextPause int

	// The checker's lock guards the rest.
	checker                *delivery.Checker
	stages                 [256]*received
	times                  stageTimes
	lastReceipt, latestDue int64
	joined                 int64
	gaps                   []measure.Gap // since the last Progress
	longGaps               []measure.Gap
}

// received is what has come of one stage.
type received struct {
	measure.DrainReport
	trend trend
}

// arrival is a delivery that has been verified.
type arrival struct {
	header  message.Header
	flaw    message.Flaw
	foreign bool
}

// handler returns a consumer's Handler. Checksums are verified outside the
// lock, so an application's consumers do most of their work in parallel.
// Once closing is closed, the consumer takes no more time.
func (a *application) handler(c *consumer, closing <-chan struct{}) driver.Handler {
	var arrivals []arrival
	return func(batch []driver.Delivery) {
		if c.worker != nil || c.gate.shut.Load() {
			a.handleSlowly(c, batch, closing)
			return
		}
		receipt := delivery.Receipt{At: a.agent.clock.Now(), Consumer: c.id}
		for len(batch) > 0 {
			count := min(len(batch), checkedAtOnce)
			if len(arrivals) < count {
				arrivals = make([]arrival, min(2*count, checkedAtOnce))
			}
			for i := range count {
				a.agent.verify(&batch[i], &arrivals[i])
			}
			a.count(arrivals[:count], receipt)
			batch = batch[count:]
		}
	}
}

// handleSlowly takes one message at a time. Each is received when its turn comes, and then processed.
func (a *application) handleSlowly(c *consumer, batch []driver.Delivery, closing <-chan struct{}) {
	a.occupied.Add(1)
	defer a.occupied.Add(-1)
	var in [1]arrival
	for i := range batch {
		if c.gate.shut.Load() {
			c.gate.pass(closing)
		}
		now := a.agent.clock.Now()
		if c.worker != nil {
			c.worker.takeUp(now)
		}
		a.agent.verify(&batch[i], &in[0])
		a.count(in[:], delivery.Receipt{At: now, Consumer: c.id})
		// A split message is processed once, and someone else's not at all.
		if h := &in[0].header; c.worker != nil && in[0].flaw == message.Sound && !in[0].foreign && h.Part+1 >= h.Parts {
			c.worker.process(now, closing)
		}
	}
}

func (a *application) count(arrivals []arrival, receipt delivery.Receipt) {
	a.checker.Lock()
	defer a.checker.Unlock()
	// Messages of one burst have the same latency, and are timed together.
	var burst *message.Header
	var messages, bytes int64
	for i := range arrivals {
		switch in := &arrivals[i]; {
		case in.foreign:
			a.checker.Foreign()
		case in.flaw != message.Sound:
			a.checker.Invalid(&in.header, in.flaw, receipt)
		case a.checker.Deliver(&in.header, receipt):
			if messages > 0 && (in.header.Intended != burst.Intended || in.header.Stage != burst.Stage) {
				a.time(burst, receipt, messages, bytes)
				messages, bytes = 0, 0
			}
			burst, messages, bytes = &in.header, messages+1, bytes+int64(in.header.Size)
		}
	}
	if messages > 0 {
		a.time(burst, receipt, messages, bytes)
	}
}

// time records first deliveries that have h's stage and intended time.
func (a *application) time(h *message.Header, receipt delivery.Receipt, messages, bytes int64) {
	at, times := receipt.At, a.times.of(h.Stage)
	if times.record(h.Intended, at, messages) {
		peak := measure.Peak{Due: h.Intended, Ended: at}
		if w := a.consumers[receipt.Consumer].worker; w != nil {
			peak.Queued, peak.Rest = w.worked(h.Intended, at), w.longestRest(h.Intended)
		}
		times.addPeak(peak)
	}
	gap := measure.Gap{From: a.lastReceipt, To: at, Skipped: time.Duration(h.Intended - a.latestDue)}
	stage := a.stages[h.Stage]
	if stage == nil {
		stage = &received{DrainReport: measure.DrainReport{Opening: gap}}
		a.stages[h.Stage] = stage
	} else if gap.Length() < longGap && gap.Length() > stage.LongestShortGap.Length() {
		stage.LongestShortGap = gap
	}
	if a.agent.idles && gap.Delay() > stage.LongestDelay.Delay() {
		stage.LongestDelay = gap
	}
	if gap.Length() >= longGap {
		a.longGaps = append(a.longGaps, gap)
	}
	if a.lastReceipt != 0 && gap.Length() >= reportedGap {
		a.gaps = append(a.gaps, gap)
	}
	stage.trend.add(h.Intended, at-h.Intended, messages)
	stage.Received += messages
	stage.ReceivedBytes += bytes
	stage.LastReceipt, stage.LatestReceived = max(stage.LastReceipt, at), max(stage.LatestReceived, h.Intended)
	a.lastReceipt, a.latestDue = max(a.lastReceipt, at), max(a.latestDue, h.Intended)
}

func (a *application) progress(times *stageTimes, own *[]Timing) measure.AppProgress {
	a.checker.Lock()
	defer a.checker.Unlock()
	if a.id < a.agent.config.Workload.ApplicationsApart() {
		*own = a.times.appendTo(*own, metric.OfApplication(a.id, measure.EndToEnd))
	}
	a.times.moveTo(times)
	counts, gaps := a.checker.Counts(), a.gaps
	a.gaps = nil
	return measure.AppProgress{
		Application: a.id, Received: counts.Received, Duplicates: counts.Duplicates,
		OutOfOrder: counts.OutOfOrder, Invalid: counts.Invalid, Foreign: counts.Foreign, Gaps: gaps,
	}
}

func (a *application) report(stage uint8) (measure.DrainReport, error) {
	a.checker.Lock()
	defer a.checker.Unlock()
	var report measure.DrainReport
	if s := a.stages[stage]; s != nil {
		report = s.DrainReport
		report.LatencyGrowth = s.trend.slope()
	}
	report.Application, report.Missing, report.Joined = a.id, a.checker.Missing(), a.joined
	report.LongGaps = a.longGaps
	return report, a.checker.Err()
}
