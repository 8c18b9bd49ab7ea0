package monitor

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/agent/latency"
	"github.com/perfrun/perfrun/internal/agent/load"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/scenario"
)

var loggedKinds = []string{measure.EndToEnd, measure.Publish, measure.Lag}

// logName is the histogram log of one kind of timing, in the run directory.
func logName(kind string) string { return kind + ".hlog" }

type stageKind struct {
	stage int
	kind  string
}

// timings totals the agents' histograms by stage. The logs get the same
// histograms, so their intervals add up to the measurement exactly.
type timings struct {
	dir    string
	totals map[stageKind]*latency.Histogram

	firstMeasured, lastMeasured int
	logs                        map[string]*intervalLog // by kind; empty until measuring
	flushed                     time.Time

	peaks map[stageKind]measure.Peaks // of the measured stages
	lags  []measure.Stall
}

type intervalLog struct {
	file    *os.File
	log     *latency.Log
	pending *latency.Histogram
}

func newTimings(dir string) *timings {
	return &timings{dir: dir, totals: map[stageKind]*latency.Histogram{}}
}

// add takes an agent's timings, and merges those of the kinds in fresh into it too.
func (t *timings) add(agent string, timings []load.Timing, fresh map[string]*latency.Histogram) error {
	for _, timing := range timings {
		histogram, err := latency.Decode(timing.Histogram)
		if err != nil {
			return fmt.Errorf("an agent sent a damaged histogram: %w", err)
		}
		// A late message of the warm-up is in no figure, and so is in no chart of the measurement.
		if fresh[timing.Kind] != nil && timing.Stage >= t.firstMeasured {
			fresh[timing.Kind].Merge(histogram)
		}
		if log := t.logs[timing.Kind]; log != nil && timing.Stage >= t.firstMeasured && timing.Stage <= t.lastMeasured {
			log.pending.Merge(histogram)
			t.addPeaks(agent, timing)
		}
		mergeInto(t.totals, stageKind{timing.Stage, timing.Kind}, histogram)
	}
	return nil
}

func (t *timings) addPeaks(agent string, timing load.Timing) {
	if key := (stageKind{timing.Stage, timing.Kind}); timing.Kind != measure.Lag {
		t.peaks[key] = t.peaks[key].Add(timing.Peaks...)
		return
	}
	for _, peak := range timing.Peaks {
		t.lags = append(t.lags, measure.Stall{Gap: measure.Gap{From: peak.Due, To: peak.Ended}, Agent: agent, Role: scenario.Gateways})
	}
}

func mergeInto[Key comparable](totals map[Key]*latency.Histogram, key Key, histogram *latency.Histogram) {
	if totals[key] == nil {
		totals[key] = latency.New()
	}
	totals[key].Merge(histogram)
}

func (t *timings) merged(stages []int) map[string]*latency.Histogram {
	merged := map[string]*latency.Histogram{}
	for key, histogram := range t.totals {
		if slices.Contains(stages, key.stage) {
			mergeInto(merged, key.kind, histogram)
		}
	}
	return merged
}

func (t *timings) measure(firstStage int, now time.Time) error {
	if err := t.close(); err != nil {
		return err
	}
	t.firstMeasured, t.lastMeasured, t.flushed, t.logs = firstStage, math.MaxInt, now, map[string]*intervalLog{}
	t.peaks, t.lags = map[stageKind]measure.Peaks{}, nil
	for _, kind := range loggedKinds {
		file, err := os.Create(filepath.Join(t.dir, logName(kind)))
		if err != nil {
			return err
		}
		t.logs[kind] = &intervalLog{file: file, log: latency.NewLog(file, now), pending: latency.New()}
	}
	return nil
}

func (t *timings) flush(now time.Time) (err error) {
	for _, l := range t.logs {
		if l.pending.Count() > 0 {
			err = errors.Join(err, l.log.Add(t.flushed, now, l.pending))
			l.pending = latency.New()
		}
	}
	t.flushed = now
	return err
}

func (t *timings) close() (err error) {
	for _, l := range t.logs {
		err = errors.Join(err, l.file.Close())
	}
	t.logs = nil
	return err
}
