package compare

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"golang.org/x/perf/benchfmt"

	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/resulttest"
	"github.com/perfrun/perfrun/internal/testenv/browser"
	"github.com/perfrun/perfrun/internal/testenv/golden"
	"github.com/perfrun/perfrun/report"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
}

func eventful(t *testing.T) *Comparison {
	few := every(func(r *result.Result) {
		for name := range r.Metrics {
			if strings.Count(name, ".") > 1 || strings.HasPrefix(name, "lag") || strings.HasPrefix(name, "publish") {
				delete(r.Metrics, name)
			}
		}
	})
	netty := func(perMessage float64) edit {
		return every(func(r *result.Result) {
			figures := []result.NettyFigure{{Name: "buffer allocations", PerMessage: perMessage, BytesPerMessage: 256 * perMessage}}
			r.Components[0].Profiles = []result.Profile{{Netty: &result.Netty{Figures: figures}}}
		})
	}
	doubt := func(i int, r *result.Result) {
		r.Warnings = []result.Warning{{Kind: result.KindHostBusy, Doubt: true, Message: fmt.Sprintf("the host was %d%% busy", 90+i)}}
	}
	revision := every(func(r *result.Result) {
		r.Revision.Commit, r.Components[0].Image = "abcdefabcdef", "example/broker:2"
	})
	return judged(t, side("main", 8, few, netty(2)),
		side("branch", 9, few, netty(3), doubt, revision, times("latency.p99", 1.1), times("latency.p999", 1.2), times("cpu.perMessage", 0.9), first(1, crash)),
		"--limit=latency.max=25%")
}

func TestGoldens(t *testing.T) {
	c := eventful(t)
	for _, format := range []Format{Text, Markdown} {
		golden.Check(t, Files[format], must(c.Render(format, false)))
	}
}

func TestBenchmarkFormatIsReadByItsOwnReader(t *testing.T) {
	c := judged(t, side("a", 2), side("b", 3, every(func(r *result.Result) { r.Scenario = "odd name/x-1\n" })))
	reader := benchfmt.NewReader(bytes.NewReader(must(c.Render(Benchmark, false))), "")
	var sides []string
	for reader.Scan() {
		switch record := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			t.Error(record)
		case *benchfmt.Result:
			sides = append(sides, record.GetConfig("side"))
			if p99, _ := record.Value("latency.p99-sec"); math.Abs(p99/4.8e-3-1) > 0.01 {
				t.Errorf("p99 is %g", p99)
			}
		}
	}
	if got := strings.Join(sides, " "); got != "base base candidate candidate candidate" || reader.Units().GetBetter("throughput.delivered/s") != 1 {
		t.Errorf("sides %q, units %v", got, reader.Units())
	}
}

func TestResultsWithOnlyTheDocumentedKeys(t *testing.T) {
	dir := t.TempDir()
	for name, p99 := range map[string]float64{"base": 0.010, "candidate": 0.012} {
		for i := range 5 {
			write(t, filepath.Join(dir, name, fmt.Sprint(i), result.File), fmt.Appendf(nil,
				`{"format": 1, "status": "passed", "scenario": "quickstart", "engine": "local", "problems": [], "warnings": [],
				"delivery": {"sent": 9, "acknowledged": 9, "received": 9, "duplicates": 0, "outOfOrder": 0, "lost": 0, "invalid": 0},
				"metrics": {"throughput.delivered": 5000, "latency.p50": 0.001, "latency.p99": %g, "from.a.later.release": 1}}`, p99+float64(i)*1e-5))
		}
	}
	write(t, filepath.Join(dir, "base", "damaged", result.File), []byte("{"))
	c := must(Paths(filepath.Join(dir, "base"), filepath.Join(dir, "candidate"), Options{}))
	var stdout bytes.Buffer
	code := exit.Code(c.Publish(&stdout, io.Discard, JSON, filepath.Join(dir, "out")))
	var got struct {
		Metrics map[string]struct{ Verdict string }
		Base    struct{ Excluded []Excluded }
	}
	if err := json.Unmarshal(stdout.Bytes(), &got); err != nil || code != 1 || len(got.Base.Excluded) != 1 ||
		got.Metrics["latency.p99"].Verdict != "regressed" || got.Metrics["latency.p50"].Verdict != "unchanged" {
		t.Errorf("exit %d, %v:\n%s", code, err, &stdout)
	}
	if saved := must(os.ReadDir(filepath.Join(dir, "out"))); len(saved) != len(formats) {
		t.Errorf("saved %v", saved)
	}
}

// profiled stores runs in which each function costs so many nanoseconds a message.
func profiled(t *testing.T, dir string, messages int64, costs map[string]int64) string {
	samples := map[string]int64{}
	for name, cost := range costs {
		samples[name] = cost * messages / 1e7
	}
	for i := range 3 {
		r, run := resulttest.Passed(), filepath.Join(dir, fmt.Sprint(i))
		r.Window.Messages = messages
		delete(r.Metrics, "cpu.perMessage.broker") // so the profile has nothing to be scaled to
		view := result.ProfileView{View: "cpu", Pprof: "cpu.pb.gz"}
		if i == 2 {
			view.Pprof = "../0/cpu.pb.gz" // not its own, so neither it nor its messages count
		}
		r.Components[0].Profiles = []result.Profile{{Views: []result.ProfileView{view}}}
		write(t, filepath.Join(resulttest.Write(t, run, r), "cpu.pb.gz"), cpuProfile(t, samples))
	}
	return dir
}

func TestProfilesAreComparedPerMessage(t *testing.T) {
	const planted = "Ledger.<init>|slow"
	// The candidate handles three times the messages, so in sum everything costs more.
	base := profiled(t, t.TempDir(), 1e7, map[string]int64{"steady": 9000, planted: 100})
	candidate := profiled(t, t.TempDir(), 3e7, map[string]int64{"steady": 9000, planted: 600})
	c := must(Paths(base, candidate, Options{}))
	if moves := c.Profiles[0].BySelf; len(moves) != 1 || moves[0].Name != planted || math.Abs(moves[0].SelfChange()-500) > 1e-6 {
		t.Fatalf("moves: %+v", moves)
	}
	if said := strings.Join(Lines(c.Warnings), "\n"); !strings.Contains(said, "not a file inside the run directory") {
		t.Errorf("warnings: %s", said)
	}
	for format, want := range map[Format]string{Text: "+500 ns  " + planted, Markdown: `Ledger.&lt;init&gt;\|slow`, JSON: `"bySelf"`} {
		if got := string(must(c.Render(format, false))); !strings.Contains(got, want) {
			t.Errorf("%s lacks %q:\n%s", format, want, got)
		}
	}

	dir := t.TempDir()
	if err := errors.Join(report.Write(filepath.Join(base, "1")), c.WriteFiles(dir)); err != nil {
		t.Fatal(err)
	}
	p := browser.Open(t, filepath.Join(dir, Files[HTML]))
	var dots, curves int
	p.Eval(`[...document.querySelectorAll("path.dots")].map(e => e.getAttribute("d")).join("").split("M").length - 1`, &dots)
	p.Eval(`document.querySelectorAll("path.faint").length`, &curves)
	if dots != 6*len(DefaultGates) || curves != 6 || !strings.Contains(p.Text(".flame-table"), planted) {
		t.Errorf("%d dots, %d curves, flame table %q", dots, curves, p.Text(".flame-table"))
	}

	p.Click(`a[href*="1/index.html"]`)
	p.Await(".parents", "The comparison")
	p.Click(".parents a")
	p.Await(".flame-table", planted)

	p.Run(chromedp.EmulateViewport(360, 740))
	var hidden []string
	p.Eval(`[...document.querySelectorAll(".status, td")].filter(e => e.getBoundingClientRect().right > 360).map(e => e.textContent)`, &hidden)
	if len(hidden) > 0 {
		t.Errorf("a phone does not show %q", hidden)
	}
}

func TestMarkdownFitsAPullRequest(t *testing.T) {
	crowd := func(factor float64) edit {
		return func(run int, r *result.Result) {
			for i := range 1000 {
				name := fmt.Sprint("worker", i)
				r.Components = append(r.Components, result.Component{Name: name, Image: fmt.Sprint("example/worker:", factor)})
				r.Metrics["cpu.cores."+name] = factor
			}
		}
	}
	if size := len(must(judged(t, side("a", 1, crowd(1)), side("b", 1, crowd(2))).Render(Markdown, false))); size > 65536 {
		t.Errorf("it has %d bytes", size)
	}
}

func TestAViewWhoseMeaningChangedIsLeftOut(t *testing.T) {
	samples := map[string]int64{"steady": 9000}
	base, candidate := must(Load(profiled(t, t.TempDir(), 1e7, samples))), must(Load(profiled(t, t.TempDir(), 1e7, samples)))
	for _, run := range candidate.measured {
		run.Result.Components[0].Profiles[0].Views[0].Revision = 2
	}
	c := judged(t, base, candidate)
	if said := strings.Join(Lines(c.Warnings), "\n"); len(c.Profiles) > 0 || !strings.Contains(said, "the meaning of the cpu view of broker changed") {
		t.Errorf("%d profiles, and the warnings: %s", len(c.Profiles), said)
	}
}
