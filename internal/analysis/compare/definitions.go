package compare

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/result/runs"
)

// Definitions is what the runs define beyond the built-in metrics. Where they disagree, the first run counts.
func Definitions(all []runs.Run) (catalog metric.Catalog) {
	seen := map[string]bool{}
	for _, run := range all {
		if run.Result == nil {
			continue
		}
		for _, d := range run.Result.MetricDefinitions {
			if !seen[d.Name] {
				seen[d.Name], catalog = true, append(catalog, d)
			}
		}
	}
	return catalog
}

// define gives the definition of each metric that the runs agree on, and a finding for each that they do not.
func define(measured []runs.Run) (agreed map[string]metric.Definition, redefined []Finding) {
	agreed = map[string]metric.Definition{}
	firstIn, conflicts := map[string]string{}, map[string]Finding{}
	for _, run := range measured {
		for name := range run.Result.Metrics {
			d, _, known := run.Result.MetricDefinitions.Lookup(name)
			first, seen := agreed[name]
			switch {
			case !known:
			case !seen:
				agreed[name], firstIn[name] = d, run.Dir
			case !d.Alike(first):
				conflicts[name] = Findingf(KindRedefined, name, "%s cannot be compared, as it is defined differently in %s (%s) and in %s (%s)",
					name, firstIn[name], first.Scale(), run.Dir, d.Scale())
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(conflicts)) {
		delete(agreed, name)
		redefined = append(redefined, conflicts[name])
	}
	return agreed, redefined
}

// howToAgree says what would give a metric one definition on both sides.
func howToAgree(catalog metric.Catalog, name string) string {
	if d, _, _ := catalog.Lookup(name); d.Source != "" {
		return "give its series the same settings on both sides"
	}
	return "run both sides with one release of perfrun"
}

// explainRevisions says which built-in metrics mean different things in different runs, and how.
// One that was asked for by name, or under --strict, fails: a gate that was not applied did not pass.
func (c *Comparison) explainRevisions(options Options) {
	var failures, warnings Revised
	for _, m := range slices.Concat(c.ordered(true), c.ordered(false)) {
		if m.Verdict == Incomparable {
			to := &warnings
			if m.Gated && options.Strict || slices.Contains(options.Gates, m.name) || slices.Contains(options.Limits.Worsening.metrics(), m.name) {
				to = &failures
			}
			to.Add(m.name, "is not judged, as its meaning changed (revision %d in the base, %d in the candidate): %s; run both sides with one release of perfrun",
				m.Base.Revision, m.Candidate.Revision, metric.HowRevised(m.name, m.Base.Revision, m.Candidate.Revision))
		}
		for i, sample := range []*Sample{m.Base, m.Candidate} {
			side, earlier := c.sides()[i], 0
			for _, run := range side.measured {
				if _, has := run.Result.Metrics[m.name]; has && sample != nil && run.Result.MetricRevision(m.name) != max(sample.Revision, 1) {
					earlier++
				}
			}
			if earlier > 0 {
				warnings.Add(m.name, "had an earlier meaning in %d of the %s's runs, whose values are left out", earlier, side.role)
			}
		}
	}
	c.Failures, c.Warnings = append(c.Failures, failures.Findings()...), append(c.Warnings, warnings.Findings()...)
}

// Revised gathers the metrics of which the same is said, since one change of meaning can touch dozens.
type Revised struct {
	sayings []string
	metrics map[string][]string
}

// Add says something of a metric. The text follows its name.
func (r *Revised) Add(name, format string, args ...any) {
	saying := fmt.Sprintf(format, args...)
	if r.metrics == nil {
		r.metrics = map[string][]string{}
	}
	if r.metrics[saying] == nil {
		r.sayings = append(r.sayings, saying)
	}
	r.metrics[saying] = append(r.metrics[saying], name)
}

// Findings has one finding for each thing said.
func (r *Revised) Findings() (all []Finding) {
	for _, saying := range r.sayings {
		names := r.metrics[saying]
		finding := Findingf(KindRevised, names[0], "%s %s", names[0], saying)
		if len(names) > 1 {
			finding.Message += ". The same holds for " + strings.Join(names[1:], ", ")
		}
		all = append(all, finding)
	}
	return all
}
