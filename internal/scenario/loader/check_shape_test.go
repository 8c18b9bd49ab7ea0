package loader

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/scenario"
)

func TestAShapeAndARateReplaceEachOther(t *testing.T) {
	writeFiles(t, "ramp.yaml", "extends: [quickstart]\nworkload:\n  shape: [{rate: 1.1250, for: 8s}, {to: 2k/s, for: 2s}, {rate: 0, for: 1s}]\n  keys: {zipf: 0}\n  processing: [{min: 0s, max: 1ms}, 0s]\n  arrivals: even\n")
	over := mustLoad(t, "ramp.yaml", Options{})
	w := over.Scenario.Workload
	if length, _ := w.Measured(); w.Rate.Mode != scenario.RateShape || length != 11*time.Second || *w.Shape[1].From != 1.125 || !over.Scenario.Draws() {
		t.Errorf("%+v", w)
	}
	under := mustLoad(t, "ramp.yaml", Options{Set: []string{"workload.duration=3s", "workload.rate=7", "workload.keys=even", "workload.processing=1ms"}}).Scenario
	if w := under.Workload; w.Shape != nil || w.Rate.PerSecond[0] != 7 || w.Duration.Std() != 3*time.Second || under.Draws() {
		t.Errorf("%+v", w)
	}
	hot := mustLoad(t, "ramp.yaml", Options{Set: []string{"workload.keys={hot: 1%, share: 50%}", "workload.shape[0].rate=9"}}).Scenario.Workload
	if *hot.Keys != (scenario.Keys{Hot: 0.01, Share: 0.5}) || *hot.Shape[1].From != 9 {
		t.Errorf("%+v", hot)
	}
	if again := reload(t, over).Scenario.Workload; !reflect.DeepEqual(again, w) {
		t.Errorf("%+v came back as %+v", w, again)
	}
}

func TestAnEstimateFollowsTheShape(t *testing.T) {
	kept := func(set ...string) int64 {
		return mustLoad(t, "quickstart", Options{Set: append(set, "workload.audit=true")}).Estimate().KeptBytes
	}
	if shaped, even := kept("workload.shape=[{from: 5k, to: 15k, for: 4s}, {rate: 0, for: 1h}]"), kept(); shaped != even || even == 0 {
		t.Errorf("%d B with a shape, and %d B for as many even messages", shaped, even)
	}
}

func TestShapesThatCannotWorkAreRefused(t *testing.T) {
	const shape = "shape=[{rate: 1k, for: 5s}];"
	for settings, want := range map[string]string{
		shape + "duration=3s":  "a shape has its own length",
		shape + "backlog=1MiB": "a backlog is built at one fixed rate",
		shape + "!faults=[{at: 5s, pauseConsumers: 1, for: 1s}]": "the measurement lasts 5s",
		"!workload={rate: 5, shape: [{rate: 5, for: 1s}]}":       "keep one",
		"shape=[]":                                                           "takes 1 to 1,000 segments",
		"shape=[{rate: 1k}]":                                                 "shape[0].for: is missing",
		"shape=[{from: 1k, for: 1s}]":                                        "is either a hold",
		"shape=[{rate: 0, for: 1s}]":                                         "less than one message",
		"shape=[{rate: max, for: 1s}]":                                       "is not a number a second",
		"shape=[{rate: 1, for: 100d}, {rate: 1, for: 1s}]":                   "longer than 100 days",
		"shape=[{rate: 1, for: 9s, burst: {for: 1s, every: 2s}}]":            "needs rate, for and every",
		"shape=[{rate: 1, for: 9s, burst: {rate: 5, for: 2s, every: 2s}}]":   "before its 2s are over",
		"shape=[{rate: 1, for: 9s, burst: {rate: 5, for: 2s, every: 9s}}]":   "the first burst would come after 9s",
		"shape=[{rate: 1, for: 9d, burst: {rate: 5, for: 1ms, every: 2ms}}]": "the most is 5,000",
		"shape=[{to: 1, for: 9s, burst: {rate: 5, for: 1s, every: 2s}}]":     "only a hold can have bursts",
		"arrivals=poisson;rate=max":                                          "rate: max has no schedule",
		"keys=1000":                                                          "the number of keys is workload.devices",
		"keys={hot: 1%}":                                                     "both hot and share",
		"keys={hot: 1, share: 50%}":                                          "all of the 1000 devices would be hot",
		"keys={zipf: 1, hot: 1%}":                                            "keep one",
		"keys.zipf=1;stickyPartitions=true":                                  "devices that send in turn",
		"processing=2":                                                       "has no unit",
		"processing={mean: 1ms, max: 2ms}":                                   "takes a time, or one of",
		"processing={min: 2ms, max: 1ms}":                                    "a max that is above min",
		"processing={median: 2ms}":                                           "both a median and a p99",
		"processing={mean: 2s}":                                              "one message can take 40s",
		"processing=[1ms, 2ms, 3ms]":                                         "there are only 2",
		"processing=1us;!components.applications.client=x":                   "an outside client acknowledges",
		"!faults=[{at: 1s, pauseConsumers: 1, for: 1s}];!components.applications.client=x": "an outside client goes on receiving",
		"!faults=[{at: 1s, pauseConsumers: 1}]":                                            "needs to know how long",
		"!thresholds=application.0.latency.p99 < 1s":                                       "only if workload.processing is a list",
		"processing=[1us, 0s];!thresholds=application.2.latency.p99 < 1s":                  "there is no application 2",
	} {
		var set []string
		for setting := range strings.SplitSeq(settings, ";") {
			set = append(set, strings.TrimPrefix("workload."+setting, "workload.!"))
		}
		if _, err := Load("quickstart", Options{Set: set}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

func TestALoadThatTheConsumersCannotTakeIsAWarning(t *testing.T) {
	if warnings := mustLoad(t, "quickstart", Options{Set: []string{"workload.processing=2ms"}}).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0].Text, "at most 1,000/s of the 5,000/s") {
		t.Errorf("%v", warnings)
	}
}
