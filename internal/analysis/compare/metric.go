package compare

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/perfrun/perfrun/internal/analysis/stats"
	"github.com/perfrun/perfrun/internal/result/metric"
)

// Metric is one figure on both sides.
type Metric struct {
	Verdict Verdict `json:"verdict"`
	Gated   bool    `json:"gated"`
	// Tested is false when there are too few runs for an interval.
	Tested         bool        `json:"tested"`
	Unit           metric.Unit `json:"unit"`
	HigherIsBetter bool        `json:"higherIsBetter"`
	MinEffect      float64     `json:"minEffect"`

	Base      *Sample `json:"base"` // null without data
	Candidate *Sample `json:"candidate"`

	Change     Change    `json:"change"` // of the Center
	Interval   *Interval `json:"interval"`
	P          *float64  `json:"p"` // adjusted for the other metrics
	RunsNeeded int       `json:"runsNeeded,omitempty"`
	// Overwhelming marks a verdict that rests on the size of the change, where the test could give none.
	Overwhelming bool `json:"overwhelming,omitempty"`
	// TooNoisy marks an inconclusive tail percentile that the verdict of a paired comparison leaves out.
	TooNoisy bool `json:"tooNoisy,omitempty"`

	name  string
	pairs *stats.Paired // nil unless its runs are paired
}

// Sample is one side's values, one a run.
type Sample struct {
	Median float64 `json:"median"`
	// Center is the median or, for paired runs, the geometric mean.
	Center float64   `json:"center"`
	Values []float64 `json:"values"`
	// Revision is that of the metric's meaning. It is the latest among the side's runs, and only those enter Values.
	Revision int `json:"revision"`

	runs []string
}

func (s *Sample) add(run string, value float64) {
	s.Values, s.runs = append(s.Values, value), append(s.runs, run)
}

// Interval is a 95% confidence interval.
type Interval struct {
	Low  Change `json:"low"`
	High Change `json:"high"`
}

// Change is a share of the base: 0.05 is 5% more. It is infinite from zero, and then null in JSON.
type Change float64

func (c Change) finite() bool { return !math.IsNaN(float64(c)) && !math.IsInf(float64(c), 0) }

// MarshalJSON writes null for what JSON has no number for.
func (c Change) MarshalJSON() ([]byte, error) {
	if !c.finite() {
		return []byte("null"), nil
	}
	return json.Marshal(float64(c))
}

func (c Change) String() string {
	switch {
	case math.IsInf(float64(c), -1):
		return "-∞"
	case !c.finite():
		return "+∞"
	case c == 0:
		return "0%"
	case math.Abs(float64(c)) >= 1:
		return fmt.Sprintf("%+.0f%%", c*100)
	}
	return fmt.Sprintf("%+.1f%%", c*100)
}

func (m *Metric) onBothSides() bool { return m.Base != nil && m.Candidate != nil }

// compares reports whether a run's value has the meaning that both sides share.
func (m *Metric) compares(run string) bool {
	in := func(s *Sample) bool { return s != nil && slices.Contains(s.runs, run) }
	return m.Verdict != Incomparable && (in(m.Base) || in(m.Candidate))
}

// worsening is a change with its sign turned so that worse is positive.
func (m *Metric) worsening(change Change) float64 {
	if m.HigherIsBetter {
		return -float64(change)
	}
	return float64(change)
}

// Worsening gives the change of a tested metric and the two ends of its interval, with worse as positive.
func (m *Metric) Worsening() (change, best, worst float64) {
	low, high := m.worsening(m.Interval.Low), m.worsening(m.Interval.High)
	return m.worsening(m.Change), min(low, high), max(low, high)
}

// measure compares the metrics that have a definition. Without one, it is unknown whether higher or lower is better.
func (c *Comparison) measure(definitions map[string]metric.Definition, options Options) {
	before, after := c.Base.samples(), c.Candidate.samples()
	c.Metrics = map[string]*Metric{}
	var gated, components, others []*Metric
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		definition := definitions[name]
		m := &Metric{
			name: name, Verdict: Inconclusive, Gated: slices.Contains(options.gated(), name), MinEffect: options.MinEffect.Of(name),
			Unit: definition.Unit, HigherIsBetter: definition.HigherIsBetter, Base: before[name], Candidate: after[name], Change: Change(math.NaN()),
		}
		if c.Metrics[name] = m; !m.onBothSides() {
			continue
		}
		switch m.keepPairs(c.pairs); {
		case m.Base.Revision != m.Candidate.Revision:
			m.Verdict = Incomparable
		case m.Gated && slices.Contains(options.parts, name) && len(options.Gates) == 0:
			components = append(components, m)
		case m.Gated:
			gated = append(gated, m)
		default:
			others = append(others, m)
		}
	}
	// As one family, a cluster's components would leave five runs a side no chance. Half of
	// each family's false findings are improvements, so false alarms stay within Alpha.
	judge(gated, stats.Holm)
	judge(components, stats.Holm)
	// Holm's rule over dozens of metrics would silence all of them at five runs
	// a side. These gate nothing, so it is enough that few findings are false.
	judge(others, stats.BenjaminiHochberg)
}

func (s *Side) samples() map[string]*Sample {
	samples := map[string]*Sample{}
	for _, run := range s.measured {
		for name, value := range run.Result.Metrics {
			if _, _, known := run.Result.MetricDefinitions.Lookup(name); !known {
				continue
			}
			revision := run.Result.MetricRevision(name)
			if samples[name] == nil || samples[name].Revision < revision {
				samples[name] = &Sample{Revision: revision}
			}
			if sample := samples[name]; sample.Revision == revision {
				sample.add(run.Dir, value)
			}
		}
	}
	for _, sample := range samples {
		sample.Median = stats.Median(sample.Values)
		sample.Center = sample.Median
	}
	return samples
}

// ordered lists the gated metrics or the others, in the order of reports.
func (c *Comparison) ordered(gated bool) []*Metric {
	var list []*Metric
	for _, m := range c.Metrics {
		if m.Gated == gated {
			list = append(list, m)
		}
	}
	slices.SortFunc(list, func(a, b *Metric) int { return metric.Compare(a.name, b.name) })
	return list
}
