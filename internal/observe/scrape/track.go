package scrape

import (
	"errors"
	"maps"
	"math"
	"time"

	"github.com/perfrun/perfrun/internal/format/promtext"
	"github.com/perfrun/perfrun/internal/result"
)

// track is one series on one replica.
type track struct {
	series
	kind    kind
	born    time.Time // when it first matched; the kind is settled then
	onPage  bool      // its name was there, whatever the labels
	refusal error     // why it is no longer followed

	steps    []step
	totals   map[string]counts // the latest of each label set
	lastSeen time.Time         // when they last matched
	level    float64           // at the scrape before
	window   counts            // what was observed since the window began
}

// step is the time that one scrape accounts for.
type step struct {
	from, to time.Time
	value    float64 // at its end, or over it; NaN if there is none
	mean     float64 // over it
	// bridge says that it spans a gap. A counter's growth is then known, but not when it came.
	bridge bool
}

// scrape is one page with what came before it.
type scrape struct {
	promtext.Page
	at        time.Time
	tried     time.Time // the scrape before, or zero
	succeeded time.Time // the good one before, or zero if growth is to count from this one
	restarted bool
}

func (t *track) add(s scrape) {
	if t.refusal != nil {
		return
	}
	if t.born.IsZero() {
		t.kind = t.kindOn(s.Page)
	}
	if t.refusal = t.unusable(s.Page, t.kind); t.refusal != nil {
		return
	}
	t.onPage = t.onPage || len(s.Samples[t.selector.Name])+len(s.Samples[t.selector.Name+"_count"]) > 0
	next, labelSets := step{from: s.tried, to: s.at}, 0
	switch t.kind {
	case level:
		var values []float64
		values, labelSets = t.levels(s.Page)
		next.value = combine(t.combine(), values)
		if next.mean = next.value; finite(t.level) && len(t.steps) > 0 && s.succeeded.Equal(s.tried) {
			next.mean = (t.level + next.value) / 2
		}
		t.level = next.value
	case periodQuantile:
		var period counts
		period, labelSets = t.period(s.Page)
		t.window.add(period)
		next.value, _ = period.quantile(t.Quantile)
	default:
		next, labelSets = t.grow(s)
	}
	t.push(next)
	if labelSets > 0 && t.born.IsZero() {
		t.born = s.at
	}
	switch {
	case labelSets > maxLabelSets:
		t.refusal, t.steps, t.totals = errTooMany, nil, nil
	case labelSets > 0 && t.kind == rate && t.Quantile > 0:
		t.refusal, t.steps = errors.New("it is a counter, which has no quantiles; remove quantile"), nil
	}
}

// push adds a step, in place of those without a value that it bridges.
func (t *track) push(next step) {
	if next.from.IsZero() {
		next.from = next.to
	}
	for len(t.steps) > 0 && t.steps[len(t.steps)-1].to.After(next.from) {
		t.steps = t.steps[:len(t.steps)-1]
	}
	t.steps = append(t.steps, next)
}

// grow takes each label set's growth on its own, so that one's reset is not hidden by the others.
// A label set that is new has grown from zero.
func (t *track) grow(s scrape) (next step, labelSets int) {
	totals := t.series.totals(s.Page, t.kind)
	if t.totals == nil || s.restarted {
		t.totals = map[string]counts{}
	}
	var grown counts
	for key, now := range totals {
		grown.add(now.since(t.totals[key]))
	}
	// Those that are missing are remembered, within a bound, since they may come back with all of their count.
	if maps.Copy(t.totals, totals); len(t.totals) > 2*maxLabelSets {
		t.totals = totals
	}
	next = step{from: s.succeeded, to: s.at, value: math.NaN(), mean: math.NaN()}
	if s.succeeded.IsZero() {
		t.lastSeen = time.Time{}
	}
	if len(totals) == 0 {
		return next, 0
	}
	if !t.lastSeen.IsZero() {
		next.from = t.lastSeen
	}
	if t.lastSeen = s.at; s.succeeded.IsZero() {
		return next, len(totals)
	}
	t.window.add(grown)
	switch t.kind {
	case mean:
		next.value = grown.sum / grown.count
	case quantile:
		next.value, _ = grown.quantile(t.Quantile)
	default:
		next.value = grown.count / s.at.Sub(next.from).Seconds()
	}
	next.mean, next.bridge = next.value, !next.from.Equal(s.tried)
	return next, len(totals)
}

// readings has a NaN at each gap. It leaves out rates over a sliver of time, which are mostly the error of its length.
func (t *track) readings(interval time.Duration) (readings []result.Reading) {
	for i, s := range t.steps {
		if i > 0 && s.from.After(t.steps[i-1].to) {
			readings = append(readings, result.Reading{At: s.from, Value: math.NaN()})
		}
		switch {
		case s.bridge:
			readings = append(readings, result.Reading{At: s.to, Value: math.NaN()})
		case t.kind == level || !finite(s.value) && s.to.Equal(s.from) || s.to.Sub(s.from) >= interval/4:
			readings = append(readings, result.Reading{At: s.to, Value: s.value * t.scale()})
		}
	}
	return readings
}
