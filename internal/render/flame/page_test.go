package flame

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/perfrun/perfrun/internal/testenv/browser"
)

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "page.html")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func pageOf(t *testing.T, stacks map[string]int64, options Options) string {
	t.Helper()
	graph, err := New(of(stacks), options)
	var out bytes.Buffer
	if err != nil || graph.WritePage(&out) != nil {
		t.Fatal(err)
	}
	return save(t, out.String())
}

// A user works the first graph on a page. Places are a fraction of the width and a row.
type user struct {
	*browser.Page
	t *testing.T
}

func (u user) mouse(kind string, x float64, row int) {
	u.Eval(fmt.Sprintf(`{ const canvas = document.querySelector("canvas"), box = canvas.getBoundingClientRect();
		canvas.dispatchEvent(new MouseEvent(%q, {clientX: box.x + box.width * %f, clientY: box.y + %d * 18 + 9})) }`, kind, x, row), nil)
}

func (u user) click(selector string) {
	u.Eval(fmt.Sprintf("document.querySelector(%q).click()", selector), nil)
}

func (u user) search(text string) {
	u.Eval(fmt.Sprintf(`{ const box = document.querySelector(".flame-search"); box.value = %q; box.dispatchEvent(new Event("input")) }`, text), nil)
}

func (u user) sees(selector, want string) {
	u.t.Helper()
	if got := strings.Join(strings.Fields(u.Text(selector)), " "); got != want {
		u.t.Errorf("%s shows %q, want %q", selector, got, want)
	}
}

func (u user) points(x float64, row int, want string) {
	u.t.Helper()
	u.mouse("mousemove", x, row)
	u.sees(".flame-detail", want)
}

func (u user) colour(x float64, row int) (rgb [3]int) {
	u.Eval(fmt.Sprintf(`{ const c = document.querySelector("canvas"); [...c.getContext("2d").getImageData(c.width * %f, %d * 18 + 1, 1, 1).data.slice(0, 3)] }`, x, row), &rgb)
	return rgb
}

const nextFrames = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => requestAnimationFrame(done))))"

func TestPagesInABrowser(t *testing.T) {
	u := user{browser.Open(t, pageOf(t, map[string]int64{"main|a|leaf": 50, "main|a|a": 10, "main|b|leaf": 30, "main|b$c[]": 10}, Options{})), t}
	for _, step := range []func(user){zoomSearchAndInvert, addressKeysAndThreads, textStaysText, embeddedDifference, aRoundMoreIsNoFinding, manyStacks, faultyPageIsNoticed} {
		step(u)
	}
}

// Three rounds of 200 threads stand against two and a half.
func aRoundMoreIsNoFinding(u user) {
	for slack, want := range map[float64]string{0: "2 methods differ", 0.4: "No method differs"} {
		graph, err := NewSelection(of(map[string]int64{"main|sleep": 600}), of(map[string]int64{"main|sleep": 49_500}), 0.01, slack, Options{})
		var out bytes.Buffer
		if err != nil || graph.WritePage(&out) != nil {
			u.t.Fatal(err)
		}
		u.Load(save(u.t, out.String()))
		u.Await(".flame-finding", want)
	}
}

func zoomSearchAndInvert(u user) {
	u.points(0.7, 2, "30 samples (30.0%) b")
	u.mouse("click", 0.3, 2)
	u.points(0.7, 2, "60 samples (60.0%) a")
	u.points(0.1, 3, "10 samples (10.0%) a")
	u.click(".flame-reset")
	u.points(0.7, 2, "30 samples (30.0%) b")
	u.sees("tbody tr", "80 80.0% 80 80.0% leaf")

	plain := u.colour(0.3, 2)
	for text, want := range map[string]string{"^a$": "60.0%", "LEAF": "80.0%", "b$c[": "10.0%", "(": "0.0%"} {
		u.search(text)
		u.sees(".flame-matched", "Matched "+want)
		if highlighted := u.colour(0.3, 2) != plain; highlighted != (text == "^a$") {
			u.t.Errorf("searching for %s: a is highlighted: %v", text, highlighted)
		}
	}
	u.search("")
	u.click(".flame-invert")
	u.points(0.1, 1, "80 samples (80.0%) leaf")
	u.points(0.6, 2, "30 samples (30.0%) b")
	u.click("th:nth-child(3) button")
	u.sees("tbody tr", "0 0.0% 100 100.0% main")
}

func addressKeysAndThreads(u user) {
	stacks := map[string]int64{"[io-1]|main|read|decode": 50, "[io-2]|main|read|decode": 20, "[sync]|main|flush": 30}
	u.Load(pageOf(u.t, stacks, Options{Threads: true, Subtitle: "Run 7", Report: "../index.html"}))
	u.points(0.5, 1, "100 samples (100.0%) main")
	u.sees(`a[href="../index.html"]`, "← The run's report")
	u.sees(".flame-subtitle", "Run 7")

	u.Eval(`document.querySelector(".flame-scroll").focus()`, nil)
	u.Run(chromedp.KeyEvent(kb.ArrowDown + kb.ArrowDown + kb.ArrowLeft))
	u.sees(".flame-detail", "30 samples (30.0%) flush")
	u.Run(chromedp.KeyEvent("i" + kb.ArrowDown + kb.Enter + "/" + kb.Backspace + "flu")) // chromedp types a key even if the page has taken it
	u.Run(chromedp.Reload())
	u.sees(".flame-detail", "70 samples (70.0%) decode")
	u.points(0.9, 2, "70 samples (70.0%) read")
	u.sees(".flame-matched", "Matched 30.0%")
	u.Run(chromedp.KeyEvent(kb.Escape))
	u.sees(".flame-detail", "100 samples (100.0%) all")
	u.Eval("history.back()", nil)
	u.Await(".flame-detail", "decode")

	u.Eval(`location.hash = "threads=1&zoom=[io-2];<img src=x>&search=<img src=x>"`, nil)
	u.Await(".flame-detail", "20 samples (20.0%) [io-2]")
}

func textStaysText(u user) {
	const text = `</script><img src="x"><!-- &amp;`
	u.Load(pageOf(u.t, map[string]int64{text: 1}, Options{Title: text, Notes: []string{text}}))
	for _, selector := range []string{"h1", ".flame-note", "td:last-child"} {
		u.sees(selector, text)
	}
	u.Load(pageOf(u.t, nil, Options{}))
	u.sees(".flame-detail", "No samples")
}

func embeddedDifference(u user) {
	base, candidate := comparison()
	graph, err := NewDiff(base, candidate, Options{Per: "message", Significant: []string{"gone"}})
	if err != nil {
		u.t.Fatal(err)
	}
	fragment, err := graph.Fragment()
	if err != nil {
		u.t.Fatal(err)
	}
	u.Load(save(u.t, fmt.Sprintf(`<!doctype html><meta charset="utf-8"><details>%s</details><main>%[1]s</main>`, fragment)))
	u.Eval(`document.querySelector("details").open = true;`+nextFrames, nil)
	u.points(0.9, 3, "1 → 3 samples per message (+200.0%) slow")
	u.sees("main tbody tr", "-0.5 0.5 0 -0.5 gone")
	u.points(0.01, 2, "0.5 → 0 samples per message (-100.0%) gone")
	if slow, steady := u.colour(0.9, 3), u.colour(0.5, 2); slow[0] < slow[2]+50 || steady[0] != steady[2] {
		u.t.Errorf("slow is %v and should be red; steady is %v and should be grey", slow, steady)
	}
	u.click(".flame-by-base")
	if gone := u.colour(0.03, 2); gone[2] < gone[0]+50 {
		u.t.Errorf("gone is %v and should be blue", gone)
	}
}

func manyStacks(u user) {
	stacks := map[string]int64{}
	for i := range 100_000 {
		stacks[fmt.Sprintf("main|a%d|b%d|c%d|d%d|e%d", i/10000, i/1000%10, i/100%10, i/10%10, i%10)] = 1
	}
	u.Load(pageOf(u.t, stacks, Options{}))
	if u.colour(0.5005, 5) == [3]int{} {
		u.t.Error("frames narrower than a pixel left a gap")
	}
	u.mouse("click", 0.55, 2)
	u.mouse("click", 0.55, 3)
	u.points(0.35, 4, "100 samples (0.1%) c3")
	u.click(".flame-invert")
	u.points(0.05, 1, "10,000 samples (10.0%) e0")
}

func faultyPageIsNoticed(u user) {
	if problems := u.TakeProblems(); len(problems) > 0 {
		u.t.Errorf("problems: %q", problems)
	}
	u.Load(save(u.t, `<img src="missing.png"><script>console.error("logged"); throw new Error("thrown")</script>`))
	u.Eval(nextFrames, nil)
	problems := strings.Join(u.TakeProblems(), "\n")
	for _, want := range []string{"request for file:", "logged", "thrown"} {
		if !strings.Contains(problems, want) {
			u.t.Errorf("the browser missed %q in:\n%s", want, problems)
		}
	}
}
