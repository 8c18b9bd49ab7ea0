package report

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/resulttest"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/testenv/browser"
	"github.com/perfrun/perfrun/internal/testenv/golden"
)

// written returns the folder of a run with its report, and the README.
func written(t *testing.T, r *result.Result, samples []result.Sample) (dir, readme string) {
	t.Helper()
	dir = resulttest.Write(t, t.TempDir(), r, samples...)
	if err := Write(dir); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(filepath.Join(dir, result.ReadmeFile))
	if err != nil {
		t.Fatal(err)
	}
	return dir, string(data)
}

func TestReadmeGoldens(t *testing.T) {
	for _, name := range []string{"eventful", "probed", "stillborn", "interrupted"} {
		r, samples := exampleRuns[name]()
		_, readme := written(t, r, samples)
		golden.Check(t, name+".md", []byte(readme))
	}
}

func TestSecretsStayOut(t *testing.T) {
	r := resulttest.Passed()
	r.Workload.Driver, r.Workload.URL, r.Workload.Settings = "pulsar", "pulsar://u:hunter2@broker", scenario.Settings{"adminUrl": "http://u:hunter2@broker"}
	if _, readme := written(t, r, nil); strings.Contains(readme, "hunter2") {
		t.Error(readme)
	}
}

func TestADayIsThinnedAndKeepsItsPeak(t *testing.T) {
	t.Parallel()
	r := resulttest.Passed()
	r.Components = r.Components[:1]
	samples := resulttest.Samples(r, 86400)
	samples[54321].Backlog, samples[12345].Delivered = 7654321, 17
	dir, _ := written(t, r, samples)
	html, _ := os.ReadFile(filepath.Join(dir, result.PageFile))
	if page := string(html); len(page) > 1<<20 || !strings.Contains(page, "7,654,321") || !strings.Contains(page, `"17/s"`) {
		t.Errorf("a page of %d bytes, or without the peak and the dip", len(page))
	}
}

func TestPagesInABrowser(t *testing.T) {
	t.Parallel()
	pageOf := func(r *result.Result, samples []result.Sample) string {
		dir, _ := written(t, r, samples)
		return filepath.Join(dir, result.PageFile)
	}
	p := browser.Open(t, pageOf(eventful()))
	hover := func(chart int, share float64) string {
		p.Eval(fmt.Sprintf(`{ const plot = document.querySelectorAll(".plot")[%d], box = plot.getBoundingClientRect();
			document.querySelector(".readout")?.remove();
			plot.dispatchEvent(new PointerEvent("pointermove", {clientX: box.left + %g * box.width, clientY: box.top})) }`, chart, share), nil)
		return p.Text(".readout")
	}
	const span = 36 // seconds, from -4
	for _, c := range []struct {
		chart  int
		second float64
		want   string
	}{{0, 13, "15,000/s"}, {2, 11, "no data"}, {2, 11, "kill broker"}, {2, 22.5, "31 ms"}} {
		if got := hover(c.chart, (c.second+4)/span); !strings.Contains(got, c.want) {
			t.Errorf("the read-out at %gs lacks %q: %q", c.second, c.want, got)
		}
	}

	const markup = `</script></pre><img src=x onerror=alert(1)>"'`
	r, samples := eventful()
	r.Scenario, r.Faults[0].Target, r.Phases[2].Name, r.Problems[0].LastLines[0] = markup, markup, markup, markup
	r.Components[0].Log, samples[5].Components[markup] = "javascript:alert(1)", result.Usage{Cores: 1}
	p.Load(pageOf(r, samples))
	var live int
	hover(0, 0.5)
	p.Eval(`document.images.length + [...document.links].filter(a => a.protocol != "file:").length`, &live)
	if live > 0 || !strings.Contains(p.Text("h1"), markup) || !strings.Contains(p.Text(".readout"), markup) {
		t.Errorf("text became markup: %d live elements, title %q", live, p.Text("h1"))
	}

	p.Run(chromedp.EmulateViewport(360, 740))
	for name, run := range exampleRuns {
		p.Load(pageOf(run()))
		var overflow int
		p.Eval(`document.documentElement.scrollWidth - document.documentElement.clientWidth`, &overflow)
		if text := p.Text("main"); overflow > 0 || strings.Contains(text, "NaN") || name == "crowded" && !strings.Contains(text, "worker269") {
			t.Errorf("%s is %d pixels too wide for a phone, or reads:\n%s", name, overflow, text)
		}
	}
}
