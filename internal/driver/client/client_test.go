package client

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/agent/clock"
	"github.com/perfrun/perfrun/internal/agent/latency"
	"github.com/perfrun/perfrun/internal/agent/load"
	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/null"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/scenario"
)

func workload() scenario.Workload {
	return scenario.Workload{
		Driver: "pulsar", Devices: 10_000, Topics: 4, Gateways: 10, Applications: 1, Consumers: 1,
		Payload: scenario.Payload{{Size: 128, Weight: 1}}, PayloadRandom: 1, InFlight: 10_000, SendTimeout: scenario.Duration(time.Minute),
		Auth: &scenario.Auth{Token: "hunter2"}, Settings: scenario.Settings{"subscription": "Failover"},
	}
}

// outcome is what became of a run of messages through a child.
type outcome struct {
	counts result.Counts
	log    string
	err    error
}

func run(t testing.TB, w scenario.Workload, messages int64, command ...string) outcome {
	return runStage(t, w, load.Stage{Messages: messages}, latency.New(), command...)
}

func runStage(t testing.TB, w scenario.Workload, stage load.Stage, times *latency.Histogram, command ...string) (o outcome) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	config := driver.Config{Run: "test", Workload: w}
	d, err := Start(t.Context(), null.New(config), Options{Command: command, Config: config, Log: log})
	if o.err = err; err == nil {
		o.counts, o.err = exchange(t, d, w, stage, times)
		o.err = errors.Join(o.err, d.Close())
	}
	text, _ := os.ReadFile(log.Name())
	o.log, _ = string(text), log.Close()
	return o
}

// exchange sends one stage, and adds its latencies to times.
func exchange(t testing.TB, d driver.Driver, w scenario.Workload, stage load.Stage, times *latency.Histogram) (result.Counts, error) {
	config, clock := load.Config{Run: "test", Workload: w}, clock.New()
	applications, err := load.NewApplications(t.Context(), config, d, clock)
	if err != nil {
		t.Fatal(err)
	}
	gateways, err := load.NewGateways(t.Context(), config, d, clock)
	if err != nil {
		t.Fatal(err)
	}
	applications.StopConsumers(t.Context(), 0, 1)
	restartErr := applications.StartConsumers(t.Context(), 0)
	stage.Start = clock.Now()
	_, sendErr := gateways.Send(t.Context(), stage)
	expectErr := applications.Expect(gateways.Manifest()[0])
	_, drainErr := applications.Drain(t.Context(), load.Drain{Timeout: time.Minute})
	for _, timing := range applications.Progress().Timings {
		histogram, _ := latency.Decode(timing.Histogram)
		times.Merge(histogram)
	}
	finals, err := applications.Final()
	if (sendErr == nil) != (drainErr == nil) && w.Payload.Largest() == 128 {
		t.Errorf("only one side saw the client fail: %v, %v", sendErr, drainErr)
	}
	return finals[0].Counts, errors.Join(restartErr, sendErr, expectErr, drainErr, err, gateways.Close(), applications.Close())
}

func TestMessagesPassThroughAClientThatThenExitsInItsOwnTime(t *testing.T) {
	got := run(t, workload(), 50_000, os.Args[0], "child", "works")
	if want := (outcome{result.Counts{Received: 50_000}, "Started recording 1.\nthe recording is whole\n", nil}); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestAMessageThatTheClientFindsTooLarge(t *testing.T) {
	w := workload()
	w.Payload[0].Size = 2 << 20
	if got := run(t, w, 20, os.Args[0], "child", "works"); got.err == nil || !strings.Contains(got.err.Error(), "a message of 2097152 B is above") {
		t.Errorf("got %+v", got)
	}
	w.Oversize = "split"
	if got := run(t, w, 20, os.Args[0], "child", "works"); got.err != nil || got.counts != (result.Counts{Received: 20}) {
		t.Errorf("got %+v", got)
	}
}

func TestABadClientIsAnErrorThatSaysWhy(t *testing.T) {
	for behaviour, want := range map[string]string{
		"newer":    `speaks version "2"`,
		"refuses":  `"sendTimeout":60,"settings":{"subscription":"Failover"`,
		"crashes":  "ended early (exit status 7)",
		"hangs":    "did not read its standard input for 2s",
		"logs":     `it wrote "INFO sending a message`,
		"gives up": "perfrun-test-a0-c0: not authorized",
	} {
		t.Run(behaviour, func(t *testing.T) {
			t.Parallel()
			w := workload()
			if behaviour == "hangs" {
				w.SendTimeout = scenario.Duration(2 * time.Second)
			}
			got := run(t, w, 100_000, os.Args[0], "child", behaviour)
			if got.err == nil || !strings.Contains(got.err.Error(), want) || strings.Contains(got.err.Error(), "hunter2") {
				t.Errorf("got %v, want %s", got.err, want)
			}
		})
	}
	if got := run(t, workload(), 1, "/no/such/client"); !errors.Is(got.err, os.ErrNotExist) {
		t.Errorf("got %v", got.err)
	}
}

func FuzzAClientsOutput(f *testing.F) {
	f.Add(append([]byte("noise\nperfrun-client 1\n"), sealFrame(append(startFrame(nil, frameDeliveries, 1), make([]byte, 12*13)...))...))
	f.Fuzz(func(t *testing.T, output []byte) {
		in := bufio.NewReader(bytes.NewReader(output))
		for err := awaitGreeting(in, io.Discard); err == nil; {
			var payload []byte
			if _, _, payload, err = readFrame(in, nil); err != nil {
				return
			}
			size := 0
			if eachOutcome(payload, func(_ uint64, _ byte, reason []byte) { size += 13 + len(reason) }) == nil && size != len(payload) {
				t.Fatal("the outcomes do not fill their frame")
			}
			batch, err := appendDeliveries(nil, payload)
			for size = 0; len(batch) > 0; batch = batch[1:] {
				size += 12 + len(batch[0].Body)
			}
			if err == nil && size != len(payload) {
				t.Fatal("the deliveries do not fill their frame")
			}
		}
	})
}
