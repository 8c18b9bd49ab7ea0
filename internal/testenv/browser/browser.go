// Package browser opens a page in headless Chromium for a test. The test fails
// if the page logs an error, throws, or asks for anything outside its own file.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/perfrun/perfrun/internal/testenv"
)

// A Page is an open tab.
type Page struct {
	t   testing.TB
	ctx context.Context

	mu       sync.Mutex
	address  string
	problems []string
}

// Open starts a browser, which ends with the test, and loads a file.
func Open(t testing.TB, path string) *Page {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(find(t)), chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopClock := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	p := &Page{t: t, ctx: ctx}
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		stopClock()
		for _, problem := range p.TakeProblems() {
			t.Errorf("browser: %s", problem)
		}
	})
	if err := chromedp.Listen(ctx, p.observe); err != nil {
		t.Fatalf("browser: %v", err)
	}
	p.Load(path)
	return p
}

func find(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	testenv.Missing(t, "chromium on PATH")
	return ""
}

func (p *Page) observe(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		p.problems = append(p.problems, describe(e.ExceptionDetails))
	case *runtime.EventConsoleAPICalled:
		if e.Type == "error" && len(e.Args) > 0 {
			p.problems = append(p.problems, "console.error: "+string(e.Args[0].Value)+e.Args[0].Description)
		}
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" {
			p.problems = append(p.problems, e.Entry.Text)
		}
	case *network.EventRequestWillBeSent:
		target := e.Request.URL
		followsLink := e.Type == "Document" && strings.HasPrefix(target, "file:")
		if target != p.address && !followsLink && !strings.HasPrefix(target, "data:") && !strings.HasPrefix(target, "blob:") {
			p.problems = append(p.problems, "request for "+target)
		}
	}
}

func describe(thrown *runtime.ExceptionDetails) string {
	if thrown.Exception == nil {
		return thrown.Text
	}
	return thrown.Text + " " + thrown.Exception.Description
}

// TakeProblems returns the errors and requests seen so far, and forgets them.
func (p *Page) TakeProblems() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	problems := p.problems
	p.problems = nil
	return problems
}

// Load shows another file in the same tab, which is quicker than a new browser.
func (p *Page) Load(path string) {
	p.t.Helper()
	path, err := filepath.Abs(path)
	if err != nil {
		p.t.Fatal(err)
	}
	address := (&url.URL{Scheme: "file", Path: path}).String()
	p.mu.Lock()
	p.address = address
	p.mu.Unlock()
	p.Run(chromedp.Navigate(address))
}

// Run performs actions, and ends the test if one fails.
func (p *Page) Run(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, actions...); err != nil {
		p.t.Fatalf("browser: %v", err)
	}
}

// Eval stores the value of a JavaScript expression, awaited, in result, which may be nil.
func (p *Page) Eval(expression string, result any) {
	p.t.Helper()
	if result == nil {
		p.Run(chromedp.Evaluate[chromedp.Void](expression, chromedp.EvalAwaitPromise))
		return
	}
	raw, err := chromedp.Run(p.ctx, chromedp.Evaluate[[]byte](expression, chromedp.EvalAwaitPromise))
	if err == nil {
		err = json.Unmarshal(raw, result)
	}
	if err != nil {
		p.t.Fatalf("browser: %s: %v", expression, err)
	}
}

// Text is the visible text of the first element that a CSS selector matches.
func (p *Page) Text(selector string) string {
	p.t.Helper()
	var text string
	p.Eval(fmt.Sprintf("document.querySelector(%q).innerText", selector), &text)
	return text
}

// Await waits until the first element that a CSS selector matches shows a text, and ends the test if it never does.
func (p *Page) Await(selector, want string) {
	p.t.Helper()
	var got string
	for end := time.Now().Add(30 * time.Second); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		// An error means that a page is still loading.
		raw, err := chromedp.Run(p.ctx, chromedp.Evaluate[[]byte](fmt.Sprintf(`document.querySelector(%q)?.innerText ?? ""`, selector)))
		if err == nil && json.Unmarshal(raw, &got) == nil && strings.Contains(strings.Join(strings.Fields(got), " "), want) {
			return
		}
	}
	p.t.Fatalf("browser: %s shows %q, which lacks %q", selector, got, want)
}

// Box scrolls the first element that a CSS selector matches into view, and gives its place in the window.
func (p *Page) Box(selector string) (box struct{ X, Y, Width, Height float64 }) {
	p.t.Helper()
	p.Eval(fmt.Sprintf(`{ const e = document.querySelector(%q); e.scrollIntoView({block: "center"}); e.getBoundingClientRect().toJSON() }`, selector), &box)
	return box
}

// Click clicks the middle of an element with the mouse.
func (p *Page) Click(selector string) {
	p.t.Helper()
	box := p.Box(selector)
	p.Run(chromedp.MouseClickXY(box.X+box.Width/2, box.Y+box.Height/2))
}

// Drag presses the mouse button at one place in the window and lets go at another.
func (p *Page) Drag(fromX, fromY, toX, toY float64) {
	p.t.Helper()
	p.Run(chromedp.MouseEvent(chromedp.MousePressed, fromX, fromY, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent(chromedp.MouseMoved, toX, toY, chromedp.ButtonLeft),
		chromedp.MouseEvent(chromedp.MouseReleased, toX, toY, chromedp.ButtonLeft, chromedp.ClickCount(1)))
}

// Dark switches between the dark and the light colour scheme.
func (p *Page) Dark(on bool) {
	p.t.Helper()
	scheme := "light"
	if on {
		scheme = "dark"
	}
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	if _, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		p.t.Fatalf("browser: %v", err)
	}
}

// Screenshot saves the whole page as a PNG file.
func (p *Page) Screenshot(path string) {
	p.t.Helper()
	image, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
	if err == nil {
		err = os.WriteFile(path, image, 0o644)
	}
	if err != nil {
		p.t.Fatal(err)
	}
}
