package compare

import (
	"fmt"
	"strings"

	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
)

// conclude turns the findings into a verdict and an exit code. What the system did comes before what is unknown.
func (c *Comparison) conclude(options Options, thresholds []scenario.Threshold) {
	var found map[Verdict]bool
	if c.checkUsable() {
		found = c.checkFigures(options, thresholds)
	}
	switch {
	case c.CandidateFails():
		c.Verdict, c.ExitCode = Failed, exit.Failed
	case found[Regressed]:
		c.Verdict, c.ExitCode = Regressed, exit.Failed
	case has(c.Failures, KindLimit, KindMissing):
		c.Verdict, c.ExitCode = Failed, exit.Failed
	case has(c.Failures, KindNoEvidence):
		c.Verdict, c.ExitCode = Inconclusive, exit.Unable
	case has(c.Failures, KindUnusable, KindRevised):
		c.Verdict, c.ExitCode = Incomparable, exit.BadInput
	case len(c.Failures) > 0:
		c.Verdict, c.ExitCode = Inconclusive, exit.Failed
	case has(c.Warnings, KindInconclusive) || !found[Improved] && !found[Unchanged]:
		c.Verdict = Inconclusive
	case found[Improved]:
		c.Verdict = Improved
	default:
		c.Verdict = Unchanged
	}
}

// CandidateFails reports whether the candidate fails more runs than the base, or is less correct.
func (c *Comparison) CandidateFails() bool { return has(c.Failures, KindCorrectness, KindFailedRuns) }

func (c *Comparison) checkUsable() bool {
	usable := true
	for _, side := range c.sides() {
		if len(side.measured) == 0 {
			c.fail(KindUnusable, "", "the %s has no run with figures", side.role)
			usable = false
		}
	}
	return usable
}

// checkFigures returns the verdicts that gated metrics got.
func (c *Comparison) checkFigures(options Options, thresholds []scenario.Threshold) map[Verdict]bool {
	found := c.checkGated(options)
	c.checkLimits(options, thresholds)
	if c.Candidate.measured[0].Result.Workload.Rate.Mode == scenario.RateFind && len(options.Gates) == 0 {
		c.warn(KindSetup, "", "with rate: find each run is measured at the rate that it found, so a faster side may show more latency; to judge the rate alone, use --gate throughput.capacity")
	}
	if len(found) == 0 {
		c.fail(KindUnusable, "", "no gated metric has data; choose others with --gate")
	} else if len(found) == 1 && found[Incomparable] && !has(c.Failures, KindRevised) {
		c.fail(KindRevised, "", "the meaning of every gated metric changed; run both sides with one release of perfrun")
	}
	if undecided := c.undecided(); undecided != "" && options.Strict {
		c.doubt(true, "%s (--strict)", undecided)
	} else if undecided != "" {
		c.doubt(false, "%s", undecided)
	}
	return found
}

// checkGated returns the verdicts that gated metrics got.
func (c *Comparison) checkGated(options Options) map[Verdict]bool {
	found := map[Verdict]bool{}
	for _, name := range options.gated() {
		m := c.Metrics[name]
		switch {
		case m == nil && len(options.Gates) > 0:
			c.fail(KindUnusable, name, "%s is gated, but neither side has it; leave it out of --gate", name)
			continue
		case m == nil:
			c.warn(KindMissing, name, "%s is gated, but neither side has it", name)
			continue
		case m.Base == nil:
			c.fail(KindMissing, name, "%s is gated, but the base lacks it; run the base again, or leave it out of --gate", name)
		case m.Candidate == nil:
			c.fail(KindMissing, name, "%s is gated, but the candidate lacks it", name)
		case m.Verdict == Regressed:
			c.fail(KindRegression, name, "%s regressed by %s, from %s to %s", name, strings.TrimLeft(m.Change.String(), "+-"),
				m.Unit.Format(m.Base.Center), m.Unit.Format(m.Candidate.Center))
		}
		if m.onBothSides() {
			c.checkCoverage(m)
		}
		found[m.Verdict] = true
	}
	return found
}

// undecided names the gated metrics that more runs would settle.
func (c *Comparison) undecided() string {
	var names []string
	fewest, needed, tested := maxRunsNeeded, 0, false
	for _, m := range c.ordered(true) {
		if m.Verdict == Inconclusive && m.onBothSides() && !m.TooNoisy {
			names, needed, tested = append(names, m.name), max(needed, m.RunsNeeded), tested || m.Tested
			fewest = min(fewest, m.RunsNeeded)
		}
	}
	switch {
	case len(names) == 0:
		return ""
	case !tested:
		return fmt.Sprintf("inconclusive, with too few runs for a test: %s; make at least %d %s, or gate with --limit", strings.Join(names, ", "), needed, c.unit())
	case fewest > 0 && about(fewest) != about(needed):
		return fmt.Sprintf("inconclusive: %s; %s to %s %s would settle it, depending on the metric", strings.Join(names, ", "), about(fewest), about(needed), c.unit())
	}
	return fmt.Sprintf("inconclusive: %s; %s %s would settle it", strings.Join(names, ", "), about(needed), c.unit())
}

func about(runs int) string {
	if runs >= maxRunsNeeded {
		return "over " + metric.Integer(maxRunsNeeded)
	}
	return fmt.Sprint("about ", runs)
}
