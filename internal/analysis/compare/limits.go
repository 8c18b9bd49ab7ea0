package compare

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
)

// Limits gate on medians without a test, so they work with one run a side. They are a flag's value.
type Limits struct {
	Worsening  Effects  // against the base; "" is for every gated metric
	Thresholds []string // on the candidate alone
}

// LimitResult is how the candidate stood against one limit.
type LimitResult struct {
	Metric   string `json:"metric"`
	Limit    string `json:"limit"`
	Measured string `json:"measured"`
	Passed   bool   `json:"passed"`
}

// Set adds 10%, METRIC=10%, or a threshold as a scenario writes it.
func (l *Limits) Set(text string) error {
	if !strings.ContainsAny(text, "<>≤≥") && !strings.Contains(text, "==") {
		return l.Worsening.Set(text)
	}
	l.Thresholds = append(l.Thresholds, text)
	return nil
}

// parse checks the limits' metrics, and reads the thresholds in their units.
func (l *Limits) parse(catalog metric.Catalog) (thresholds []scenario.Threshold, err error) {
	for _, text := range l.Thresholds {
		threshold, err := scenario.ParseThreshold(text, catalog)
		if err != nil {
			return nil, fmt.Errorf("--limit: %w", err)
		}
		thresholds = append(thresholds, threshold)
	}
	return thresholds, checkMetrics("--limit", l.Worsening.metrics(), catalog)
}

func (l *Limits) String() string {
	return strings.Trim(l.Worsening.String()+","+strings.Join(l.Thresholds, ","), ",")
}

// Type names the value in help.
func (*Limits) Type() string { return "limit" }

func (c *Comparison) checkLimits(options Options, thresholds []scenario.Threshold) {
	allowed := Effects{}
	maps.Copy(allowed, options.Limits.Worsening)
	if _, ok := allowed[""]; ok {
		for _, m := range c.ordered(true) {
			allowed[m.name] = allowed.Of(m.name)
		}
		delete(allowed, "")
	}
	const noData, rounding = "no data", 1e-12
	for _, name := range slices.SortedFunc(maps.Keys(allowed), metric.Compare) {
		limit := LimitResult{Metric: name, Limit: "at most " + percent(allowed[name]) + " worse", Measured: noData}
		if m := c.Metrics[name]; m != nil && m.Verdict == Incomparable {
			continue // explainRevisions has said so
		} else if m != nil && m.onBothSides() {
			limit.Measured, limit.Passed = m.Change.String(), m.worsening(m.Change) <= allowed[name]+rounding
		}
		c.Limits = append(c.Limits, limit)
	}
	for _, threshold := range thresholds {
		name := threshold.Metric
		limit := LimitResult{Metric: name, Limit: strings.TrimSpace(strings.TrimPrefix(threshold.Text, name)), Measured: noData}
		if m := c.Metrics[name]; m != nil && m.Candidate != nil {
			limit.Measured, limit.Passed = m.Unit.Format(m.Candidate.Median), threshold.Holds(m.Candidate.Median)
		}
		c.Limits = append(c.Limits, limit)
	}
	for _, limit := range c.Limits {
		if !limit.Passed {
			c.fail(KindLimit, limit.Metric, "%s breaks its limit (%s): %s", limit.Metric, limit.Limit, limit.Measured)
		}
	}
}
