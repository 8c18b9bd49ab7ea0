package trend

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/resulttest"
	"github.com/perfrun/perfrun/internal/result/runs"
	"github.com/perfrun/perfrun/internal/scenario"
)

func TestBadLatestNightsAreNoPass(t *testing.T) {
	t.Parallel()
	status := func(status string) func(string) error {
		return func(dir string) error {
			r, err := result.Read(dir)
			if err != nil {
				return err
			}
			r.Status = status
			return result.Write(dir, r)
		}
	}
	for name, c := range map[string]struct {
		spoil func(dir string) error
		code  int
	}{
		"failed":      {status(result.Failed), exit.Failed},
		"interrupted": {status(result.Interrupted), exit.Unable},
		"cut short":   {func(dir string) error { return os.Truncate(filepath.Join(dir, result.File), 100) }, exit.Unable},
		"absent":      {func(dir string) error { return os.Remove(filepath.Join(dir, result.File)) }, exit.Unable},
	} {
		for from, want := range map[int]int{10: c.code, 9: exit.Passed} { // the last five nights, or five that a good one follows
			dir := t.TempDir()
			for night := range 15 {
				r, folder := resulttest.Passed(), filepath.Join(dir, fmt.Sprint(night))
				r.Started = r.Started.AddDate(0, 0, night)
				if resulttest.Write(t, folder, r); night >= from && night < from+5 {
					if err := c.spoil(folder); err != nil {
						t.Fatal(err)
					}
				}
			}
			if found := analyze(t, dir, defaults); found.ExitCode != want || len(found.Excluded) != 5 {
				t.Errorf("%s from night %d: exit %d\n%s", name, from, found.ExitCode, found.terminal(false))
			}
		}
	}
}

func TestANamedGateThatNoRunHasIsNoPass(t *testing.T) {
	_, err := Analyze(nights(t, t.TempDir(), nil, stretch{2, 1}), Options{Recent: 10, Gates: compare.Gates{"latency.p99", "catchUp.time"}})
	if exit.Code(err) != exit.BadInput || !strings.Contains(err.Error(), "catchUp.time is gated") {
		t.Error(err)
	}
}

func TestOverwhelmingLastNightsNeedNoLevel(t *testing.T) {
	for want, histories := range map[int][][]stretch{
		exit.Failed: {{{20, 1}, {1, 100}}, {{20, 1}, {2, 6}}, {{4, 1}, {3, 3}}},
		exit.Passed: {{{20, 1}, {1, 6}}, {{20, 1}, {1, 0.01}}, {{20, 1}, {1, 100}, {1, 1}}},
	} {
		for _, history := range histories {
			if found := analyze(t, nights(t, t.TempDir(), nil, history...), defaults); found.ExitCode != want || len(found.Failures) > 1 {
				t.Errorf("%v: exit %d\n%s", history, found.ExitCode, found.terminal(false))
			}
		}
	}
}

func TestLossThatAScenarioAllowsFailsWhenItIsNew(t *testing.T) {
	for name, c := range map[string]struct {
		loses func(night int) bool
		want  int
	}{
		"the last night": {func(night int) bool { return night == 19 }, exit.Failed},
		"for long":       {func(night int) bool { return night >= 5 }, exit.Passed},
		"now and then":   {func(night int) bool { return night%4 == 3 }, exit.Passed},
		"mended":         {func(night int) bool { return night == 18 }, exit.Passed},
	} {
		dir := nights(t, t.TempDir(), func(night int, r *result.Result) {
			if r.Metrics["delivery.lost"] = 0; c.loses(night) {
				r.Metrics["delivery.lost"] = 2000
			}
		}, stretch{20, 1})
		if found := analyze(t, dir, defaults); found.ExitCode != c.want {
			t.Errorf("%s: exit %d\n%s", name, found.ExitCode, found.terminal(false))
		}
	}
}

func TestADateInTheFutureIsNamed(t *testing.T) {
	dir := nights(t, t.TempDir(), func(night int, r *result.Result) { r.Started = r.Started.AddDate(night/9*100, 0, 0) }, stretch{10, 1})
	if text := fmt.Sprint(analyze(t, dir, defaults).Warnings); !strings.Contains(text, "in the future") {
		t.Error(text)
	}
}

func TestARelapseIsNew(t *testing.T) {
	found := analyze(t, nights(t, t.TempDir(), nil, stretch{10, 1}, stretch{7, 1.5}, stretch{8, 1}, stretch{5, 1.5}), defaults)
	if changes := found.Series[0].Changes; len(changes) != 3 || !changes[0].fails() || len(found.Failures) != 1 || found.ExitCode != exit.Failed {
		t.Error(found.terminal(false))
	}
}

func TestOneComponentsCPUIsGated(t *testing.T) {
	const name = "cpu.perMessage.proxy"
	random := rand.New(rand.NewPCG(8, 0))
	dir := nights(t, t.TempDir(), func(night int, r *result.Result) {
		if r.Metrics[name] = 1e-6 * math.Exp(0.1*random.NormFloat64()); night >= 7 {
			r.Metrics[name] *= 1.7
		}
	}, stretch{12, 1})
	if found := analyze(t, dir, defaults); found.ExitCode != exit.Failed || found.Failures[0].Metric != name {
		t.Error(found.terminal(false))
	}
	if found := analyze(t, dir, Options{Recent: 10, Gates: compare.Gates{"latency.p99"}}); found.ExitCode != exit.Passed {
		t.Errorf("it is gated although --gate names another: %v", found.Failures)
	}
}

func TestAFastApplicationsLatencyIsGated(t *testing.T) {
	const name = "application.1.latency.p99"
	dir := nights(t, t.TempDir(), func(night int, r *result.Result) {
		r.Workload.Applications, r.Workload.Processing = 2, scenario.Processing{{Mean: 1000}, {Mean: 2000}}
		r.Metrics[name] = r.Metrics["latency.p50"] * float64(1+night/7)
	}, stretch{12, 1})
	if found := analyze(t, dir, defaults); found.ExitCode != exit.Failed || found.Failures[0].Metric != name {
		t.Error(found.terminal(false))
	}
}

func TestAnAgentsCPUIsGatedOnlyByName(t *testing.T) {
	const name = "cpu.perMessage.gateways"
	dir := nights(t, t.TempDir(), func(night int, r *result.Result) { r.Metrics[name] *= float64(1 + night/7) }, stretch{12, 1})
	if found := analyze(t, dir, defaults); found.ExitCode != exit.Passed || len(found.Series[0].Changes) != 1 {
		t.Error(found.terminal(false))
	}
	if found := analyze(t, dir, Options{Recent: 10, Gates: compare.Gates{name}}); found.ExitCode != exit.Failed {
		t.Error(found.terminal(false))
	}
}

func TestSingleRunsAreAPointEach(t *testing.T) {
	t.Parallel()
	for _, layout := range []string{"run-%d-%d", "%d%d", "old/0%d%d", "old/2026%02d%02d"} {
		if s := analyze(t, repeated(t, layout, false, 24*time.Hour, nil, stretch{4, 1}), defaults).Series[0]; s.Nights != 20 {
			t.Errorf("%s: %d nights", layout, s.Nights)
		}
	}
}

func TestPairedRunsAreNoPartOfTheHistory(t *testing.T) {
	dir := nights(t, t.TempDir(), func(night int, r *result.Result) {
		if night >= 10 {
			r.Pair = &result.Pair{ID: "a"}
		}
	}, stretch{10, 1}, stretch{5, 2})
	found := analyze(t, dir, defaults)
	if found.ExitCode != exit.Passed || found.Series[0].Runs != 10 || len(found.Excluded) != 5 || !strings.Contains(fmt.Sprint(found.Warnings), "5 paired runs") {
		t.Error(found.Warnings, found.terminal(false))
	}
	if _, err := Analyze(found.Excluded[0].Run, defaults); exit.Code(err) != exit.BadInput || !strings.Contains(err.Error(), "only paired runs") {
		t.Errorf("a paired run by name gives %v", err)
	}
}

func TestAnEmptyNightIsNoPass(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]struct{ code, excluded, warnings int }{
		"night-18": {exit.Unable, 1, 0}, "night-5": {exit.Passed, 1, 0}, "charts": {exit.Passed, 0, 1}, ".cache": {exit.Passed, 0, 0},
	} {
		dir := repeated(t, "night-1%d/%d", false, 24*time.Hour, nil, stretch{8, 1})
		if err := os.Mkdir(filepath.Join(dir, name), 0o755); err != nil {
			t.Fatal(err)
		}
		if found := analyze(t, dir, defaults); found.ExitCode != want.code || len(found.Excluded) != want.excluded || len(found.Warnings) != want.warnings {
			t.Error(name, found.Warnings, found.terminal(false))
		}
	}
}

func TestAChangeOfMeaningIsNoChange(t *testing.T) {
	revised := func(night int, r *result.Result) {
		if night >= 10 {
			r.MetricRevisions = map[string]int{"latency.p99": 2}
		}
	}
	found := analyze(t, nights(t, t.TempDir(), revised, stretch{10, 1}, stretch{5, 2}), defaults)
	if len(found.Series[0].Changes) > 0 || found.ExitCode != exit.Passed || len(found.Warnings) != 1 || found.Warnings[0].Kind != compare.KindRevised {
		t.Error(found.Warnings, found.terminal(false))
	}
	found = analyze(t, nights(t, t.TempDir(), revised, stretch{10, 1}, stretch{8, 2}, stretch{4, 3}), defaults)
	if len(found.Series[0].Changes) != 1 || found.ExitCode != exit.Failed {
		t.Errorf("a later regression is missed:\n%s", found.terminal(false))
	}
}

// repeated stores five runs a night, with 5% noise between nights and little within one.
func repeated(t *testing.T, layout string, planned bool, apart time.Duration, edit func(repeat int, r *result.Result), stretches ...stretch) string {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(9, 0))
	for night, factor := range simulate(random, resulttest.Noises["normal"], 0.05, stretches...) {
		var folders []string
		for repeat := range 5 {
			r := resulttest.Passed()
			r.Started = r.Started.Add(time.Duration(night)*apart + time.Duration(repeat)*time.Minute)
			r.Metrics = map[string]float64{"latency.p99": 0.01 * factor * (1 + 0.002*random.NormFloat64())}
			if edit != nil {
				edit(5*night+repeat, r)
			}
			folders = append(folders, filepath.Join(dir, fmt.Sprintf(layout, night, repeat+1)))
			resulttest.Write(t, folders[repeat], r)
		}
		if !planned {
			continue
		}
		if err := runs.Plan(folders); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestRepeatsCountAsOneNight(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		layout  string
		planned bool
		apart   time.Duration
	}{
		"planned":        {"night-%d/run-%d", true, time.Hour},
		"without a plan": {"night-%d/%d", false, time.Hour},
		"by the day":     {"%d/%d", false, 24 * time.Hour},
	} {
		found := analyze(t, repeated(t, c.layout, c.planned, c.apart, nil, stretch{12, 1}), defaults)
		if s := found.Series[0]; s.Nights != 12 || s.Runs != 60 || len(s.Changes) > 0 {
			t.Errorf("%s:\n%s", name, found.terminal(false))
		}
	}
	found := analyze(t, repeated(t, "%d/%d", false, time.Hour, nil, stretch{10, 1}, stretch{4, 2}), defaults)
	if c := found.Series[0].Changes; found.ExitCode != exit.Failed || !strings.HasSuffix(c[0].Before.Run, "/9/5") || !strings.HasSuffix(c[0].After.Run, "/10/1") {
		t.Errorf("four bad nights are not recent: %+v", c)
	}
	oneFails := func(run int, r *result.Result) {
		if run == 6 {
			r.Status = result.Failed
		}
	}
	if analyze(t, repeated(t, "%d/%d", false, time.Hour, oneFails, stretch{2, 1}), defaults).ExitCode != exit.Failed {
		t.Error("a later repeat makes up for one that failed")
	}
}

func TestNewLossFromStorageFails(t *testing.T) {
	for name, c := range map[string]struct {
		auditedFrom, want int
	}{"after clean nights": {0, exit.Failed}, "after nights without an audit": {19, exit.Passed}} {
		dir := nights(t, t.TempDir(), func(night int, r *result.Result) {
			if night >= c.auditedFrom {
				r.Metrics["delivery.lostFromStorage"] = float64(night / 19)
			}
		}, stretch{20, 1})
		if found := analyze(t, dir, defaults); found.ExitCode != c.want {
			t.Errorf("%s: exit %d\n%s", name, found.ExitCode, found.terminal(false))
		}
	}
}
