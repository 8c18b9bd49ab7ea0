package nats

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/drivertest"
	"github.com/perfrun/perfrun/internal/scenario"
)

// startProgram runs a nats-server binary, which may be of another release than the linked one.
func startProgram(t *testing.T, program string, maxPull int) drivertest.Broker {
	address, dir := drivertest.FreeAddress(t), t.TempDir()
	file := filepath.Join(dir, "server.conf")
	settings := fmt.Appendf(nil, "listen: %q\njetstream {store_dir: %q, limits {max_request_batch: %d}}\n", address, dir, maxPull)
	if err := os.WriteFile(file, settings, 0o600); err != nil {
		t.Fatal(err)
	}
	connect := func(t *testing.T) (conn *nats.Conn) {
		if err := driver.Retry(t.Context(), time.Minute, func(context.Context) (err error) {
			conn, err = nats.Connect(address)
			return err
		}); err != nil {
			t.Fatal(err)
		}
		return conn
	}
	var process *exec.Cmd
	start := func(t *testing.T) {
		process = exec.Command(program, "--config", file)
		if err := process.Start(); err != nil {
			t.Fatal(err)
		}
	}
	stop := func() {
		_ = process.Process.Signal(os.Interrupt)
		defer time.AfterFunc(time.Minute, func() { _ = process.Process.Kill() }).Stop()
		_ = process.Wait()
	}
	start(t)
	t.Cleanup(stop)
	connect(t).Close()
	proxy := drivertest.NewProxy(t, address)
	return drivertest.Broker{
		Open: Open, Proxy: proxy,
		Workload: scenario.Workload{Driver: "nats", URL: "nats://" + proxy.Address},
		Restart: func(t *testing.T, whileDown func()) {
			stop()
			whileDown()
			start(t)
		},
		Holds: func(t *testing.T, config driver.Config) (found bool) {
			conn := connect(t)
			defer conn.Close()
			js, err := jetstream.New(conn)
			if err != nil {
				t.Fatal(err)
			}
			streams := js.StreamNames(t.Context())
			for name := range streams.Name() {
				found = found || strings.Contains(name, config.Run)
			}
			if err := streams.Err(); err != nil {
				t.Fatal(err)
			}
			return found
		},
	}
}
