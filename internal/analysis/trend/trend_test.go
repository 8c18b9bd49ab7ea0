package trend

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/resulttest"
	"github.com/perfrun/perfrun/internal/result/runs"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/testenv/browser"
)

var defaults = Options{Recent: defaultRecent}

// nights stores a run a day, whose p99 follows stretches. Night n has the revision n, padded with f.
func nights(t testing.TB, dir string, edit func(night int, r *result.Result), stretches ...stretch) string {
	random := rand.New(rand.NewPCG(5, 0))
	for night, factor := range simulate(random, resulttest.Noises["normal"], 0.005, stretches...) {
		r := resulttest.Passed()
		r.Started, r.Revision.Commit = r.Started.AddDate(0, 0, night), fmt.Sprintf("%04dffffffffffff", night)
		for name := range r.Metrics {
			r.Metrics[name] *= 1 + 0.005*random.NormFloat64()
		}
		r.Metrics["latency.p99"] = 0.01 * factor
		if edit != nil {
			edit(night, r)
		}
		// Folder names run against time, which alone decides the order.
		resulttest.Write(t, filepath.Join(dir, fmt.Sprint(9999-night)), r)
	}
	return dir
}

func analyze(t *testing.T, dir string, options Options) *Trend {
	t.Helper()
	found, err := Analyze(dir, options)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestOnlyANewChangeForTheWorseFails(t *testing.T) {
	for name, c := range map[string]struct {
		stretches     []stretch
		changes, code int
	}{
		"steady":                {[]stretch{{20, 1}}, 0, 0},
		"worse three runs ago":  {[]stretch{{20, 1}, {3, 1.2}}, 1, 1},
		"worse ten runs ago":    {[]stretch{{20, 1}, {10, 1.2}}, 1, 1},
		"worse eleven runs ago": {[]stretch{{20, 1}, {11, 1.2}}, 1, 0},
		"better":                {[]stretch{{20, 1}, {5, 0.8}}, 1, 0},
		"worse, then undone":    {[]stretch{{50, 1}, {6, 1.2}, {4, 0.9}}, 2, 0},
	} {
		t.Run(name, func(t *testing.T) {
			found := analyze(t, nights(t, t.TempDir(), nil, c.stretches...), defaults)
			if changes := found.Series[0].Changes; len(changes) != c.changes || found.ExitCode != c.code {
				t.Errorf("exit %d with %+v", found.ExitCode, changes)
			}
		})
	}
}

func TestExperimentsAreNoPartOfTheHistory(t *testing.T) {
	dir := nights(t, t.TempDir(), nil, stretch{20, 1})
	experiment := filepath.Join(dir, "quickstart-ab")
	nights(t, filepath.Join(experiment, "candidate"), func(_ int, r *result.Result) { r.Started = r.Started.AddDate(0, 0, 20) }, stretch{5, 2})
	if analyze(t, dir, defaults).ExitCode != exit.Failed {
		t.Fatal("the slow runs are no regression even as history")
	}
	if err := os.WriteFile(filepath.Join(experiment, runs.ExperimentFile), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	if found := analyze(t, dir, defaults); found.ExitCode != exit.Passed || found.Series[0].Runs != 20 {
		t.Errorf("exit %d over %d runs", found.ExitCode, found.Series[0].Runs)
	}
	if _, err := Analyze(experiment, defaults); exit.Code(err) != exit.BadInput {
		t.Errorf("an experiment alone gives %v", err)
	}
}

func TestAChangeFoundLateIsNewOnce(t *testing.T) {
	var codes []int
	for after := 3; after <= 8; after++ {
		dir := nights(t, t.TempDir(), nil, stretch{12, 1}, stretch{after, 1.03})
		codes = append(codes, analyze(t, dir, Options{Recent: 1}).ExitCode)
	}
	if slices.Sort(codes); !slices.Equal(codes, []int{0, 0, 0, 0, 0, 1}) {
		t.Errorf("sorted exit codes of six nights: %v", codes)
	}
}

func TestAChangeNamesTheRevisionsAroundIt(t *testing.T) {
	t.Parallel()
	dir := nights(t, t.TempDir(), func(night int, r *result.Result) {
		if night == 20 {
			r.Status, r.Metrics["latency.p99"] = result.Failed, 99
		}
	}, stretch{20, 1}, stretch{6, 1.2})
	found := analyze(t, dir, defaults)
	var stdout bytes.Buffer
	if err := found.Publish(&stdout, io.Discard, "", dir); exit.Code(err) != exit.Failed {
		t.Fatal(err)
	}
	if want := "between 0019ffffff and 0021ffffff"; !strings.Contains(stdout.String(), want) || len(found.Excluded) != 1 {
		t.Errorf("want %q and one failed run in:\n%s", want, &stdout)
	}
	if got := analyze(t, dir, Options{}).ExitCode; got != 0 {
		t.Errorf("--recent 0 exits %d", got)
	}
	p := browser.Open(t, filepath.Join(dir, PageFile))
	var marks []string
	p.Eval(`[...document.querySelectorAll(".mark.bad text")].map(e => e.textContent)`, &marks)
	if len(marks) != 1 || !strings.HasSuffix(marks[0], " at 0021ffffff") {
		t.Errorf("marks on the page: %q", marks)
	}
}

func TestRunsMadeDifferentlyAreNotOneSeries(t *testing.T) {
	for want, change := range map[string]func(*result.Result){
		"other on":              func(r *result.Result) { r.Scenario = "other" },
		"[rate=9k]":             func(r *result.Result) { r.Labels = map[string]string{"rate": "9k"} },
		"on bench-2":            func(r *result.Result) { r.Host.Name = "bench-2" },
		"(workload.devices=77)": func(r *result.Result) { r.Workload.Devices = 77 },
	} {
		dir := nights(t, t.TempDir(), func(night int, r *result.Result) {
			if night >= 10 {
				change(r)
			}
		}, stretch{10, 1}, stretch{4, 2})
		found := analyze(t, dir, defaults)
		if found.ExitCode != 0 || len(found.Series) != 2 || !strings.Contains(found.Series[0].Name+found.Series[1].Name, want) {
			t.Errorf("%s: %s", want, found.terminal(false))
		}
	}
}

func TestKafkasNewDefaultProducerStartsASeries(t *testing.T) {
	found := analyze(t, nights(t, t.TempDir(), func(night int, r *result.Result) {
		r.Workload.Driver, r.Workload.Settings = "kafka", scenario.Settings{"acks": "all"}
		if night >= 10 {
			r.Workload.Settings["producer"] = "franz-go"
		}
	}, stretch{10, 1}, stretch{4, 2}), defaults)
	text := found.terminal(false)
	if found.ExitCode != 0 || len(found.Series) != 2 || !strings.Contains(text, "workload.kafka.producer=bulk") || !strings.Contains(text, "workload.kafka.producer=franz-go") {
		t.Error(text)
	}
}

func TestChangingHostNames(t *testing.T) {
	dir := nights(t, t.TempDir(), func(night int, r *result.Result) { r.Host.Name = fmt.Sprint("runner", night) }, stretch{10, 1}, stretch{4, 2})
	if warnings := analyze(t, dir, defaults).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0].Message, "--any-host-name") {
		t.Errorf("warnings: %q", warnings)
	}
	if analyze(t, dir, Options{Recent: 10, AnyHostName: true}).ExitCode != 1 {
		t.Error("the change is not found by hardware")
	}
}

func TestARetiredSeriesStopsFailing(t *testing.T) {
	dir := nights(t, t.TempDir(), func(night int, r *result.Result) {
		if night >= 14 {
			r.Scenario = "successor"
		}
	}, stretch{10, 1}, stretch{4, 2}, stretch{8, 2})
	if found := analyze(t, dir, defaults); found.ExitCode != 0 || len(found.Series[1].Changes) != 1 {
		t.Error(found.terminal(false))
	}
}

func TestNoFiguresIsNoPass(t *testing.T) {
	for name, edit := range map[string]func(int, *result.Result){
		"all failed": func(_ int, r *result.Result) { r.Status = result.Failed },
		"no metrics": func(_ int, r *result.Result) { r.Metrics = nil },
	} {
		if _, err := Analyze(nights(t, t.TempDir(), edit, stretch{2, 1}), defaults); exit.Code(err) != exit.BadInput {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestCSVHoldsFiguresAndNoFormulas(t *testing.T) {
	texts := []string{"=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "a;=1", "x\n=1", `"=1`}
	dir := nights(t, t.TempDir(), func(night int, r *result.Result) {
		r.Scenario, r.Host.Name, r.Revision.Commit = texts[night], texts[night], texts[night]
		r.Metrics = map[string]float64{"latency.p99": 0.25}
		if night == 0 {
			r.Metrics["latency.p50"] = 0.125
		}
	}, stretch{len(texts), 1})
	if err := analyze(t, dir, defaults).Publish(io.Discard, io.Discard, "", dir); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(filepath.Join(dir, CSVFile))
	rows, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil || len(rows) != len(texts)+1 {
		t.Fatalf("%v in:\n%s", err, data)
	}
	if header := strings.Join(rows[0], ","); header != "series,scenario,labels,host,started,revision,dirty,run,changes,latency.p50,latency.p99,night,doubts" {
		t.Errorf("the columns moved: %s", header)
	}
	figures := map[string]int{}
	for _, row := range rows {
		figures[strings.Join(row[9:11], ",")]++
		for cell := range strings.SplitSeq(strings.Join(row, ";"), ";") {
			if start := strings.TrimLeft(cell, " \t\""); strings.IndexAny(start, "=+-@") == 0 || strings.Contains(cell, "\n") {
				t.Errorf("a spreadsheet would run %q", cell)
			}
		}
	}
	if figures["latency.p50,latency.p99"] != 1 || figures["0.125,0.25"] != 1 || figures[",0.25"] != len(texts)-1 {
		t.Errorf("figures: %v", figures)
	}
}

// BenchmarkThousandRuns sets the whole command beside merely reading its input.
func BenchmarkThousandRuns(b *testing.B) {
	dir := nights(b, b.TempDir(), nil, stretch{400, 1}, stretch{300, 1.1}, stretch{300, 1})
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			if _, err := runs.Load(dir); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("trend", func(b *testing.B) {
		for b.Loop() {
			found, err := Analyze(dir, defaults)
			if err == nil {
				err = found.Publish(io.Discard, io.Discard, "", dir)
			}
			if err != nil {
				b.Fatal(err)
			}
		}
	})
}
