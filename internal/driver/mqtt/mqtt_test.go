package mqtt

import (
	"crypto/pbkdf2"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/drivertest"
	"github.com/perfrun/perfrun/internal/scenario"
)

func TestMain(m *testing.M) { drivertest.Main(m) }

func workload(address, version string, qos, consumers int) scenario.Workload {
	return scenario.Workload{Driver: "mqtt", URL: "mqtt://" + address, Consumers: scenario.Count(consumers), Settings: scenario.SettingsOf(Settings{Version: version, QoS: qos})}
}

// holdsSession looks at the last consumer, because looking takes its connection
// over, and leaves no session where there was none.
func holdsSession(t *testing.T, config driver.Config) bool {
	opened, err := Open(config)
	if err != nil {
		t.Fatal(err)
	}
	d := opened.(*mqttDriver)
	h := hello{client: config.Consumer(1, int(config.Workload.Consumers)-1)}
	c, err := d.dial(t.Context(), version5{}, h)
	if err != nil {
		t.Fatal(err)
	}
	c.leave()
	return c.terms.sessionPresent
}

func startMosquitto(t *testing.T, settings string, files map[string]string) (*drivertest.Container, *drivertest.Proxy) {
	address := drivertest.FreeAddress(t)
	files["/mosquitto/config/mosquitto.conf"] = fmt.Sprintf(`per_listener_settings true
max_queued_messages 0
max_packet_size 1000000
set_tcp_nodelay true
listener %s 127.0.0.1
allow_anonymous true
%s
`, drivertest.Port(address), settings)
	broker := &drivertest.Container{Image: "perfrun-test/mosquitto", Files: files, Ready: " running\n"}
	broker.Start(t)
	return broker, drivertest.NewProxy(t, address)
}

func TestMosquitto(t *testing.T) {
	t.Parallel()
	// Shared subscriptions conform on Artemis: Mosquitto forgets them in a restart.
	for version, qos := range map[string]int{"3.1.1": 1, "5": 2} {
		t.Run(fmt.Sprintf("%s QoS %d", version, qos), func(t *testing.T) {
			t.Parallel()
			broker, proxy := startMosquitto(t, "persistence true\npersistence_location /mosquitto/data/", map[string]string{})
			drivertest.Conform(t, drivertest.Broker{
				Open: Open, Workload: workload(proxy.Address, version, qos, 1),
				Proxy: proxy, Restart: broker.Restarter("TERM"), Holds: holdsSession, // it saves when it stops
			})
		})
	}
}

func TestKilledMosquittoShowsItsLoss(t *testing.T) {
	t.Parallel()
	broker, proxy := startMosquitto(t, "", map[string]string{})
	load := workload(proxy.Address, "5", 1, 1)
	load.Applications = 1
	r := drivertest.Start(t, Open, load)
	r.Send(300)
	r.Outcomes()
	broker.Restarter("KILL")(t, func() {})
	r.Join(0)
	r.Stream(r.Progress)
	r.Outcomes()
	time.Sleep(300 * time.Millisecond)
	if counts := r.Counts(); counts.Missing < 300 || len(counts.Breaches) > 0 {
		t.Errorf("want the 300 stored messages missing, and traffic again: %+v", counts)
	}
}

func TestModesAndAccess(t *testing.T) {
	t.Parallel()
	certificates := drivertest.NewCertificates(t)
	mutual, login := drivertest.FreeAddress(t), drivertest.FreeAddress(t)
	salt := []byte("twelve bytes")
	hash, err := pbkdf2.Key(sha512.New, "right-secret", salt, 101, 64)
	if err != nil {
		t.Fatal(err)
	}
	const keys = "cafile /tmp/ca.pem\ncertfile /tmp/cert.pem\nkeyfile /tmp/key.pem\n"
	_, proxy := startMosquitto(t, fmt.Sprintf("listener %s 127.0.0.1\n%srequire_certificate true\nallow_anonymous true\nlistener %s 127.0.0.1\n%spassword_file /tmp/passwords",
		drivertest.Port(mutual), keys, drivertest.Port(login), keys), map[string]string{
		"/tmp/ca.pem": certificates.CA, "/tmp/cert.pem": certificates.BrokerCert, "/tmp/key.pem": certificates.BrokerKey,
		"/tmp/passwords": "tester:$7$101$" + base64.StdEncoding.EncodeToString(salt) + "$" + base64.StdEncoding.EncodeToString(hash) + "\n",
	})
	for _, version := range []string{"5", "3.1.1"} {
		t.Run(version, func(t *testing.T) {
			for qos := range 3 {
				load := workload(proxy.Address, version, qos, 2)
				load.Partitions = 3
				drivertest.Works(t, Open, load)
			}
			drivertest.CheckAccess(t, Open, workload("", version, 1, 1), map[string]drivertest.Access{
				"mutual TLS":        {URL: mutual, TLS: certificates.Mutual()},
				"password":          {URL: "mqtts://" + login, TLS: certificates.Trusting(), Auth: &scenario.Auth{User: "tester", Password: "right-secret"}},
				"token":             {URL: login, TLS: certificates.Trusting(), Auth: &scenario.Auth{User: "tester", Token: "right-secret"}},
				"wrong password":    {URL: login, TLS: certificates.Trusting(), Auth: &scenario.Auth{User: "tester", Password: "wrong-secret"}, Refusal: "refused the credentials"},
				"no certificate":    {URL: mutual, TLS: certificates.Trusting(), Refusal: "workload.tls"},
				"unknown authority": {URL: "mqtts://" + mutual, Refusal: "unknown authority"},
			})
		})
	}
}

func TestArtemis(t *testing.T) {
	t.Parallel()
	address := drivertest.FreeAddress(t)
	broker := &drivertest.Container{
		Image: "perfrun-test/artemis", Ready: "AMQ221007",
		Env: map[string]string{"EXTRA_ARGS": "--no-web --no-autotune", "JAVA_ARGS": "-Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1"},
		Files: map[string]string{"/var/lib/artemis-instance/etc-override/broker.xml": `<configuration xmlns="urn:activemq"><core xmlns="urn:activemq:core">
<security-enabled>false</security-enabled><journal-type>NIO</journal-type><journal-datasync>false</journal-datasync>
<journal-buffer-timeout>100000</journal-buffer-timeout><max-disk-usage>100</max-disk-usage>
<acceptors><acceptor name="mqtt">tcp://` + address + `?protocols=MQTT;maximumPacketSize=1000000</acceptor></acceptors>
</core></configuration>`},
	}
	broker.Start(t)
	proxy := drivertest.NewProxy(t, address)
	// Two consumers promise no order, which is checked on Mosquitto: Artemis writes deliveries out of turn, as .ci/slow artemis-order shows.
	drivertest.Conform(t, drivertest.Broker{
		Open: Open, Workload: workload(proxy.Address, "5", 1, 2), Proxy: proxy, Restart: broker.Restarter("KILL"), Holds: holdsSession,
		Reorders: true, LosesHastySessions: true,
	})
	t.Run("3.1.1", func(t *testing.T) { drivertest.Works(t, Open, workload(address, "3.1.1", 1, 2)) })
}
