package session

import (
	"context"

	"github.com/perfrun/perfrun/internal/analysis/verdict"
	"github.com/perfrun/perfrun/internal/result"
)

// judge completes the result with the verdict and the observers' reports.
func (s *Session) judge(ctx context.Context) {
	r := s.journal.result
	if s.cluster != nil {
		for _, m := range s.cluster.Members {
			r.Components = append(r.Components, m.Describe())
		}
	}
	evidence := verdict.Evidence{Scenario: s.Scenario(), Broker: s.broker(), Delivery: r.Delivery, Clocks: r.Clocks}
	if t := s.traffic; t != nil && t.monitor != nil {
		evidence.Trials, evidence.History, evidence.Faults = t.trials, t.history, t.injector.Applied()
		evidence.MemoryPeaks, evidence.LongestPoll = t.meters.Peaks(), t.monitor.LongestPoll()
		_, evidence.MaxBacklog = t.monitor.Latest()
		if t.complete && t.window != nil && t.window.drained {
			evidence.Window = &t.window.Measurement
		}
	}
	found := verdict.Judge(evidence)
	r.Metrics, r.Faults = found.Metrics, found.Faults
	s.journal.fail(found.Problems...)
	s.journal.warn(found.Warnings...)
	s.observers.Report(ctx, r)

	if evidence.Window == nil {
		clear(r.Metrics) // figures of half a run would be compared as if they were whole
	}
	thresholds, broken := verdict.Thresholds(s.Scenario().Thresholds, r.Metrics, r.MetricDefinitions)
	if r.Thresholds = thresholds; evidence.Window != nil {
		s.journal.fail(broken...)
	}
	if s.caller.Err() != nil && len(r.Problems) == 0 {
		s.journal.fail(result.Problem{Kind: result.KindInterrupted, Message: "interrupted after the measurement, whose figures are whole"})
	}
	s.journal.phase("", nil)
	r.Status = verdict.Status(r.Problems)
}
