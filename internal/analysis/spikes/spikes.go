// Package spikes finds the stretches in which latency stood out, and puts each down to a cause.
// docs/spikes.md gives the rules.
package spikes

import (
	"cmp"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
)

// A spike is this many times the usual peak, and at least this much above it.
const (
	leastFactor = 5
	leastExcess = 20 * time.Millisecond
)

// Evidence is what a run recorded of its measured window.
type Evidence struct {
	// Latency and Publish are by stage. Publish is nil if the broker acknowledges nothing.
	Latency, Publish []measure.Peaks
	// Spacing is about how long a stall can last before a message meets it.
	Spacing time.Duration
	// Stalls are the agents' and the launcher's.
	Stalls   []measure.Stall
	Faults   []result.Fault
	Replicas []result.Component
	// Clues are by replica. The launcher's have the empty name.
	Clues map[string]measure.Clues
}

// span is a stretch of the run's clock.
type span struct{ from, to int64 }

func (s span) length() time.Duration { return time.Duration(max(s.to-s.from, 0)) }
func (s span) within(other span) span {
	return span{max(s.from, other.from), min(s.to, other.to)}
}
func (s span) widened(by time.Duration) span { return span{s.from - int64(by), s.to + int64(by)} }
func (s span) holds(at int64) bool           { return s.from <= at && at <= s.to }

// spike is explained by way of its slowest message.
type spike struct {
	span
	slowest span
	queued  time.Duration // of the slowest message
	held    span          // the longest that any of its messages waited while its consumer did no work
	usual   time.Duration
	stage   int
}

// excess is what there is to explain.
func (s spike) excess() time.Duration { return s.slowest.length() - s.usual }

func threshold(usual time.Duration) time.Duration { return max(leastFactor*usual, usual+leastExcess) }

// Explain gives the spikes in order of time, or nothing at all if no message arrived.
func Explain(e Evidence) ([]result.Spike, *result.SpikeSearch) {
	var all []spike
	var least time.Duration
	for stage, peaks := range e.Latency {
		if len(peaks) > 0 {
			usual := usualPeak(peaks)
			all, least = append(all, find(peaks, usual, stage)...), min(threshold(usual), cmp.Or(least, threshold(usual)))
		}
	}
	if least == 0 {
		return nil, nil
	}
	slices.SortFunc(all, func(a, b spike) int { return cmp.Compare(a.from, b.from) })
	suspects := newSuspects(e, all, least)
	highest := slices.SortedStableFunc(slices.Values(all), func(a, b spike) int { return cmp.Compare(b.slowest.length(), a.slowest.length()) })
	explained := []result.Spike{}
	for _, s := range highest[:min(len(highest), result.MaxSpikes)] {
		found := result.Spike{From: time.Unix(0, s.from).UTC(), To: time.Unix(0, s.to).UTC(), Latency: s.slowest.length().Seconds(), Side: e.side(s)}
		found.Cause, found.Component, found.Evidence = suspects.explain(s, found.Side)
		if stall, ok := s.stall(); ok && found.Cause == result.CauseProcessing {
			found.Side = e.side(stall)
			found.Cause, found.Component, found.Evidence = suspects.explain(stall, found.Side)
			found.Evidence = "a stall of " + format(stall.slowest.length()) + " left the consumers a queue; " + found.Evidence
		}
		explained = append(explained, found)
	}
	slices.SortFunc(explained, func(a, b result.Spike) int { return a.From.Compare(b.From) })
	return explained, &result.SpikeSearch{Threshold: least.Seconds(), Found: len(all)}
}

// usualPeak is the lower quartile, which stays put even if most of a stage is spent in spikes.
func usualPeak(peaks measure.Peaks) time.Duration {
	times := make([]time.Duration, len(peaks))
	for i, peak := range peaks {
		times[i] = peak.Took()
	}
	slices.Sort(times)
	return max(times[len(times)/4], 0)
}

// find joins the high peaks whose messages were on their way at the same time.
func find(peaks measure.Peaks, usual time.Duration, stage int) (found []spike) {
	for _, peak := range peaks {
		if peak.Took() < threshold(usual) {
			continue
		}
		next := spike{span: span{peak.Due, peak.Ended}, slowest: span{peak.Due, peak.Ended}, queued: peak.Queued, held: heldUp(peak), usual: usual, stage: stage}
		var reach int64
		if peak.Queued > 0 { // a queue that is still short has peaks that do not touch, slot after slot
			reach = int64(measure.Slot)
		}
		for len(found) > 0 && found[len(found)-1].to+reach > next.from {
			last := found[len(found)-1]
			found, next.from = found[:len(found)-1], min(next.from, last.from)
			if last.slowest.length() > next.slowest.length() {
				next.slowest, next.queued = last.slowest, last.queued
			}
			if last.held.length() > next.held.length() {
				next.held = last.held
			}
		}
		found = append(found, next)
	}
	return found
}

// side says whether acknowledgements were held up with the slowest message.
func (e Evidence) side(s spike) string {
	if e.Publish == nil {
		return ""
	}
	peaks := e.Publish[s.stage]
	first, _ := slices.BinarySearchFunc(peaks, s.slowest.from, func(p measure.Peak, at int64) int { return cmp.Compare(p.Ended, at) })
	for _, peak := range peaks[first:] {
		if (span{peak.Due, peak.Ended}).within(s.slowest).length() >= s.excess()/2 {
			return result.SidePublish
		}
		if peak.Ended > s.to+int64(s.slowest.length()+time.Second) {
			break
		}
	}
	return result.SideDelivery
}
