package nats

import (
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/drivertest"
	"github.com/perfrun/perfrun/internal/scenario"
)

type broker struct {
	*server.Server
	options *server.Options
}

func startBroker(t *testing.T, options server.Options) *broker {
	t.Helper()
	options.Host, options.Port, options.NoSigs, options.StoreDir = "127.0.0.1", -1, true, t.TempDir()
	b := &broker{options: &options}
	b.start(t)
	options.Port = b.Addr().(*net.TCPAddr).Port
	t.Cleanup(b.stop)
	return b
}

func (b *broker) start(t *testing.T) {
	t.Helper()
	var err error
	if b.Server, err = server.NewServer(b.options.Clone()); err != nil {
		t.Fatal(err)
	}
	b.Start()
	if !b.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
}

func (b *broker) stop() {
	b.Shutdown()
	b.WaitForShutdown()
}

func (b *broker) workload() scenario.Workload {
	return scenario.Workload{Driver: "nats", URL: "nats://" + b.Addr().String()}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	for name, maxPull := range map[string]int{"defaults": 0, "max_request_batch": 250} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			drivertest.ConformApart(t, func(t *testing.T) drivertest.Broker {
				if program := os.Getenv("PERFRUN_TEST_NATS_SERVER"); program != "" {
					return startProgram(t, program, maxPull)
				}
				return startBehindProxy(t, maxPull)
			})
		})
	}
}

func startBehindProxy(t *testing.T, maxPull int) drivertest.Broker {
	b := startBroker(t, server.Options{JetStream: true, JetStreamLimits: server.JSLimitOpts{MaxRequestBatch: maxPull}})
	proxy := drivertest.NewProxy(t, b.Addr().String())
	return drivertest.Broker{
		Open: Open, Proxy: proxy,
		Workload: scenario.Workload{Driver: "nats", URL: "nats://" + proxy.Address},
		Restart: func(t *testing.T, whileDown func()) {
			b.stop()
			whileDown()
			b.start(t)
		},
		Holds: func(t *testing.T, config driver.Config) bool {
			report, err := b.Jsz(&server.JSzOptions{Accounts: true, Streams: true})
			if err != nil {
				t.Fatal(err)
			}
			for _, account := range report.AccountDetails {
				for _, stream := range account.Streams {
					if strings.Contains(stream.Name, config.Run) {
						return true
					}
				}
			}
			return false
		},
	}
}
