package perfruntest_test

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/perfrun/perfrun/internal/testenv"
	"github.com/perfrun/perfrun/launcher"
	"github.com/perfrun/perfrun/perfruntest"
)

// watched is a test whose failures are noted, and do not fail the real one.
type watched struct {
	testing.TB
	failures []string
	cleanUps []func()
	deadline time.Time
}

func (w *watched) Error(args ...any)           { w.failures = append(w.failures, fmt.Sprint(args...)) }
func (w *watched) Fatal(args ...any)           { w.Error(args...); runtime.Goexit() }
func (w *watched) Failed() bool                { return len(w.failures) > 0 }
func (w *watched) Cleanup(f func())            { w.cleanUps = append(w.cleanUps, f) }
func (w *watched) Deadline() (time.Time, bool) { return w.deadline, !w.deadline.IsZero() }

// watch runs a test to its end, and gives its failures and the run directories that it left.
func watch(t *testing.T, test func(*watched)) (failures string, kept []string) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	w, done := &watched{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		test(w)
	}()
	<-done
	for _, f := range slices.Backward(w.cleanUps) {
		f()
	}
	kept, _ = filepath.Glob(filepath.Join(temp, "perfrun-test-*"))
	return strings.Join(w.failures, "\n"), kept
}

func brief(engine string, set ...string) perfruntest.Options {
	return perfruntest.Options{Scenario: "quickstart", Engine: engine, Set: append([]string{"workload.rate=100", "workload.warmup=0s", "workload.duration=300ms"}, set...)}
}

func TestTheVerdictFailsTheTest(t *testing.T) {
	for name, c := range map[string]struct {
		set, failure, status string
	}{
		"a pass":      {"workload.devices=5", "", ""},
		"a threshold": {"thresholds=latency.p50 < 1ns", "FAILED quickstart", "failed"},
		"bad input":   {"workload.rat=5", "workload.rat", ""},
		"no start":    {"components.broker.command=[--no-such-flag]", "broker exited", "failed"},
	} {
		t.Run(name, func(t *testing.T) {
			returned := false
			failures, kept := watch(t, func(w *watched) { returned = perfruntest.Run(w, brief("local", c.set)).Passed() })
			if returned != (c.failure == "") || (failures == "") != returned || !returned && strings.Count(failures, c.failure) != 1 {
				t.Errorf("it returned %t, after %q", returned, failures)
			}
			if c.status == "" {
				if len(kept) > 0 {
					t.Errorf("%v is left", kept)
				}
			} else if len(kept) != 1 {
				t.Errorf("%v is kept", kept)
			} else if r, err := launcher.ReadResult(kept[0]); err != nil || r.Status != c.status || len(r.Problems) == 0 {
				t.Errorf("%+v, %v", r, err)
			}
		})
	}
}

func TestADeathAfterTheStartFailsTheTest(t *testing.T) {
	trigger := filepath.Join(t.TempDir(), "die")
	failures, _ := watch(t, func(w *watched) {
		options := brief("local", fmt.Sprintf(`components.mortal={command: [sh, -c, "until test -e %s; do sleep 0.05; done; exit 7"]}`, trigger))
		said := make(lines, 100)
		options.Progress = said
		perfruntest.Start(w, options)
		if err := os.WriteFile(trigger, nil, 0o644); err != nil {
			w.Fatal(err)
		}
		said.await("code 7")
	})
	if !strings.Contains(failures, "mortal exited by itself with code 7") {
		t.Errorf("%q", failures)
	}
}

type lines chan string

func (l lines) Write(p []byte) (int, error) { l <- string(p); return len(p), nil }

func (l lines) await(text string) {
	for timeout := time.After(time.Minute); ; {
		select {
		case line := <-l:
			if strings.Contains(line, text) {
				return
			}
		case <-timeout:
			return
		}
	}
}

func TestARunEndsBeforeTheTestsDeadline(t *testing.T) {
	failures, _ := watch(t, func(w *watched) {
		w.deadline = time.Now().Add(2 * time.Second)
		perfruntest.Run(w, brief("local", "workload.duration=2m"))
	})
	if !strings.Contains(failures, "INTERRUPTED") || !strings.Contains(failures, "-timeout") {
		t.Errorf("%q", failures)
	}
}

func TestConnectionsReachContainers(t *testing.T) {
	for engine, need := range map[string]func(*testing.T){
		"docker":     func(t *testing.T) { testenv.NeedDocker(t) },
		"kubernetes": func(t *testing.T) { t.Setenv("KUBECONFIG", testenv.NeedEnv(t, "PERFRUN_TEST_KUBECONFIG")) },
	} {
		t.Run(engine, func(t *testing.T) {
			need(t)
			components := perfruntest.Start(t, brief(engine))
			address := components.Address("broker:4222")
			conn, err := nats.Connect(address, nats.Timeout(time.Minute))
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			body := bytes.Repeat([]byte{0, '\r', '\n', 0xff, 4}, 200_000)
			if _, err := conn.Subscribe("echo", func(m *nats.Msg) { _ = m.Respond(m.Data) }); err != nil {
				t.Fatal(err)
			}
			if answer, err := conn.Request("echo", body, time.Minute); err != nil || !bytes.Equal(answer.Data, body) {
				t.Errorf("the megabyte did not come back: %v", err)
			}
			for target, known := range map[string]bool{"broker:4222": true, address: true, "broker:1": false, "127.0.0.1:1": false} {
				if dialed, err := components.Dial(t.Context(), "tcp", target); (err == nil) != known || err != nil && !strings.Contains(err.Error(), "broker:4222") {
					t.Errorf("%s: %v", target, err)
				} else if known {
					_ = dialed.Close()
				}
			}
			if r := components.Load(); r.Delivery.Acknowledged != 30 {
				t.Errorf("%+v", r.Delivery)
			}
			if left, err := net.Dial("tcp", address); err == nil {
				_ = left.Close()
				t.Error("the port is still open")
			}
		})
	}
}
