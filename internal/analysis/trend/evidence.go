package trend

import (
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
)

// job is what is run night after night. Unlike a series, it outlasts a change of workload.
type job struct{ scenario, labels, host string }

func (t *Trend) jobOf(run runs.Run) job {
	return job{run.Result.Scenario, result.LabelText(run.Result.Labels), hostName(run.Result.Host, t.options.AnyHostName)}
}

// checkEvidence keeps a trend from being green while its latest runs failed, or say nothing.
func (t *Trend) checkEvidence(all []runs.Run) {
	dated, lastPassed := dateAll(all), map[job]datedRun{}
	newest := dated[len(dated)-1].at
	for _, run := range dated {
		if run.Passed() {
			lastPassed[t.jobOf(run.Run)] = run
		}
	}
	var failed, missing []runs.Run
	for _, run := range dated {
		switch {
		case run.Passed() || newest.Sub(run.at) > retiredAfter || t.madeGood(run, lastPassed):
		case run.Judged():
			failed = append(failed, run.Run)
		default:
			missing = append(missing, run.Run)
		}
	}
	t.reject(failed, compare.KindFailedRuns, "failed")
	t.reject(missing, compare.KindNoEvidence, "could not be read or carried out")
	for _, series := range t.Series {
		for _, m := range series.metrics {
			if m.gate == named && m.positions[len(m.positions)-1] != series.Nights-1 && series.active(newest) && series.current(lastPassed[t.jobOf(series.runs[0])].at) {
				t.fail(compare.Findingf(compare.KindNoEvidence, m.name, "%s is gated, but the newest run of %s lacks it; its report says why", m.name, series.Name))
			}
		}
	}
}

// current reports whether no later series has taken this one's place, given when its job last passed.
func (s *Series) current(lastPassed time.Time) bool {
	return !s.runs[s.Runs-1].Result.Started.Before(lastPassed)
}

// madeGood reports whether a later night has passed in this run's place. A run of the same batch is no later night.
func (t *Trend) madeGood(run datedRun, lastPassed map[job]datedRun) bool {
	later := func(other datedRun) bool {
		return other.at.After(run.at) && !repeats(run.Run, other.Run, t.dir)
	}
	if run.Judged() {
		return later(lastPassed[t.jobOf(run.Run)])
	}
	found := false
	for j, last := range lastPassed {
		switch {
		case run.Result != nil: // a run that was not carried out may not know its host
			own := t.jobOf(run.Run)
			found = found || j.scenario == own.scenario && j.labels == own.labels && later(last)
		case later(last):
			found = true
		case run.at.Sub(last.at) <= retiredAfter:
			return false // without a result, it may be a run of any job that was in use
		}
	}
	return found
}

func (t *Trend) reject(bad []runs.Run, kind compare.Kind, what string) {
	if len(bad) > 0 {
		last := bad[len(bad)-1]
		t.fail(compare.Findingf(kind, "", "%s %s, and no later night has made up for it; the last is %s: %s", termtext.Count(len(bad), "run"), what, last.Dir, last.Why()))
	}
}

// fail lets what the system did decide the exit code before what is unknown.
func (t *Trend) fail(finding compare.Finding) {
	if t.options.Recent == 0 {
		t.Warnings = append(t.Warnings, finding)
		return
	}
	t.Failures, t.ExitCode = append(t.Failures, finding), exit.Unable
	if slices.ContainsFunc(t.Failures, func(f compare.Finding) bool { return f.Kind != compare.KindNoEvidence }) {
		t.ExitCode = exit.Failed
	}
}
