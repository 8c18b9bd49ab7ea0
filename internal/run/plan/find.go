package plan

import (
	"math"
	"time"

	"github.com/perfrun/perfrun/internal/agent/load"
	"github.com/perfrun/perfrun/internal/analysis/verdict"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/run/session"
)

const (
	longestProbe = 10 * time.Second
	// A rate that a short probe held may not last. It is then lowered and tried again.
	confirmations = 6
	backOff       = 0.85
)

// findCapacity searches with short probes for the highest rate that holds. The
// measured window is the full-length stage that confirms it.
func findCapacity(s *session.Session) error {
	length := longestProbe
	if duration := s.Scenario().Workload.Duration.Std(); duration > 0 {
		length = min(length, duration)
	}
	// Flat out, slow consumers would be left with a backlog that spoils every later probe.
	phase, first := "probe flat out", load.Stage{Rate: s.Scenario().Workload.ConsumerCapacity(), Duration: length}
	if first.Rate > 0 {
		phase = "probe at the consumers' limit"
	}
	flatOut, err := trial(s, phase, first)
	if err != nil {
		return err
	}
	rate, err := verdict.Search(flatOut.Metrics()[flatOut.Throughput()], func(rate float64) (bool, error) {
		m, err := trial(s, "probe at "+metric.PerSecond.Format(rate), load.Stage{Rate: rate, Duration: length})
		return err == nil && held(s, m), err
	})
	for tries := 0; err == nil && rate >= 1 && tries < confirmations; tries++ {
		s.Say("confirming " + metric.PerSecond.Format(rate))
		window, err := measureAt(s, rate)
		if err != nil || held(s, window) {
			return err
		}
		rate = math.Floor(rate * backOff)
	}
	return err
}
