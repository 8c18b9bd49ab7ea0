package session

import (
	"context"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/analysis/spikes"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/wait"
)

// awaitStall passes over the silence that follows a stage's last message, and any in which none was due.
func (s *Session) awaitStall(ctx context.Context, since int64) (int64, error) {
	for {
		next, err := s.traffic.fleet.AwaitStall(ctx, since)
		if err != nil || since != 0 {
			return next, err
		}
		stage := s.traffic.sending.Load()
		if stage == nil {
			continue
		}
		quiet := time.Duration(stage.NextDue(next) - s.journal.clock.Now())
		if !stage.Irregular && stage.Curve == nil || quiet <= 0 {
			return next, nil
		}
		if err := wait.Sleep(ctx, quiet); err != nil {
			return 0, err
		}
		if newest, err := s.traffic.fleet.NewestDue(ctx); err != nil || newest == next && s.traffic.sending.Load() == stage {
			return s.journal.clock.Now(), err
		}
	}
}

// explainSpikes needs the result's window, faults and components.
func (s *Session) explainSpikes(stalls []measure.Stall, clues map[string]measure.Clues) {
	r, t := s.journal.result, s.traffic
	if r.Pair != nil || r.Window == nil || r.Window.Messages == 0 {
		return
	}
	w, stages := s.Scenario().Workload, t.window.stageIDs()
	evidence := spikes.Evidence{
		Latency: t.monitor.Peaks(measure.EndToEnd, stages), Stalls: slices.Concat(stalls, t.monitor.Lags()),
		Faults: r.Faults, Replicas: r.Components, Clues: clues,
		Spacing: r.Window.To.Sub(r.Window.From) / time.Duration(r.Window.Messages) * time.Duration(max(w.Gateways, w.Topics*max(w.Partitions, 1))),
	}
	if s.config.Loaded.Acknowledgement().DisabledBy == "" {
		evidence.Publish = t.monitor.Peaks(measure.Publish, stages)
	}
	r.Spikes, r.SpikeSearch = spikes.Explain(evidence)
}
