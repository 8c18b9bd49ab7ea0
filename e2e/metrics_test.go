package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/result"
)

// wantScraped checks that every selector of the run matched, and that one series counted the run's own messages.
func (r *run) wantScraped(name string, perMessage float64) {
	r.t.Helper()
	for _, warning := range r.Warnings {
		// On a busy machine, a scrape may time out or a latency lie above its buckets.
		if warning.Kind == result.KindScrape && strings.Contains(warning.Message, "matches nothing") {
			r.t.Error(warning.Message)
		}
	}
	want := perMessage * float64(r.Window.Messages) / r.Window.To.Sub(r.Window.From).Seconds()
	if got := r.Metrics[name]; got < want/3 || got > 1.5*want {
		r.t.Errorf("%s = %v, want about %v", name, got, want)
	}
	wantText(r.t, r.read(result.PageFile), name)
}

// patientScrapes keeps a busy machine from failing a scrape.
const patientScrapes = "components.broker.metrics.timeout=30s"

func TestEachReplicaIsScraped(t *testing.T) {
	onEngines(t, func(t *testing.T, engine string) {
		r := startRun(t, "run", "--engine", engine, "--set", patientScrapes, writeFile(t, "spares.yaml", `
extends: [quickstart, metrics-nats]
workload: {rate: 500, warmup: 0s, duration: 3s}
thresholds: [scraped.broker.stalls < 1k/s, scraped.spare.connections == 0]
components:
  spare:
    builtin: nats
    replicas: 2
    command: [--addr, "{{bind}}", --port, "{{port.4222}}", --profile, "{{port.6060}}"]
    ports: [4222, 6060]
    ready: {log: Server is ready}
    metrics: {url: "http://{{host}}:6060/metrics", timeout: 30s, series: {connections: nats_connections}}
`)).finish(0)
		r.wantScraped("scraped.broker.messagesOut", 3) // an acknowledgement, and two applications
		charted := map[string]bool{}
		for _, series := range r.Series {
			charted[series.Name+" "+series.Component] = true
		}
		if !charted["scraped.spare.connections spare-1"] || !charted["scraped.spare.connections spare-2"] {
			t.Errorf("the series are %v", charted)
		}
	})
}

func TestScrapingKeepsSecretsAndMeanings(t *testing.T) {
	t.Parallel()
	const password, token, key = "hunter2-in-the-url", "token-in-the-query", "key-in-a-header"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, given, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/metrics?"+r.URL.RawQuery, http.StatusFound)
		case r.URL.Path == "/metrics" && given == password && r.Header.Get("X-Scope") == key:
			_, _ = fmt.Fprint(w, "depth{queue=\"a\"} 3\ndepth{queue=\"b\"} 4\n")
		default:
			http.Error(w, fmt.Sprint(r.URL, r.Header), http.StatusForbidden)
		}
	}))
	t.Cleanup(server.Close)
	scrape := func(path, selector string) *run {
		return startRun(t, "run", "--engine", "local", writeFile(t, "scraped.yaml", fmt.Sprintf(`
extends: [quickstart]
workload: {rate: 100, warmup: 0s, duration: 1s}
thresholds: [scraped.broker.depth < 10]
components:
  broker:
    metrics: {url: "http://me:%s@%s/%s?token=%s", timeout: 30s, headers: {X-Scope: %s}, series: {depth: '%s'}}
`, password, server.Listener.Addr(), path, token, key, selector)))
	}
	all, one, refused := scrape("moved", "depth"), scrape("metrics", `depth{queue="a"}`), scrape("private", "depth")
	if a, b := all.finish(0).Metrics["scraped.broker.depth"], one.finish(0).Metrics["scraped.broker.depth"]; fmt.Sprintf("%.3f %.3f", a, b) != "7.000 3.000" {
		t.Errorf("the depths are %v and %v", a, b)
	}
	refused.finish(1).wantCause(result.KindThreshold, "no data")
	wantText(t, refused.read("result.json"), "it answered 403 Forbidden")
	for _, r := range []*run{all, refused} {
		written := r.stdout.String() + r.stderr.String()
		_ = filepath.WalkDir(r.dir, func(path string, _ fs.DirEntry, _ error) error {
			content, _ := os.ReadFile(path)
			written += string(content)
			return nil
		})
		for _, secret := range []string{password, token, key} {
			if strings.Contains(written, secret) {
				t.Errorf("%s is in the output or in %s", secret, r.dir)
			}
		}
	}
	compared := perfrun(t, "compare", all.dir, one.dir, "--gate", "scraped.broker.depth").wantCode(2)
	wantText(t, compared.stderr.String(), "defined differently", `depth{queue="a"}`)
}
