package kafka

import (
	"context"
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

var producers = []string{"franz-go", bulk}

func withProducer(t testing.TB, workload scenario.Workload, producer string) scenario.Workload {
	drivertest.Change(t, &workload, func(s *Settings) { s.Producer = producer })
	return workload
}

// both gives every other gateway the bulk producer, so that one slow fault of a real broker tests the two.
type both struct {
	*kafkaDriver
	bulk driver.Driver
}

func openBoth(config driver.Config) (driver.Driver, error) {
	first, err := Open(config)
	if err != nil {
		return nil, err
	}
	second, err := Open(config)
	if err != nil {
		return nil, err
	}
	second.(*kafkaDriver).settings.Producer = bulk
	return both{first.(*kafkaDriver), second}, nil
}

func (b both) Producer(ctx context.Context, gateway int, topics []int, done driver.Completion) (driver.Producer, error) {
	if gateway%2 == 1 {
		return b.bulk.Producer(ctx, gateway, topics, done)
	}
	return b.kafkaDriver.Producer(ctx, gateway, topics, done)
}

func holds(admin *kadm.Client) func(*testing.T, driver.Config) bool {
	return func(t *testing.T, config driver.Config) bool {
		topics, err := admin.ListTopics(t.Context())
		groups, groupsErr := admin.ListGroups(t.Context())
		if err != nil || groupsErr != nil {
			t.Fatal(err, groupsErr)
		}
		return slices.ContainsFunc(append(topics.Names(), groups.Groups()...), func(name string) bool { return strings.Contains(name, config.Run) })
	}
}

func newAdmin(t *testing.T, address string) *kadm.Client {
	client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.MetadataMinAge(10*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return kadm.NewClient(client)
}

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
		"KAFKA_SOCKET_REQUEST_MAX_BYTES":         "1100000", // just above message.max.bytes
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
	admin := newAdmin(t, proxy.Address)
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		if _, err := admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: "tester", Mechanism: mechanism, Iterations: 4096, Password: "right-secret"}}); err != nil {
			t.Fatal(err)
		}
	}
	workload := scenario.Workload{Driver: "kafka", URL: "kafka://" + proxy.Address, Settings: scenario.SettingsOf(Settings{Acks: "all", Idempotence: true})}

	drivertest.Conform(t, drivertest.Broker{Open: openBoth, Workload: workload, Proxy: proxy, Restart: broker.Restarter("KILL"), Holds: holds(admin)})
	t.Run("settings", func(t *testing.T) { testSettings(t, workload) })
	t.Run("sends nothing again without idempotence", func(t *testing.T) { testOneTry(t, openBoth, workload, proxy) })
	for _, producer := range producers {
		t.Run(producer, func(t *testing.T) {
			workload := withProducer(t, workload, producer)
			t.Run("carries on after the broker refuses a batch", func(t *testing.T) { testRefusal(t, workload, admin) })
			t.Run("keeps requests within the broker's limit", func(t *testing.T) { testLargeRequests(t, workload) })
			t.Run("sees a quota", func(t *testing.T) {
				testQuota(t, workload, admin, "producer_byte_rate", func(c driver.Config) string { return c.Gateway(0) })
			})
		})
	}
	t.Run("sees a quota on consumers", func(t *testing.T) {
		testQuota(t, workload, admin, "consumer_byte_rate", func(c driver.Config) string { return c.Consumer(0, 0) })
	})
	t.Run("access", func(t *testing.T) {
		login := func(mechanism string, password scenario.Secret, refusal string) drivertest.Access {
			return drivertest.Access{URL: sasl, TLS: certificates.Trusting(), Auth: &scenario.Auth{User: "tester", Password: password, Mechanism: mechanism}, Refusal: refusal}
		}
		drivertest.CheckAccess(t, openBoth, workload, map[string]drivertest.Access{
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
			drivertest.Works(t, openBoth, workload)
		})
	}
}

func testOneTry(t *testing.T, open drivertest.Opener, workload scenario.Workload, proxy *drivertest.Proxy) {
	drivertest.Change(t, &workload, func(s *Settings) { s.Idempotence = false })
	r := drivertest.Start(t, open, workload)
	r.Stream(func() {
		r.Await("an acknowledgement", func(c drivertest.Counts) bool { return c.Acknowledged > 100 })
		proxy.Swallow()
		time.Sleep(300 * time.Millisecond)
		proxy.Cut()
		r.Join(0, 1)
		r.Progress()
		r.ProgressOfEveryDevice()
	})
	if counts := r.Drain(); counts.Duplicates > 0 || counts.Unknown == 0 {
		t.Errorf("want unknown sends and no duplicates: %+v", counts)
	}
}

func testRefusal(t *testing.T, workload scenario.Workload, admin *kadm.Client) {
	workload.Applications, workload.Consumers = 1, 1
	r := drivertest.Start(t, Open, workload)
	r.Join(0)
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
	if tooLarge, ok := errors.AsType[*driver.TooLargeError](counts.LastError); !ok || tooLarge.Size != 60_000 {
		t.Errorf("want a TooLargeError of the large message: %+v", counts)
	}
	before := r.Outcomes()
	r.Stream(r.Progress)
	if after := r.Drain(); after.Failed != before.Failed || after.Unknown+after.Duplicates > 0 {
		t.Errorf("want only the large batches to fail: %+v, then %+v", before, after)
	}
}

// The linger gathers 5 MB for one broker.
func testLargeRequests(t *testing.T, workload scenario.Workload) {
	workload.Gateways, workload.Partitions, workload.SendTimeout = 1, 8, scenario.Duration(20*time.Second)
	drivertest.Change(t, &workload, func(s *Settings) { s.Linger = scenario.Duration(200 * time.Millisecond) })
	r := drivertest.Start(t, Open, workload)
	r.SendSized(500, 10_000)
	if counts := r.Outcomes(); counts.Acknowledged != 500 {
		t.Errorf("%+v", counts)
	}
}

func testQuota(t *testing.T, workload scenario.Workload, admin *kadm.Client, quota string, client func(driver.Config) string) {
	workload.Gateways, workload.Applications, workload.Consumers = 1, 1, 1
	r := drivertest.Start(t, Open, workload)
	throttled := r.Driver.(driver.Throttler).Throttled
	r.Join(0)
	r.Stream(r.Progress)
	if throttled() != 0 {
		t.Fatalf("throttled for %s without a quota", throttled())
	}
	altered, err := admin.AlterClientQuotas(t.Context(), []kadm.AlterClientQuotaEntry{{
		Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: new(client(r.Config))}},
		Ops:    []kadm.AlterClientQuotaOp{{Key: quota, Value: 20_000}},
	}})
	if err != nil || altered[0].Err != nil {
		t.Fatal(err, altered)
	}
	r.Stream(func() { r.Await("throttling", func(drivertest.Counts) bool { return throttled() > 0 }) })
}
