package load

import (
	"time"

	"github.com/perfrun/perfrun/internal/agent/delivery"
	"github.com/perfrun/perfrun/internal/agent/message"
	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/result/measure"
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

	// The agent's lock guards these.
	held        bool
	nextRestart int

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
func (a *application) handler(consumer int) driver.Handler {
	var arrivals []arrival
	return func(batch []driver.Delivery) {
		receipt := delivery.Receipt{At: a.agent.clock.Now(), Consumer: consumer}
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
				a.time(burst, receipt.At, messages, bytes)
				messages, bytes = 0, 0
			}
			burst, messages, bytes = &in.header, messages+1, bytes+int64(in.header.Size)
		}
	}
	if messages > 0 {
		a.time(burst, receipt.At, messages, bytes)
	}
}

// time records first deliveries that have h's stage and intended time.
func (a *application) time(h *message.Header, at, messages, bytes int64) {
	a.times.of(h.Stage).add(h.Intended, at, messages)
	gap := measure.Gap{From: a.lastReceipt, To: at, Skipped: time.Duration(h.Intended - a.latestDue)}
	stage := a.stages[h.Stage]
	if stage == nil {
		stage = &received{DrainReport: measure.DrainReport{Opening: gap}}
		a.stages[h.Stage] = stage
	} else if gap.Length() < longGap && gap.Length() > stage.LongestShortGap.Length() {
		stage.LongestShortGap = gap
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

func (a *application) progress(times *stageTimes) measure.AppProgress {
	a.checker.Lock()
	defer a.checker.Unlock()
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
