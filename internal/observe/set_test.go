package observe_test

import (
	"context"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/result/resulttest"
	"github.com/perfrun/perfrun/internal/scenario"
)

// canned is an observer that gives a fixed report.
type canned observe.Report

func (canned) Prepare(context.Context, *observe.Context) error          { return nil }
func (canned) Begin(context.Context)                                    {}
func (canned) End(context.Context)                                      {}
func (canned) Collect(context.Context)                                  {}
func (c canned) Report(context.Context, observe.Outcome) observe.Report { return observe.Report(c) }

// cacheObserver has metrics that nothing outside this test knows.
func cacheObserver(report observe.Report) observe.Table {
	return observe.Table{{
		Name: "cache",
		Metrics: func(*scenario.Scenario) []metric.Definition {
			return []metric.Definition{{Name: "cache.served." + metric.Component, Unit: metric.BytesPerSecond, HigherIsBetter: true, Description: "Read from the cache"}}
		},
		New: func(observe.Options) observe.Observer { return canned(report) },
	}}
}

// merged adds a report to r.
func merged(t *testing.T, r *result.Result, report observe.Report) *result.Result {
	t.Helper()
	var set observe.Set
	run := &observe.Context{Warn: func(w result.Warning) { r.Warnings = append(r.Warnings, w) }}
	if err := set.Prepare(t.Context(), cacheObserver(report), observe.Options{}, run); err != nil {
		t.Fatal(err)
	}
	set.Report(t.Context(), r)
	return r
}

func TestACauseReplacesTheCrashOfItsComponent(t *testing.T) {
	r := resulttest.Passed()
	lost, crash := result.Problem{Kind: result.KindLost, Component: "broker"}, result.Problem{Kind: result.KindCrash, Component: "gateways"}
	r.Problems = []result.Problem{crash, {Kind: result.KindCrash, Component: "broker"}, lost}
	cause := result.Problem{Kind: result.KindOutOfMemory, Component: "broker"}
	if merged(t, r, observe.Report{Causes: []result.Problem{cause}}); !reflect.DeepEqual(r.Problems, []result.Problem{cause, crash, lost}) {
		t.Errorf("%+v", r.Problems)
	}
}

func TestOnlyDeclaredMetricsWithDataAreTaken(t *testing.T) {
	r := merged(t, resulttest.Passed(), observe.Report{Metrics: map[string]float64{
		"cache.served.broker": 1, "cache.served.gateways": math.NaN(), "cache.misses": 2, "latency.p99": 3, "gc.pauseMax.gateways": 4,
	}})
	want := resulttest.Passed().Metrics
	want["cache.served.broker"], want["gc.pauseMax.gateways"] = 1, 4
	if !maps.Equal(r.Metrics, want) || len(r.MetricDefinitions) != 1 || r.MetricDefinitions[0].Name != "cache.served.broker" || len(r.Warnings) != 2 {
		t.Errorf("metrics %v, definitions %v, warnings %v", r.Metrics, r.MetricDefinitions, r.Warnings)
	}
}

func TestSeriesAndEventsAreBoundedAndKeepTheirPeaks(t *testing.T) {
	var report observe.Report
	long := result.Series{Name: "long"}
	for i := range 10_000 {
		long.Readings = append(long.Readings, result.Reading{At: resulttest.At(float64(i)), Value: float64(i % 7)})
		report.Events = append(report.Events, result.Event{Name: "frequent", At: resulttest.At(float64(i)), Seconds: float64(1 + i)})
	}
	long.Readings[4321].Value, long.Readings[7].Value, long.Readings[8].Value = 99, -99, math.Inf(1)
	report.Series = append(report.Series, long)
	for i := range result.MaxSeries {
		report.Series = append(report.Series, result.Series{Name: strconv.Itoa(i), Readings: long.Readings[:1]})
		report.Events = append(report.Events, result.Event{Name: strconv.Itoa(i), At: resulttest.At(0)})
	}
	r := merged(t, resulttest.Passed(), report)
	kept := r.Series[0].Readings
	if len(r.Series) != result.MaxSeries || len(kept) > result.MaxReadings || !slices.Contains(kept, long.Readings[4321]) || !slices.Contains(kept, long.Readings[7]) {
		t.Errorf("%d series, the first with %d readings or without its peak and dip", len(r.Series), len(kept))
	}
	if len(r.Events) != result.MaxEventsPerName+result.MaxEventNames-1 || r.Events[len(r.Events)-1].Seconds != 10_000 || len(r.Warnings) != 2 {
		t.Errorf("%d events, the last %+v, with warnings %v", len(r.Events), r.Events[len(r.Events)-1], r.Warnings)
	}
	resulttest.Write(t, t.TempDir(), r) // fails on a number that JSON lacks
}

func TestAGCPauseThatIsAlsoAnEventCountsOnce(t *testing.T) {
	pauses := []result.Pause{{At: resulttest.At(1).In(time.FixedZone("", 3600)), Seconds: 0.1}, {At: resulttest.At(2), Seconds: 0.2}}
	r, err := result.Read(resulttest.Write(t, t.TempDir(), merged(t, resulttest.Passed(), observe.Report{
		Profiles: map[string][]result.Profile{"broker": {{GCPauses: pauses}}}, Events: []result.Event{pauses[0].Event("broker")},
	})))
	if err != nil {
		t.Fatal(err)
	}
	if events := r.AllEvents(); !slices.Equal(events, []result.Event{pauses[0].Event("broker"), pauses[1].Event("broker")}) {
		t.Errorf("%+v", events)
	}
}
