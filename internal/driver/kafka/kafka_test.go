package kafka

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/drivertest"
	"github.com/perfrun/perfrun/internal/scenario"
)

func TestMain(m *testing.M) { drivertest.Main(m) }

// TestKafka starts one broker, with a listener for each way in.
func TestKafka(t *testing.T) {
	plain, mutual, sasl, controller := drivertest.FreeAddress(t), drivertest.FreeAddress(t), drivertest.FreeAddress(t), drivertest.FreeAddress(t)
	proxy := drivertest.NewProxy(t, plain)
	certificates := drivertest.NewCertificates(t)
	const scramLogin = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
	broker := node(1, map[string]string{
		"KAFKA_LISTENERS":                        fmt.Sprintf("OPEN://%s,MUTUAL://%s,LOGIN://%s,CONTROLLER://%s", plain, mutual, sasl, controller),
		"KAFKA_ADVERTISED_LISTENERS":             fmt.Sprintf("OPEN://%s,MUTUAL://%s,LOGIN://%s", proxy.Address, mutual, sasl),
		"KAFKA_LISTENER_SECURITY_PROTOCOL_MAP":   "OPEN:PLAINTEXT,MUTUAL:SSL,LOGIN:SASL_SSL,CONTROLLER:PLAINTEXT",
		"KAFKA_INTER_BROKER_LISTENER_NAME":       "OPEN",
		"KAFKA_CONTROLLER_QUORUM_VOTERS":         "1@" + controller,
		"KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR": "1",
		"KAFKA_SSL_KEYSTORE_TYPE":                "PEM", "KAFKA_SSL_KEYSTORE_LOCATION": "/tmp/broker.pem",
		"KAFKA_SSL_TRUSTSTORE_TYPE": "PEM", "KAFKA_SSL_TRUSTSTORE_LOCATION": "/tmp/ca.pem",
		"KAFKA_LISTENER_NAME_MUTUAL_SSL_CLIENT_AUTH":                   "required",
		"KAFKA_SASL_ENABLED_MECHANISMS":                                "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
		"KAFKA_LISTENER_NAME_LOGIN_PLAIN_SASL_JAAS_CONFIG":             `org.apache.kafka.common.security.plain.PlainLoginModule required user_tester="right-secret";`,
		"KAFKA_LISTENER_NAME_LOGIN_SCRAM___SHA___256_SASL_JAAS_CONFIG": scramLogin,
		"KAFKA_LISTENER_NAME_LOGIN_SCRAM___SHA___512_SASL_JAAS_CONFIG": scramLogin,
	})
	broker.Files = map[string]string{"/tmp/broker.pem": certificates.BrokerKey + certificates.BrokerCert, "/tmp/ca.pem": certificates.CA}
	broker.Start(t)
	client, err := kgo.NewClient(kgo.SeedBrokers(proxy.Address), kgo.MetadataMinAge(10*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		if _, err := admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: "tester", Mechanism: mechanism, Iterations: 4096, Password: "right-secret"}}); err != nil {
			t.Fatal(err)
		}
	}
	workload := scenario.Workload{Driver: "kafka", URL: "kafka://" + proxy.Address, Settings: scenario.SettingsOf(Settings{Acks: "all", Idempotence: true})}

	drivertest.Conform(t, drivertest.Broker{
		Open: Open, Workload: workload, Proxy: proxy, Restart: broker.Restarter("KILL"),
		Holds: func(t *testing.T, config driver.Config) bool {
			topics, err := admin.ListTopics(t.Context())
			groups, groupsErr := admin.ListGroups(t.Context())
			if err != nil || groupsErr != nil {
				t.Fatal(err, groupsErr)
			}
			return slices.ContainsFunc(append(topics.Names(), groups.Groups()...), func(name string) bool { return strings.Contains(name, config.Run) })
		},
	})
	t.Run("settings", func(t *testing.T) { testSettings(t, workload) })
	t.Run("sends nothing again without idempotence", func(t *testing.T) {
		workload := workload
		drivertest.Change(t, &workload, func(s *Settings) { s.Idempotence = false })
		r := drivertest.Start(t, Open, workload)
		r.Stream(func() {
			r.Await("an acknowledgement", func(c drivertest.Counts) bool { return c.Acknowledged > 100 })
			proxy.Swallow()
			time.Sleep(300 * time.Millisecond)
			proxy.Cut()
			r.Join(0, 1)
			r.Progress()
		})
		if counts := r.Drain(); counts.Duplicates > 0 || counts.Unknown == 0 {
			t.Errorf("want unknown sends and no duplicates: %+v", counts)
		}
	})
	t.Run("carries on after the broker refuses a batch", func(t *testing.T) {
		r := drivertest.Start(t, Open, workload)
		r.Join(0, 1)
		r.Stream(r.Progress)
		// The gateways asked for the limit before, so they send what is now too large.
		lower := []kadm.AlterConfig{{Name: "max.message.bytes", Value: kadm.StringPtr("50000")}}
		if _, err := admin.AlterTopicConfigs(t.Context(), lower, r.Config.Topic(0), r.Config.Topic(1)); err != nil {
			t.Fatal(err)
		}
		counts := r.Await("a refusal", func(c drivertest.Counts) bool {
			r.SendSized(1, 60_000)
			r.Send(20)
			return c.Failed > 0
		})
		if _, ok := errors.AsType[*driver.TooLargeError](counts.LastError); !ok {
			t.Errorf("want a TooLargeError: %+v", counts)
		}
		before := r.Outcomes()
		r.Stream(r.Progress)
		if after := r.Drain(); after.Failed != before.Failed || after.Unknown+after.Duplicates > 0 {
			t.Errorf("want only the large batches to fail: %+v, then %+v", before, after)
		}
	})
	t.Run("access", func(t *testing.T) {
		login := func(mechanism string, password scenario.Secret, refusal string) drivertest.Access {
			return drivertest.Access{URL: sasl, TLS: certificates.Trusting(), Auth: &scenario.Auth{User: "tester", Password: password, Mechanism: mechanism}, Refusal: refusal}
		}
		drivertest.CheckAccess(t, Open, workload, map[string]drivertest.Access{
			"mutual TLS":           {URL: mutual, TLS: certificates.Mutual()},
			"plain":                login("", "right-secret", ""),
			"scram-sha-256":        login("scram-sha-256", "right-secret", ""),
			"scram-sha-512":        login("scram-sha-512", "right-secret", ""),
			"wrong password":       login("plain", "wrong-secret", "refused the credentials"),
			"wrong scram password": login("scram-sha-512", "wrong-secret", "refused the credentials"),
			"no password":          {URL: sasl, TLS: certificates.Trusting(), Refusal: "workload.auth"},
			"no certificate":       {URL: mutual, TLS: certificates.Trusting(), Refusal: "workload.tls"},
			"unknown authority":    {URL: "ssl://" + mutual, Refusal: "unknown authority"},
		})
	})
}

func testSettings(t *testing.T, base scenario.Workload) {
	for name, settings := range map[string]Settings{
		"acks 1 and gzip":  {Acks: "1", Idempotence: true, Compression: "gzip"},
		"acks 0 and lz4":   {Acks: "0", Idempotence: true, Compression: "lz4"},
		"small batches":    {Acks: "all", Idempotence: true, BatchSize: 512, FetchSize: 1024, Compression: "snappy"},
		"linger with zstd": {Acks: "all", Idempotence: true, Linger: scenario.Duration(20 * time.Millisecond), Compression: "zstd"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			workload := base
			workload.Settings, workload.Partitions, workload.Consumers = scenario.SettingsOf(settings), 3, 1
			drivertest.Works(t, Open, workload)
		})
	}
}
