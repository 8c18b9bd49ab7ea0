// Package observetest is the conformance suite that every observer passes.
package observetest

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"testing"

	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
)

var replicas = []string{"gateways-1", "gateways-2", "applications"}

// Check takes an observer through each way that a run can go.
func Check(t *testing.T, definition observe.Definition) {
	prepared := func(t *testing.T, replicas ...string) *fakeRun {
		r := newRun(t, replicas...)
		if err := r.observers.Prepare(t.Context(), observe.Table{definition}, observe.Options{}, &r.Context); err != nil {
			t.Fatal(err)
		}
		return r
	}
	whole := func(t *testing.T, replicas ...string) *result.Result {
		r := prepared(t, replicas...)
		r.start()
		window := r.measure(t.Context())
		r.observers.End(t.Context())
		return checkAccepted(t, r.finish(t.Context(), window))
	}

	t.Run("declarations", func(t *testing.T) {
		// perfrun list asks without a scenario.
		for _, s := range []*scenario.Scenario{{}, newRun(t, replicas...).Scenario} {
			checkDeclarations(t, observe.Table{definition}.Metrics(s))
		}
	})
	t.Run("components in another order", func(t *testing.T) {
		reversed := slices.Clone(replicas)
		slices.Reverse(reversed)
		if first, second := canonical(t, whole(t, replicas...)), canonical(t, whole(t, reversed...)); first != second {
			t.Errorf("the order of the targets changes the result from\n%s\nto\n%s", first, second)
		}
	})
	t.Run("no window", func(t *testing.T) {
		r := prepared(t, replicas...)
		r.start()
		checkUnmeasured(t, r.finish(t.Context(), nil))
	})
	t.Run("nothing started", func(t *testing.T) {
		checkUnmeasured(t, prepared(t, replicas...).finish(t.Context(), nil))
	})
	t.Run("a failed Prepare", func(t *testing.T) {
		// The engine cannot look into this image, and the context has ended.
		r := newRun(t, "broker")
		r.Targets[0].Component.Memory.HeapDump = true
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_ = r.observers.Prepare(ctx, observe.Table{definition}, observe.Options{}, &r.Context) // an observer that needs neither succeeds
		checkUnmeasured(t, r.finish(t.Context(), nil))
	})
	t.Run("a window that never ends", func(t *testing.T) {
		r := prepared(t, replicas...)
		r.start()
		checkAccepted(t, r.finish(t.Context(), r.measure(t.Context())))
	})
	t.Run("several windows", func(t *testing.T) {
		r := prepared(t, replicas...)
		r.start()
		var window *result.Window
		for range 2 {
			window = r.measure(t.Context())
			r.observers.End(t.Context())
		}
		checkAccepted(t, r.finish(t.Context(), window))
	})
}

var (
	metricName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)+$`)
	units      = []metric.Unit{metric.PerSecond, metric.BytesPerSecond, metric.Seconds, metric.Bytes, metric.Count, metric.Ratio, metric.Cores}
)

func checkDeclarations(t *testing.T, declared metric.Catalog) {
	for i, d := range declared {
		if !metricName.MatchString(d.Name) || !slices.Contains(units, d.Unit) || d.Description == "" {
			t.Errorf("%+v needs a name with a dot, one of package metric's units, and a description", d)
		}
		if _, _, taken := declared[:i].Lookup(d.Name); taken {
			t.Errorf("%s is built in, or declared twice", d.Name)
		}
	}
}

// checkAccepted checks that the whole report was taken, and that it names only the run's replicas.
func checkAccepted(t *testing.T, r *result.Result) *result.Result {
	t.Helper()
	known := func(name string) bool {
		return name == "" || slices.ContainsFunc(r.Components, func(c result.Component) bool { return c.Name == name })
	}
	for _, warning := range r.Warnings {
		if warning.Kind == result.KindObserver {
			t.Error(warning.Message)
		}
	}
	for _, s := range r.Series {
		if s.Name == "" || !known(s.Component) || !slices.Contains(units, s.Unit) {
			t.Errorf("the series %q of %q in %q needs a name, a target's name or none, and one of package metric's units", s.Name, s.Component, s.Unit)
		}
	}
	for _, e := range r.Events {
		if e.Name == "" || !known(e.Component) || e.At.IsZero() || e.Seconds < 0 {
			t.Errorf("the event %+v needs a name, a target's name or none, a time, and a length of zero or more", e)
		}
	}
	if len(r.Problems) > 0 {
		t.Errorf("it fails a healthy run: %+v", r.Problems)
	}
	return r
}

func checkUnmeasured(t *testing.T, r *result.Result) {
	t.Helper()
	if checkAccepted(t, r); len(r.Metrics) > 0 {
		t.Errorf("metrics without a measured window: %v", r.Metrics)
	}
}

// canonical is a result as text, without the order of its lists.
func canonical(t *testing.T, r *result.Result) string {
	slices.SortFunc(r.Series, func(a, b result.Series) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Component, b.Component))
	})
	slices.SortFunc(r.Events, func(a, b result.Event) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Component, b.Component))
	})
	r.Warnings = nil
	text, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
