// Package monitor follows a run as it goes: it polls the agents, writes the
// samples and histogram logs, and meters the components.
package monitor

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/agent/latency"
	"github.com/perfrun/perfrun/internal/agent/load"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/run/fleet"
	"github.com/perfrun/perfrun/internal/scenario"
)

const (
	sampleInterval = time.Second
	// FineInterval is how often a run with faults is polled, and so the precision of a recovery time.
	FineInterval  = 200 * time.Millisecond
	maxSendErrors = 5
)

// Config is what a monitor follows.
type Config struct {
	Dir    string
	Fleet  *fleet.Fleet
	Meters *Meters
	Now    func() time.Time
	// OnPoll, if set, has the agents polled every FineInterval.
	OnPoll   func(measure.Poll)
	OnSample func(result.Sample, measure.Poll)
}

// Monitor is safe for concurrent use.
type Monitor struct {
	Config
	samples *os.File
	// polling keeps polls in order. mu is not held while an agent answers, so a slow one delays no reader.
	polling chan struct{}

	mu            sync.Mutex
	timings       *timings
	latest        measure.Poll
	sampled       measure.Poll                  // at the last sample
	recent        map[string]*latency.Histogram // by kind, since the last sample
	maxBacklog    int64
	recentBacklog int64 // the largest backlog since TakeBacklog
	stalls        []measure.Stall
	fileErr       error
}

// New opens the run's sample file.
func New(config Config) (*Monitor, error) {
	samples, err := os.Create(filepath.Join(config.Dir, result.SamplesFile))
	if err != nil {
		return nil, err
	}
	start := measure.Poll{At: config.Now()}
	return &Monitor{Config: config, samples: samples, polling: make(chan struct{}, 1), timings: newTimings(config.Dir), latest: start, sampled: start, recent: map[string]*latency.Histogram{}}, nil
}

// Run polls until stop is closed, or an agent fails to answer.
func (m *Monitor) Run(ctx context.Context, stop <-chan struct{}) error {
	interval := sampleInterval
	if m.OnPoll != nil {
		interval = FineInterval
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for ticks := time.Duration(1); ; ticks++ {
		select {
		case <-stop:
			return nil
		case <-ticker.C:
		}
		if _, err := m.poll(ctx, ticks*interval%sampleInterval == 0); err != nil {
			return err
		}
	}
}

// Poll asks the agents now.
func (m *Monitor) Poll(ctx context.Context) (measure.Poll, error) { return m.poll(ctx, false) }

func (m *Monitor) poll(ctx context.Context, sample bool) (measure.Poll, error) {
	m.polling <- struct{}{} // each poll has a deadline, so this wait has one
	defer func() { <-m.polling }()
	answers, err := m.Fleet.Progress(ctx)
	counts := measure.Poll{At: m.Now()}

	m.mu.Lock()
	defer m.mu.Unlock()
	fresh := map[string]*latency.Histogram{measure.EndToEnd: latency.New(), measure.Publish: latency.New()}
	agents := m.Fleet.All()
	for i, answer := range answers {
		role := scenario.Gateways
		if i >= len(m.Fleet.Gateways) {
			role = scenario.Applications
		}
		for _, stall := range answer.Stalls {
			m.stalls = append(m.stalls, measure.Stall{Gap: stall, Agent: agents[i].Name, Role: role})
		}
		addTo(&counts, answer)
		if len(m.Fleet.Applications) == 0 {
			answer.Timings = withAnswersAsLatency(answer.Timings)
		}
		err = errors.Join(err, m.timings.add(agents[i].Name, answer.Timings, fresh))
	}
	if err != nil {
		return m.latest, err
	}
	slices.SortFunc(counts.Apps, func(a, b measure.AppProgress) int { return a.Application - b.Application })
	counts.P99 = fresh[measure.EndToEnd].Percentile(99)
	for kind, histogram := range fresh {
		mergeInto(m.recent, kind, histogram)
	}
	m.latest = counts
	if m.OnPoll != nil {
		m.OnPoll(counts)
	}
	if sample {
		m.writeSample()
	}
	return counts, m.fileErr
}

// withAnswersAsLatency is for requests that nothing receives, whose way ends with the answer.
func withAnswersAsLatency(timings []load.Timing) []load.Timing {
	for _, timing := range timings {
		if timing.Kind == measure.Publish {
			timing.Kind = measure.EndToEnd
			timings = append(timings, timing)
		}
	}
	return timings
}

func addTo(c *measure.Poll, p load.Progress) {
	c.Sends.Sent += p.Sends.Sent
	c.Sends.Acknowledged += p.Sends.Acknowledged
	c.Held = max(c.Held, p.Held)
	c.Sends.AcknowledgedBytes += p.Sends.AcknowledgedBytes
	c.Sends.Failed += p.Sends.Failed
	c.Sends.Unknown += p.Sends.Unknown
	for _, reason := range p.Sends.Errors {
		if len(c.Sends.Errors) < maxSendErrors && !slices.Contains(c.Sends.Errors, reason) {
			c.Sends.Errors = append(c.Sends.Errors, reason)
		}
	}
	c.Apps = append(c.Apps, p.Apps...)
}

func (m *Monitor) writeSample() {
	now, before := m.latest, m.sampled
	seconds := now.At.Sub(before.At).Seconds()
	// Rates over a very short interval are noise, so the interval becomes part of the next sample.
	if seconds < sampleInterval.Seconds()/4 {
		return
	}
	sample := result.Sample{
		At: now.At, Seconds: seconds,
		Sent:       float64(now.Sends.Sent-before.Sends.Sent) / seconds,
		Published:  float64(now.Sends.Acknowledged-before.Sends.Acknowledged) / seconds,
		Delivered:  float64(now.Slowest()-before.Slowest()) / seconds,
		Backlog:    max(now.Sends.Acknowledged-now.Slowest(), 0),
		Latency:    percentiles(m.recent[measure.EndToEnd]),
		Publish:    percentiles(m.recent[measure.Publish]),
		Components: m.Meters.latest(),
	}
	if len(m.Fleet.Applications) == 0 {
		sample.Backlog, sample.SendsOnly = 0, true
	}
	clear(m.recent)
	m.sampled, m.maxBacklog = now, max(m.maxBacklog, sample.Backlog)
	m.recentBacklog = max(m.recentBacklog, sample.Backlog)
	if m.fileErr == nil {
		m.fileErr = errors.Join(json.NewEncoder(m.samples).Encode(sample), m.timings.flush(now.At))
	}
	m.OnSample(sample, now)
}

func percentiles(h *latency.Histogram) *result.Latency {
	if h == nil || h.Count() == 0 {
		return nil
	}
	return &result.Latency{P50: h.Percentile(50), P99: h.Percentile(99), Max: h.Max()}
}

// Measure starts the measurement anew: from this stage on, timings go to the histogram logs.
func (m *Monitor) Measure(firstStage int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.maxBacklog = 0
	return m.timings.measure(firstStage, m.Now())
}

// Timings merges what has been polled of the given stages, by kind.
func (m *Monitor) Timings(stages []int) map[string]measure.Distribution {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := map[string]measure.Distribution{}
	for kind, histogram := range m.timings.merged(stages) {
		all[kind] = histogram
	}
	return all
}

// Curves is Timings as the result has them.
func (m *Monitor) Curves(stages []int) map[string]result.Timing {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := map[string]result.Timing{}
	for kind, h := range m.timings.merged(stages) {
		timing := result.Timing{Count: h.Count(), Overflow: h.Overflow(), Negative: h.Negative(), Curve: h.Curve()}
		if slices.Contains(loggedKinds, kind) {
			timing.Log = logName(kind)
		}
		all[kind] = timing
	}
	return all
}

// Peaks gives those of one kind for each of the given measured stages.
func (m *Monitor) Peaks(kind string, stages []int) (all []measure.Peaks) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, stage := range stages {
		all = append(all, m.timings.peaks[stageKind{stage, kind}])
	}
	return all
}

// Lags lists the times in the measured stages when a gateway was late with nothing to wait for.
func (m *Monitor) Lags() []measure.Stall {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.timings.lags
}

// Latest is the last whole poll, and the largest sampled backlog since Measure.
func (m *Monitor) Latest() (counts measure.Poll, maxBacklog int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.latest, m.maxBacklog
}

// TakeBacklog is the largest sampled backlog since the call before.
func (m *Monitor) TakeBacklog() (largest int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	largest, m.recentBacklog = m.recentBacklog, 0
	return largest
}

// Stalls lists the times that an agent did not run.
func (m *Monitor) Stalls() []measure.Stall {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stalls
}

// EndMeasure keeps stages after this one out of the histogram logs.
func (m *Monitor) EndMeasure(lastStage int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.timings.lastMeasured = lastStage
}

// Close writes the last sample and finishes the files.
func (m *Monitor) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.writeSample()
	return errors.Join(m.fileErr, m.timings.flush(m.Now()), m.timings.close(), m.samples.Close())
}
