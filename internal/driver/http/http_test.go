package http

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/scenario"
)

type ending struct {
	outcome driver.Outcome
	err     error
}

type gateway struct {
	driver.Producer
	ended chan ending
}

func connect(t *testing.T, w scenario.Workload) gateway {
	t.Helper()
	w.Driver = scenario.HTTPDriver
	g := gateway{ended: make(chan ending, 100)}
	d, err := Open(driver.Config{Workload: w, Warnings: io.Discard})
	if err == nil {
		g.Producer, err = d.Producer(t.Context(), 0, nil, driver.CompletionFunc(func(_ uint64, outcome driver.Outcome, err error) { g.ended <- ending{outcome, err} }))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = g.Close() })
	return g
}

func (g gateway) send(body string) ending {
	g.Send(driver.Message{Device: 7, Body: []byte(body)})
	return <-g.ended
}

func serve(t *testing.T, handle http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server
}

func TestEachAnswerHasOneRequestAndItsOutcome(t *testing.T) {
	var requests atomic.Int64
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		body, _ := io.ReadAll(r.Body)
		status, err := strconv.Atoi(string(body))
		switch {
		case err == nil:
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
		case string(body) == "cut short":
			w.Header().Set("Content-Length", "100")
		default:
			panic(http.ErrAbortHandler)
		}
	})
	// The library's own pool would send a request with this header again.
	g := connect(t, scenario.Workload{URL: server.URL, Settings: scenario.SettingsOf(Settings{Headers: map[string]string{"Idempotency-Key": "1"}})})
	for want, bodies := range map[driver.Outcome][]string{
		driver.Acknowledged: {"200", "202", "204"},
		driver.Failed:       {"307", "308", "400", "401", "413", "429", "501"},
		driver.Unknown:      {"302", "303", "500", "502", "503", "504", "hang up", "cut short"},
	} {
		for _, body := range bodies {
			g.send("200") // so that the connection is one that was used before
			requests.Store(0)
			if got := g.send(body); got.outcome != want || (got.err == nil) != (want == driver.Acknowledged) || requests.Load() != 1 {
				t.Errorf("%s: %+v after %d requests, want outcome %d after one", body, got, requests.Load(), want)
			}
		}
	}
	server.Close()
	g.send("200") // it may be written before the gateway has seen the connection close
	if got := g.send("200"); got.outcome != driver.Failed || !strings.Contains(got.err.Error(), "cannot connect") {
		t.Errorf("without a service: %+v", got)
	}
}

func TestATimeoutIsUnknownOnlyForWhatWasSent(t *testing.T) {
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	g := connect(t, scenario.Workload{URL: server.URL, SendTimeout: scenario.Duration(time.Second)})
	if got := g.send("slow"); got.outcome != driver.Unknown || !strings.Contains(got.err.Error(), "sendTimeout") {
		t.Errorf("%+v", got)
	}
	if outcome, err := g.Producer.(*producer).request(send{deadline: time.Now()}); outcome != driver.Failed {
		t.Errorf("a request whose time ran out in its device's queue: %d, %v", outcome, err)
	}
}

func TestRequestsDoNotWaitForEachOther(t *testing.T) {
	const count = 20
	for order, devices := range map[string]int{scenario.AnyOrder: 1, "": count} {
		var arrived atomic.Int64
		all := make(chan struct{})
		g := connect(t, scenario.Workload{Order: order, URL: serve(t, func(_ http.ResponseWriter, r *http.Request) {
			if arrived.Add(1) == count {
				close(all)
			}
			select {
			case <-all:
			case <-r.Context().Done():
			}
		}).URL})
		for i := range count {
			g.Send(driver.Message{Device: uint32(i % devices)})
		}
		for range count {
			if got := <-g.ended; got.err != nil {
				t.Fatalf("order %q: %v", order, got.err)
			}
		}
	}
}

func TestADeviceKeepsItsOrder(t *testing.T) {
	var mu sync.Mutex
	var got, want string
	g := connect(t, scenario.Workload{URL: serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		time.Sleep(time.Duration(body[0]%3) * time.Millisecond)
		mu.Lock()
		defer mu.Unlock()
		got += string(body)
	}).URL})
	for letter := byte('a'); letter <= 'z'; letter++ {
		g.Send(driver.Message{Body: []byte{letter}})
		want += string(letter)
	}
	for range want {
		<-g.ended
	}
	if mu.Lock(); got != want {
		t.Errorf("the service handled %s", got)
	}
}

func TestARequestHasItsSettings(t *testing.T) {
	seen := make(chan string, 1)
	server := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		seen <- fmt.Sprintln(r.Method, r.Host, r.URL, user, password, r.Header.Get("Content-Type"), r.Header.Get(keyHeader), string(body))
	}))
	defer server.Close()
	w := scenario.Workload{
		Driver: scenario.HTTPDriver, URL: server.URL + "/a@b?c=1,2", Auth: &scenario.Auth{User: "me", Password: "pw"},
		Settings: scenario.SettingsOf(Settings{Method: "PUT", Body: "{}", Headers: map[string]string{"content-type": "application/json", "Host": "shop"}}),
	}
	untrusting, _ := Open(driver.Config{Workload: w})
	if _, err := untrusting.Setup(t.Context()); err == nil || !strings.Contains(err.Error(), "check workload.tls") {
		t.Errorf("with an unknown authority: %v", err)
	}
	w.TLS = &scenario.TLS{CA: &scenario.File{Content: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))}}
	if got := connect(t, w).send("message"); got.err != nil {
		t.Fatal(got.err)
	}
	if got, want := <-seen, "PUT shop /a@b?c=1,2 me pw application/json 7 {}\n"; got != want {
		t.Errorf("the service saw %q, want %q", got, want)
	}
}
