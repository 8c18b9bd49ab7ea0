package report

import (
	"encoding/xml"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/format/jfrfile/jfrtest"
	"github.com/perfrun/perfrun/internal/format/recording"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/result/resulttest"
	"github.com/perfrun/perfrun/internal/testenv/browser"
)

func check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// addSample takes a time on the charts' axis, and the keys of a thread and a stack.
type addSample func(at time.Duration, thread, stack int)

// addRecording gives a component a JVM's recording, which begins ten seconds before the window, on a clock of its own.
func addRecording(t testing.TB, dir string, r *result.Result, c *result.Component, record func(*jfrtest.Chunk, addSample)) {
	const startUp = 10 * time.Second
	chunk, window := jfrtest.New(2), r.Window.To.Sub(r.Window.From)
	chunk.Duration = startUp + window
	chunk.EventType("jdk.ExecutionSample", "sampledThread *Thread", "stackTrace *Stack")
	record(chunk, func(at time.Duration, thread, stack int) {
		chunk.Event("jdk.ExecutionSample", startUp+at, thread, stack)
	})
	base := "components/" + c.Name + "/" + c.Name
	p := result.Profile{Name: c.Name, Recording: base + ".jfr", Measurement: base + ".measurement.jfr", From: r.Window.From, To: r.Window.To, Views: []result.ProfileView{{View: "cpu"}}}
	whole := filepath.Join(dir, p.Recording)
	check(t, os.MkdirAll(filepath.Dir(whole), 0o755), os.WriteFile(whole, chunk.Bytes(), 0o644))
	_, err := recording.Cut(t.Context(), whole, filepath.Join(dir, p.Measurement), recording.At(chunk.Start.Add(startUp)), recording.Bound{})
	check(t, err)
	c.Profiles = []result.Profile{p}
}

// addSlices gives a component a Go program's profile, in slices of a second, of which the sixth is spent in main.sweep.
func addSlices(t testing.TB, dir string, r *result.Result, c *result.Component) {
	var parts []*profile.Profile
	for second := range 30 {
		function := &profile.Function{ID: 1, Name: map[bool]string{true: "main.sweep", false: "main.send"}[second == 5]}
		location, count := &profile.Location{ID: 1, Line: []profile.Line{{Function: function}}}, &profile.ValueType{Type: "samples", Unit: "count"}
		parts = append(parts, &profile.Profile{
			SampleType: []*profile.ValueType{count}, PeriodType: count, TimeNanos: at(float64(second)).UnixNano(), DurationNanos: int64(time.Second),
			Function: []*profile.Function{function}, Location: []*profile.Location{location}, Sample: []*profile.Sample{{Location: []*profile.Location{location}, Value: []int64{50}}},
		})
	}
	times, err := recording.EncodeSampleTimes(parts, nil, 0)
	check(t, err, os.WriteFile(filepath.Join(dir, "times"), times, 0o644))
	c.Profiles = []result.Profile{{Name: c.Name, SampleTimes: "times", From: r.Window.From, To: r.Window.To, Views: []result.ProfileView{{View: "cpu", Pprof: "cpu.pprof"}}}}
}

const longName = "org/example/storage/ledger/AnUncommonlyLongNameForAWriteAheadLog#flush"

// spiked writes a run whose broker takes 100 samples a second, and 100 more in flush during its spike.
func spiked(t *testing.T) (page string) {
	dir, r := t.TempDir(), resulttest.Passed()
	r.Labels = map[string]string{"disk": "ssd"}
	r.Components[0].Exits = []result.Exit{{At: at(31), Code: 3}}
	r.Spikes = []result.Spike{
		{From: at(12.2), To: at(12.6), Latency: 0.4, Cause: result.CauseDisk, Component: "broker", Side: result.SidePublish, Evidence: "the journal waited for the disk"},
		{From: at(5.2), To: at(5.3), Latency: 0.1, Cause: result.CauseGenerator, Component: "gateways"},
		{From: at(25), To: at(25.1), Latency: 0.05, Cause: result.CauseCPU, Component: "applications"},
	}
	r.Series = []result.Series{{Name: "entries", Component: "broker", Unit: metric.Count, Readings: []result.Reading{{At: at(-8), Value: 1}, {At: at(0), Value: 1}, {At: at(20), Value: 7, AfterGap: true}, {At: at(21), Value: 2}}}}
	addRecording(t, dir, r, &r.Components[0], func(c *jfrtest.Chunk, add addSample) {
		for at := -10 * time.Second; at < 30*time.Second; at += 10 * time.Millisecond {
			add(at, c.Thread("io-1"), c.Stack("a/Main#run", map[bool]string{true: "a/Main#startUp", false: "a/Main#serve"}[at < 0]))
		}
		for at := 12200 * time.Millisecond; at < 12600*time.Millisecond; at += 4 * time.Millisecond {
			add(at, c.Thread("journal"), c.Stack("a/Main#run", longName))
		}
	})
	addSlices(t, dir, r, &r.Components[1])
	samples := resulttest.Samples(r, 32)
	for i := range samples {
		samples[i].Publish = &result.Latency{P50: 1e-3, P99: 2e-3, Max: 7e-3}
	}
	check(t, Write(resulttest.Write(t, dir, r, samples...)))
	return filepath.Join(dir, result.PageFile)
}

// A reader works a report with the mouse and the keyboard.
type reader struct {
	*browser.Page
	t *testing.T
}

// place is where a second lies on the first chart. The axis reaches from the observer's first reading to the last sample.
func (r reader) place(second float64) (x, y float64) {
	box := r.Box(".plot")
	return box.X + box.Width*(second+8)/40, box.Y + box.Height/2
}

func (r reader) holds(condition string) {
	r.t.Helper()
	var holds bool
	if r.Eval(condition, &holds); !holds {
		r.t.Errorf("not so: %s", condition)
	}
}

func TestTimelineInABrowser(t *testing.T) {
	t.Parallel()
	r := reader{browser.Open(t, spiked(t)), t}
	for _, step := range []func(reader){oneAxisAndCursor, aGapIsAGap, clickASpike, dragOverAStretch, selectByKeyboard, exportAChart, readOnAPhone} {
		step(r)
	}
}

func oneAxisAndCursor(r reader) {
	r.Await("h1", "telemetry (disk=ssd)")
	r.Await(".note", "1 of 3 spikes: waiting for the disk in broker, up to 400 ms")
	r.Await("main", "Publish latency, until the acknowledgement")
	r.Await(".flame-detail", "3,100 samples")
	x, y := r.place(31)
	r.Run(chromedp.MouseEvent(chromedp.MouseMoved, x, y))
	r.Await(".readout", "broker exited with 3")
	// Backlog, two latencies, CPU, memory and the observer's series follow the first chart.
	r.holds(fmt.Sprintf(`{ const lines = [...document.querySelectorAll(".cursor:not([hidden])")];
		lines.length == 6 && lines.every(line => Math.abs(line.getBoundingClientRect().x - %f) < 2) }`, x))
}

func aGapIsAGap(r reader) {
	r.holds(`[...document.querySelectorAll(".plot[data-from] .series path:not(.dots)")].at(-1).getAttribute("d").replace(/[^A-Z]/g, "") == "MLML"`)
	x, _ := r.place(20)
	box := r.Box(`[aria-label="entries"]`)
	r.Run(chromedp.MouseEvent(chromedp.MouseMoved, x, box.Y+box.Height/2))
	r.Await(`[aria-label="entries"] ~ .readout`, "broker 7")
}

func clickASpike(r reader) {
	r.Run(chromedp.MouseClickXY(r.place(12.4)))
	r.Await(".flame-stretch", "broker, CPU: 12.2s to 12.6s.")
	r.Await(".flame-finding", "This time has 140 samples, where the rest has 40 in as long a time")
	r.Await(".flame-table tbody", "100 0 +100 +100 org.example.storage.ledger.AnUncommonlyLongNameForAWriteAheadLog.flush 40 40 in noise in noise a.Main.serve")
	r.Await(".flame-command", "perfrun jfr flame components/broker/broker.jfr --view cpu --from 12.2s --to 12.6s")
	r.Click(".flame-threads")
	r.Run(chromedp.Reload())
	r.Await(".flame-command", "--from 12.2s --to 12.6s --threads")
	r.Await(".flame-table", "a.Main.serve")
	r.Click(".flame-threads")

	r.Click(`a[href*="profile=gateways"]`)
	r.Await(".flame-stretch", "gateways, CPU: 5s to 6s, the nearest that its samples allow to 5.2s to 5.3s")
	r.Await(".flame-table tbody", "50 0 +50 +50 main.sweep")
	r.Await(".flame-notes", "slices of up to 1 s")
	r.Click(`a[href*="profile=applications"]`)
	r.Await(".flame-stretch", "applications has no profile. This is broker")
}

func dragOverAStretch(r reader) {
	from, y := r.place(20)
	to, _ := r.place(15)
	r.Drag(from, y, to, y)
	r.Await(".flame-finding", "1 method differs") // flush, which only the rest has
	r.holds(`{ const at = new URLSearchParams(location.hash.slice(1)); Math.abs(at.get("from") - 15) < 0.1 && Math.abs(at.get("to") - 20) < 0.1 }`)
	from, y = r.place(-7)
	to, _ = r.place(-5)
	r.Drag(from, y, to, y)
	r.Await(".flame-stretch", "nothing was recorded from -")

	// The heatmap's seconds lie under those of the charts, and its 150 pixels of height are one second.
	x, _ := r.place(12.5)
	heat := r.Box(".flame-heat canvas")
	bottom := heat.Y + heat.Height - 20
	r.Drag(x, bottom-150*0.31, x, bottom-150*0.49)
	r.Await(".flame-stretch", "12.3s to 12.5s.")
	r.Await(".flame-finding", "This time has 70 samples")
}

func selectByKeyboard(r reader) {
	r.Eval(`document.querySelector(".plot").focus()`, nil)
	r.Run(chromedp.KeyEvent(strings.Repeat(kb.ArrowRight, 7)), chromedp.KeyEvent(kb.ArrowRight+kb.ArrowRight, chromedp.KeyModifiers(chromedp.ModifierShift)), chromedp.KeyEvent(kb.Enter))
	r.Await(".flame-stretch", "2s to 4s.")
	r.Run(chromedp.KeyEvent(kb.ArrowDown + kb.ArrowDown))
	r.Await(".flame-detail", "a.Main.serve")
}

func exportAChart(r reader) {
	var saved [2]string
	r.Eval(`new Promise(done => {
		HTMLAnchorElement.prototype.click = function () { done([this.download, decodeURIComponent(this.href.replace(/^.*?,/, ""))]) };
		document.querySelector(".export").click() })`, &saved)
	var svg struct {
		XMLName xml.Name `xml:"http://www.w3.org/2000/svg svg"`
		Texts   []string `xml:"text"`
	}
	check(r.t, xml.Unmarshal([]byte(saved[1]), &svg))
	if texts := strings.Join(svg.Texts, " "); saved[0] != "throughput.svg" || !strings.HasPrefix(texts, "Throughput sent published delivered") || strings.Contains(saved[1], "var(") {
		r.t.Errorf("%s has %q, or needs the page's styles", saved[0], texts)
	}
}

func readOnAPhone(r reader) {
	r.Run(chromedp.EmulateViewport(360, 740))
	r.Click(`a[href*="profile=broker"]`)
	r.Await(".flame-table", "WriteAheadLog")
	r.holds(`[...document.querySelectorAll(".status, .flame-table td, .wide td")].every(e => e.getBoundingClientRect().right <= 360)`)
}

// busy writes a run of three brokers with deep and varied stacks, all the observers' series and spikes that a result can hold, 250 faults and 40 replicas.
func busy(t testing.TB, seconds, samplesPerSecond int) (dir string) {
	dir, r, random := t.TempDir(), resulttest.Passed(), rand.New(rand.NewPCG(1, 2))
	r.Window.To = at(float64(seconds))
	for i := len(r.Components); i < 40; i++ {
		r.Components = append(r.Components, result.Component{Name: fmt.Sprint("worker-", i), Component: "worker"})
	}
	for i := range result.MaxSpikes {
		from := float64(i*seconds) / result.MaxSpikes
		if i%4 == 0 {
			r.Faults = append(r.Faults, result.Fault{Action: "pause", Target: "broker", At: at(from), Ended: at(from + 0.05)})
		}
		r.Spikes = append(r.Spikes, result.Spike{From: at(from), To: at(from + 0.05), Latency: random.Float64(), Cause: result.CauseGC, Evidence: strings.Repeat("evidence ", 20)})
	}
	for i := range result.MaxSeries {
		series := result.Series{Name: fmt.Sprint("series ", i), Unit: metric.Count}
		for n := range min(seconds, result.MaxReadings) {
			series.Readings = append(series.Readings, result.Reading{At: at(float64(n * seconds / min(seconds, result.MaxReadings))), Value: 1e6 * random.Float64()})
		}
		r.Series = append(r.Series, series)
	}
	for i := range 3 {
		addRecording(t, dir, r, &r.Components[i], func(c *jfrtest.Chunk, add addSample) {
			frames, stacks := make([]string, 20), []int{}
			for n := range seconds * samplesPerSecond {
				if n%20 == 0 { // a new stack
					for depth := range frames {
						frames[depth] = fmt.Sprintf("a/Level%d#method%d", depth, int(random.ExpFloat64()*float64(depth)/20))
					}
					stacks = append(stacks, c.Stack(frames...))
				}
				at := time.Duration(n) * time.Second / time.Duration(samplesPerSecond)
				add(at, c.Thread(fmt.Sprint("io-", random.IntN(32))), stacks[random.IntN(len(stacks))])
			}
		})
	}
	return resulttest.Write(t, dir, r, resulttest.Samples(r, seconds)...)
}

// BenchmarkWrite has four busy cores in each broker.
func BenchmarkWrite(b *testing.B) {
	for _, length := range []time.Duration{time.Minute, time.Hour} {
		b.Run(length.String(), func(b *testing.B) {
			dir := busy(b, int(length.Seconds()), 400)
			for b.Loop() {
				check(b, Write(dir))
			}
			b.ReportMetric(float64(wantSmallPage(b, dir))/1e6, "MB")
		})
	}
}

func TestAnHourStaysUnderTenMegabytes(t *testing.T) {
	t.Parallel()
	dir := busy(t, 3600, 2)
	check(t, Write(dir))
	wantSmallPage(t, dir)
}

func wantSmallPage(t testing.TB, dir string) int {
	html, err := os.ReadFile(filepath.Join(dir, result.PageFile))
	check(t, err)
	if tracks := strings.Count(string(html), `"packed":`); len(html) >= 10e6 || tracks != 3 {
		t.Errorf("the page has %d bytes and %d of 3 profiles", len(html), tracks)
	}
	return len(html)
}
