package pulsarclient

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/drivertest"
	"github.com/perfrun/perfrun/internal/driver/pulsar"
	"github.com/perfrun/perfrun/internal/scenario"
)

func TestMain(m *testing.M) { drivertest.Main(m) }

const signingKey = "a key of thirty-two bytes or more, for tests"

func token(key string) scenario.Secret {
	encode := base64.RawURLEncoding.EncodeToString
	claims := encode([]byte(`{"alg":"HS256"}`)) + "." + encode([]byte(`{"sub":"tester"}`))
	signature := hmac.New(sha256.New, []byte(key))
	signature.Write([]byte(claims))
	return scenario.Secret(claims + "." + encode(signature.Sum(nil)))
}

// TestPulsar starts one broker that takes tokens, passwords and client certificates.
func TestPulsar(t *testing.T) {
	plain, secure, web, secureWeb := drivertest.FreeAddress(t), drivertest.FreeAddress(t), drivertest.FreeAddress(t), drivertest.FreeAddress(t)
	proxy := drivertest.NewProxy(t, plain)
	certificates := drivertest.NewCertificates(t)
	const provider = "org.apache.pulsar.broker.authentication.AuthenticationProvider"
	broker := &drivertest.Container{
		Image: "perfrun-test/pulsar", Ready: "Messaging service is ready",
		Command: []string{"sh", "-c", "bin/apply-config-from-env.py conf/standalone.conf && exec bin/pulsar standalone -nfw -nss"},
		Env:     map[string]string{"PULSAR_MEM": "-Xmx700m -XX:TieredStopAtLevel=1"},
		Files: map[string]string{
			"/tmp/ca.pem": certificates.CA, "/tmp/cert.pem": certificates.BrokerCert, "/tmp/key.pem": certificates.BrokerKey,
			"/tmp/signing.key": signingKey,
			"/tmp/passwords":   "tester:$apr1$perfrun1$pyyyBWmF5Pmm6voUCpYEg0\n", // right-secret
		},
	}
	for key, value := range map[string]string{
		"bindAddress": "127.0.0.1", "advertisedAddress": "127.0.0.1", "journalSyncData": "false",
		"brokerServicePort": drivertest.Port(plain), "brokerServicePortTls": drivertest.Port(secure),
		"webServicePort": drivertest.Port(web), "webServicePortTls": drivertest.Port(secureWeb),
		"advertisedListeners": fmt.Sprintf("main:pulsar://%s,main:pulsar+ssl://%s", proxy.Address, secure), "internalListenerName": "main",
		"tlsCertificateFilePath": "/tmp/cert.pem", "tlsKeyFilePath": "/tmp/key.pem", "tlsTrustCertsFilePath": "/tmp/ca.pem",
		"authenticationEnabled": "true", "authenticationProviders": provider + "Token," + provider + "Basic," + provider + "Tls",
		"tokenSecretKey": "file:///tmp/signing.key", "basicAuthConf": "file:///tmp/passwords",
		"brokerClientAuthenticationPlugin":     "org.apache.pulsar.client.impl.auth.AuthenticationToken",
		"brokerClientAuthenticationParameters": "token:" + string(token(signingKey)), "brokerClientTrustCertsFilePath": "/tmp/ca.pem",
	} {
		broker.Env["PULSAR_PREFIX_"+key] = value
	}
	for setting := range strings.FieldsSeq(os.Getenv("PERFRUN_TEST_PULSAR_SETTINGS")) {
		key, value, _ := strings.Cut(setting, "=")
		broker.Env["PULSAR_PREFIX_"+key] = value
	}
	broker.Start(t)
	workload := scenario.Workload{
		Driver: "pulsar", URL: "pulsar://" + proxy.Address, Auth: &scenario.Auth{Token: token(signingKey)},
		Settings: scenario.SettingsOf(pulsar.Settings{AdminURL: "http://" + web, Batching: true, BatchMessages: 1000, BatchSize: 128 << 10, BatchDelay: scenario.Duration(time.Millisecond), Deduplication: true}),
	}

	for _, client := range []string{pulsar.Library, pulsar.Bulk} {
		t.Run(client, func(t *testing.T) {
			workload := workload
			drivertest.Change(t, &workload, func(s *pulsar.Settings) { s.Client = client })
			drivertest.Conform(t, drivertest.Broker{
				Open: Open, Workload: workload, Proxy: proxy, Restart: broker.Restarter("KILL"),
				Holds: func(t *testing.T, config driver.Config) bool {
					api := newAdmin(config, "http://"+web, plain, nil)
					partitions, err := api.call(t.Context(), http.MethodGet, "persistent/public/default", "")
					topics, topicsErr := api.call(t.Context(), http.MethodGet, "persistent/public/default/partitioned", "")
					if err != nil || topicsErr != nil {
						t.Fatal(err, topicsErr)
					}
					return strings.Contains(string(partitions)+string(topics), config.Run)
				},
			})
			t.Run("settings", func(t *testing.T) { testSettings(t, workload) })
			t.Run("leaves the topics of the user", func(t *testing.T) { testUsersTopics(t, workload) })
			t.Run("deduplicates what the client sends again", func(t *testing.T) {
				r := drivertest.Start(t, Open, workload)
				r.Stream(func() {
					r.Await("an acknowledgement", func(c drivertest.Counts) bool { return c.Acknowledged > 100 })
					proxy.Swallow()
					time.Sleep(300 * time.Millisecond)
					proxy.Cut()
				})
				r.Outcomes()
				r.Join(0, 1)
				r.DrainClean()
			})
			t.Run("holds no more once a frozen broker has let sends time out", func(t *testing.T) {
				workload := workload
				workload.Topics, workload.Gateways, workload.SendTimeout = 1, 1, scenario.Duration(2*time.Second)
				r := drivertest.Start(t, Open, workload)
				r.Join(0, 1)
				thaw := proxy.Freeze()
				defer thaw()
				for range 2 { // each is more than the sockets hold
					r.SendSized(300, 100<<10)
					r.Outcomes()
				}
				if counts := r.Counts(); counts.Failed < 300 || counts.Unknown == 0 {
					t.Errorf("want the second lot to have failed: %+v", counts)
				}
				thaw()
				r.Stream(r.Progress)
				r.Drain()
			})
			t.Run("follows a topic that is unloaded", func(t *testing.T) {
				r := drivertest.Start(t, Open, workload)
				api := newAdmin(r.Config, "http://"+web, plain, nil)
				r.Join(0, 1)
				r.Stream(func() {
					r.Progress()
					if _, err := api.call(t.Context(), http.MethodPut, "persistent/public/default/"+r.Config.Topic(0)+"/unload", ""); err != nil {
						t.Error(err)
					}
					r.ProgressOfEveryDevice()
				})
				if counts := r.Drain(); counts.Failed+counts.Unknown > 0 {
					t.Errorf("want every send acknowledged: %+v", counts)
				}
			})
			t.Run("logs a send that ends in an error", func(t *testing.T) {
				r := drivertest.Start(t, Open, workload)
				api := newAdmin(r.Config, "http://"+web, plain, nil)
				if _, err := api.call(t.Context(), http.MethodPost, "persistent/public/default/"+r.Config.Topic(0)+"/terminate/partitions", ""); err != nil {
					t.Fatal(err)
				}
				r.Send(1)
				r.AwaitWarning("a send to persistent://public/default/" + r.Config.Topic(0))
			})
			t.Run("access", func(t *testing.T) {
				workload := workload
				drivertest.Change(t, &workload, func(s *pulsar.Settings) { s.AdminURL = "https://" + secureWeb })
				workload.Topics = 1
				trusting := certificates.Trusting()
				drivertest.CheckAccess(t, Open, workload, map[string]drivertest.Access{
					"mutual TLS":        {URL: secure, TLS: certificates.Mutual()},
					"token over TLS":    {URL: "pulsar+ssl://" + secure, TLS: trusting, Auth: workload.Auth},
					"password":          {URL: secure, TLS: trusting, Auth: &scenario.Auth{User: "tester", Password: "right-secret"}},
					"wrong password":    {URL: secure, TLS: trusting, Auth: &scenario.Auth{User: "tester", Password: "wrong-secret"}, Refusal: "refused the credentials"},
					"wrong token":       {URL: secure, TLS: trusting, Auth: &scenario.Auth{Token: token("another key")}, Refusal: "refused the credentials"},
					"no credentials":    {URL: secure, TLS: trusting, Refusal: "refused the credentials"},
					"unknown authority": {URL: "pulsar+ssl://" + secure, Refusal: "unknown authority"},
				})
			})
		})
	}
	t.Run("each client reads what the other sends", func(t *testing.T) { testCrossed(t, workload) })
}

// crossed sends with one driver and receives with the other.
type crossed struct {
	driver.Driver
	receiving driver.Driver
}

func (c crossed) Consumer(ctx context.Context, application, index int, handle driver.Handler) (driver.Consumer, error) {
	return c.receiving.Consumer(ctx, application, index, handle)
}

func testCrossed(t *testing.T, workload scenario.Workload) {
	for _, clients := range [][2]string{{pulsar.Library, pulsar.Bulk}, {pulsar.Bulk, pulsar.Library}} {
		for _, batching := range []bool{true, false} {
			drivertest.Works(t, func(config driver.Config) (driver.Driver, error) {
				drivertest.Change(t, &config.Workload, func(s *pulsar.Settings) { s.Client, s.Batching = clients[0], batching })
				sending, err := Open(config)
				drivertest.Change(t, &config.Workload, func(s *pulsar.Settings) { s.Client = clients[1] })
				receiving, otherErr := Open(config)
				return crossed{sending, receiving}, errors.Join(err, otherErr)
			}, workload)
		}
	}
}

func testSettings(t *testing.T, base scenario.Workload) {
	for name, change := range map[string]func(*scenario.Workload, *pulsar.Settings){
		"Shared":   func(_ *scenario.Workload, s *pulsar.Settings) { s.Subscription, s.Compression = "Shared", "lz4" },
		"Failover": func(_ *scenario.Workload, s *pulsar.Settings) { s.Subscription, s.Compression = "Failover", "zlib" },
		"Exclusive": func(w *scenario.Workload, s *pulsar.Settings) {
			s.Subscription, s.Compression, w.Consumers = "Exclusive", "zstd", 1
		},
		"unbatched partitions": func(w *scenario.Workload, s *pulsar.Settings) {
			s.Batching, s.Deduplication, w.Partitions, w.Replication = false, false, 3, 1
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			workload := base
			workload.Topics = 1
			drivertest.Change(t, &workload, func(s *pulsar.Settings) {
				if change(&workload, s); s.Client == pulsar.Bulk {
					s.Compression = "none" // it has no other
				}
			})
			drivertest.Works(t, Open, workload)
		})
	}
}
