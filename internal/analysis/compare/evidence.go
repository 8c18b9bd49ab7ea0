package compare

import (
	"fmt"

	"github.com/perfrun/perfrun/internal/analysis/stats"
	"github.com/perfrun/perfrun/internal/result/runs"
)

// checkEvidence keeps a gate from being green on missing or bad evidence.
func (c *Comparison) checkEvidence(strict bool) {
	c.checkCorrectness(strict)
	c.checkFailedRuns(strict)
	c.checkMissingRuns()
	c.checkTurns(strict)
}

// checkFailedRuns keeps a candidate from passing on the runs that survived.
func (c *Comparison) checkFailedRuns(strict bool) {
	before, baseTotal := c.Base.failed(), len(c.Base.judged)
	after, total := c.Candidate.failed(), len(c.Candidate.judged)
	baseCrashed, crashed := baseTotal-len(c.Base.measured), total-len(c.Candidate.measured)
	if 2*baseCrashed > baseTotal && baseCrashed < baseTotal {
		c.fail(KindUnusable, "", "%d of %d runs of the base failed without figures, so it is no measure; mend it, or choose another", baseCrashed, baseTotal)
	}
	switch {
	case after == 0:
	case after == total:
		c.fail(KindFailedRuns, "", "no run of the candidate passed")
	case baseTotal == 0:
		c.fail(KindFailedRuns, "", "%d of %d runs of the candidate failed", after, total)
	case before == 0 || moreOften(before, baseTotal, after, total):
		c.fail(KindFailedRuns, "", "the candidate fails more often: %d of %d runs, against %d of %d", after, total, before, baseTotal)
	case baseCrashed < before && crashed*baseTotal > baseCrashed*total: // the base's broken thresholds excuse no crash
		c.fail(KindFailedRuns, "", "the candidate fails without figures more often: %d of %d runs, against %d of %d", crashed, total, baseCrashed, baseTotal)
	default:
		c.doubt(strict || after*baseTotal > before*total || 2*after > total,
			"%d of %d runs of the candidate failed, and %d of %d of the base; mend what fails on both sides", after, total, before, baseTotal)
	}
}

// checkMissingRuns blames neither side for a run that says nothing of the system, and lets neither pass without it.
func (c *Comparison) checkMissingRuns() {
	for _, side := range c.sides() {
		if n := len(side.all) - len(side.judged); n > 0 {
			c.fail(KindNoEvidence, "", "%d of %d runs of the %s are absent, unreadable or were not carried out; make them again, or remove their folders and their names in %s",
				n, len(side.all), side.role, runs.PlanFile)
		}
	}
}

// checkCoverage keeps a gated metric from being judged on the few runs that have it.
func (c *Comparison) checkCoverage(m *Metric) {
	before, baseTotal := c.Base.having(m.name), len(c.Base.measured)
	after, total := c.Candidate.having(m.name), len(c.Candidate.measured)
	const text = "%s is in only %d of %d base runs and %d of %d candidate runs"
	switch {
	case after*baseTotal < before*total || 2*before < baseTotal:
		c.fail(KindNoEvidence, m.name, text+"; the reports of the others say why", m.name, before, baseTotal, after, total)
	case before+after < baseTotal+total:
		c.warn(KindMissing, m.name, text, m.name, before, baseTotal, after, total)
	}
}

func moreOften(before, baseTotal, after, total int) bool {
	const rounding = 1e-9
	return stats.MoreOften(before, baseTotal, after, total) <= stats.Alpha+rounding
}

// Failures tells the ways in which the side's runs went wrong apart: by the kind of their first problem, its
// component and that one's exit code, whether the load had begun, and what they did to messages. Each has the text of one run's cause.
func (s *Side) Failures() map[string]string {
	ways := map[string]string{}
	for _, run := range s.judged {
		r := run.Result
		if len(r.Problems) > 0 {
			way := fmt.Sprint(r.Problems[0].Kind, " ", r.Problems[0].Component, " ", r.Delivery.Sent > 0)
			for _, component := range r.Components {
				if component.Name == r.Problems[0].Component && len(component.Exits) > 0 {
					way += fmt.Sprint(" ", component.Exits[len(component.Exits)-1].Code)
				}
			}
			ways[way] = r.Problems[0].Message
			continue
		}
		for _, violation := range violations {
			if n, _ := violation.count(r.Delivery); n > 0 {
				ways[string(violation.kind)] = "it " + violation.verb + " " + violation.what
			}
		}
	}
	return ways
}

func (s *Side) failed() (n int) {
	for _, run := range s.judged {
		if !run.Passed() {
			n++
		}
	}
	return n
}

func (s *Side) having(name string) (n int) {
	for _, run := range s.measured {
		if _, ok := run.Result.Metrics[name]; ok {
			n++
		}
	}
	return n
}
