package compare

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/resulttest"
	"github.com/perfrun/perfrun/internal/result/runs"
)

func revise(names ...string) func(*result.Result) {
	return func(r *result.Result) {
		r.MetricRevisions = map[string]int{}
		for _, name := range names {
			r.MetricRevisions[name] = 2
		}
	}
}

func TestAChangeOfMeaningIsNotTheSystems(t *testing.T) {
	const delivered = "throughput.delivered"
	halved := []edit{every(revise(delivered)), times(delivered, 0.5)}
	check(t, map[string]verdictCase{
		"seems worse":       {5, nil, halved, "", Unchanged, 0, "since revision 2 throughput is taken over at least the planned length"},
		"seems better":      {5, halved, nil, "", Unchanged, 0, "revision 2 in the base, 1 in the candidate"},
		"both revised":      {5, halved[:1], halved, "", Regressed, 1, "regressed by 50.0%"},
		"another regressed": {5, nil, append(halved, times("latency.p99", 2)), "", Regressed, 1, "latency.p99 regressed"},
		"limit on all":      {1, nil, halved, "--limit=10%", Inconclusive, 0, "is not judged"},
		"limit on it":       {5, nil, halved, "--limit=throughput.delivered=10%", Incomparable, 2, "is not judged"},
		"gated by name":     {5, nil, halved, "--gate=throughput.delivered,latency.p99", Incomparable, 2, "is not judged"},
		"strict":            {5, nil, halved, "--strict", Incomparable, 2, "is not judged"},
		"all revised":       {5, nil, []edit{every(revise(DefaultGates...))}, "", Incomparable, 2, "every gated metric"},
		"said once":         {5, nil, []edit{every(revise("latency.p50", "latency.p99"))}, "", Unchanged, 0, "The same holds for latency.p99"},
		"a mixed side": {10, []edit{first(4, func(r *result.Result) { revise(delivered)(r); r.Metrics[delivered] /= 2 })}, halved,
			"", Unchanged, 0, "an earlier meaning in 6 of the base's runs"},
	})
	text, _ := judged(t, side("base", 5), side("candidate", 5, halved...)).Render(Text, false)
	if strings.Contains(string(text), "50.0%") || !strings.Contains(string(text), "meaning changed") {
		t.Errorf("%s", text)
	}
}

func TestViolationsAreComparedByFrequencyAndSize(t *testing.T) {
	lose := func(runs int, messages int64) []edit {
		return []edit{first(runs, func(r *result.Result) { r.Delivery.Lost = messages })}
	}
	check(t, map[string]verdictCase{
		"far more":         {10, lose(1, 1), lose(5, 2000), "", Failed, 1, "loses more messages: 10,000 in 5 of 10 runs, against 1 in 1 of 10"},
		"far more, once":   {10, lose(1, 1), lose(1, 2000), "", Failed, 1, "loses more messages"},
		"more often":       {10, lose(1, 1), lose(8, 1), "", Failed, 1, "more often"},
		"more in each run": {10, lose(10, 100), lose(10, 150), "", Failed, 1, "loses more messages"},
		"perhaps more":     {10, lose(1, 5), lose(3, 5), "", Inconclusive, 0, "may be chance"},
		"perhaps, strict":  {10, lose(1, 5), lose(3, 5), "--strict", Inconclusive, 1, "may be chance"},
		"alike":            {10, lose(5, 2000), lose(5, 2000), "", Unchanged, 0, "as the base does"},
		"fewer":            {10, lose(5, 2000), lose(1, 1), "", Unchanged, 0, "as the base does"},
	})
}

func breakThreshold(r *result.Result) {
	r.Status, r.Problems = result.Failed, []result.Problem{{Kind: result.KindThreshold, Message: "latency.p99 is too high"}}
	r.Metrics["latency.p99"] *= 50
}

func TestFailedRunsCountAgainstTheirSide(t *testing.T) {
	crashes := func(n int) []edit { return []edit{first(n, crash)} }
	stop := func(status string) []edit { return []edit{first(1, func(r *result.Result) { r.Status = status })} }
	check(t, map[string]verdictCase{
		"three crash":             {10, nil, crashes(3), "", Failed, 1, "3 of 10 runs, against 0 of 10"},
		"three break a threshold": {10, nil, []edit{first(3, breakThreshold)}, "", Failed, 1, "3 of 10 runs, against 0 of 10"},
		"more than the base":      {10, crashes(1), crashes(3), "", Inconclusive, 1, "3 of 10 runs of the candidate failed"},
		"as the base":             {10, crashes(1), crashes(1), "", Inconclusive, 0, "mend what fails on both sides"},
		"crashes for thresholds":  {10, []edit{every(breakThreshold)}, crashes(5), "", Failed, 1, "without figures more often: 5 of 10 runs, against 0 of 10"},
		"thresholds for crashes":  {10, crashes(3), []edit{first(3, breakThreshold)}, "", Inconclusive, 0, "mend what fails on both sides"},
		"mended":                  {10, crashes(2), nil, "", Unchanged, 0, "2 runs of the base"},
		"the base mostly crashes": {10, crashes(9), nil, "", Incomparable, 2, "no measure"},
		"a threshold is mended":   {5, []edit{every(breakThreshold)}, nil, "", Improved, 0, ""},
		"interrupted":             {10, nil, stop(result.Interrupted), "", Inconclusive, 3, "1 of 10 runs of the candidate"},
		"an error in the base":    {10, stop(result.Error), nil, "", Inconclusive, 3, "1 of 10 runs of the base"},
		"a gate in few runs":      {10, nil, []edit{first(9, func(r *result.Result) { delete(r.Metrics, "latency.p99") })}, "", Inconclusive, 3, "1 of 10 candidate runs"},
	})
	c := judged(t, side("base", 10), side("candidate", 10, first(3, breakThreshold), first(1, crash)))
	if values := c.Metrics["latency.p99"].Candidate.Values; len(values) != 9 || values[0] < 40*values[8] {
		t.Errorf("want the two runs that only broke a threshold and the seven that passed, got %v", values)
	}
}

func TestAbsentAndUnreadableRunsAreNoPass(t *testing.T) {
	store := func() (dirs []string) {
		root := t.TempDir()
		for i := range 10 {
			dirs = append(dirs, filepath.Join(root, strconv.Itoa(i+1)))
			resulttest.Write(t, dirs[i], resulttest.Passed())
		}
		return dirs
	}
	base := filepath.Dir(store()[0])
	for name, c := range map[string]struct {
		planned bool
		spoil   func(dir string) error
		code    int
	}{
		"whole":     {true, func(string) error { return nil }, exit.Passed},
		"cut short": {false, func(dir string) error { return os.Truncate(filepath.Join(dir, result.File), 100) }, exit.Unable},
		"no result": {false, func(dir string) error { return os.Remove(filepath.Join(dir, result.File)) }, exit.Unable},
		"no folder": {true, os.RemoveAll, exit.Unable},
	} {
		dirs := store()
		if c.planned {
			if err := runs.Plan(dirs); err != nil {
				t.Fatal(err)
			}
		}
		for _, dir := range dirs[1:] {
			if err := c.spoil(dir); err != nil {
				t.Fatal(err)
			}
		}
		for _, sides := range [][2]string{{base, filepath.Dir(dirs[0])}, {filepath.Dir(dirs[0]), base}} {
			got, err := Paths(sides[0], sides[1], Options{})
			if err != nil {
				t.Fatal(err)
			}
			if got.ExitCode != c.code || c.code != exit.Passed && !strings.Contains(got.Failures[0].Message, "9 of 10 runs") {
				t.Errorf("%s: exit %d, %v", name, got.ExitCode, got.Failures)
			}
		}
	}
}

func TestAnOverwhelmingChangeNeedsNoTest(t *testing.T) {
	by := func(factor float64) []edit { return []edit{times("latency.p99", factor)} }
	check(t, map[string]verdictCase{
		"four runs":        {4, nil, by(100), "", Regressed, 1, "latency.p99 regressed"},
		"three runs":       {3, nil, by(3), "", Regressed, 1, ""},
		"one run":          {1, nil, by(100), "", Regressed, 1, ""},
		"a collapse":       {2, nil, []edit{times("throughput.delivered", 0.1)}, "", Regressed, 1, ""},
		"for the better":   {4, by(100), nil, "", Improved, 0, ""},
		"some worse still": {4, nil, append(by(10), first(2, func(r *result.Result) { r.Metrics["latency.p99"] *= 30 })), "", Regressed, 1, ""},
		"one odd run":      {4, nil, []edit{first(1, func(r *result.Result) { r.Metrics["latency.p99"] *= 100 })}, "", Inconclusive, 0, ""},
		"allowed by flag":  {3, nil, by(3), "--min-effect=300%", Inconclusive, 0, ""},
	})
}
