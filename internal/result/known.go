package result

import (
	"maps"
	"slices"
	"strings"
)

// Counted reports whether the run got far enough to count messages. If not, its zeros mean nothing.
func (r *Result) Counted() bool {
	d := r.Delivery
	return d.Complete || d.Sent > 0 || d.Counts != Counts{}
}

// LossKnown reports whether Delivery.Lost is a finding, and not just its zero value.
func (r *Result) LossKnown() bool {
	return !r.Delivery.NotChecked && (r.Delivery.Complete || r.Delivery.Lost > 0 || r.Status == Passed)
}

// Short names the revision for people, and is empty for none.
func (r *Revision) Short() string {
	if r == nil {
		return ""
	}
	name := r.Commit[:min(len(r.Commit), 10)]
	if r.Dirty {
		name += "+dirty"
	}
	return name
}

// LabelText writes labels as "a=1, b=2", in the order of their keys.
func LabelText(labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return strings.Join(pairs, ", ")
}

// MetricRevision tells apart the meanings that a metric has had. The first is 1.
func (r *Result) MetricRevision(name string) int { return max(1, r.MetricRevisions[name]) }
