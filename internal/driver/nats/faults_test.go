package nats

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/drivertest"
	"github.com/perfrun/perfrun/internal/scenario"
)

func TestAccess(t *testing.T) {
	t.Parallel()
	certificates := drivertest.NewCertificates(t)
	pair, err := tls.X509KeyPair([]byte(certificates.BrokerCert), []byte(certificates.BrokerKey))
	if err != nil {
		t.Fatal(err)
	}
	authorities := x509.NewCertPool()
	authorities.AppendCertsFromPEM([]byte(certificates.CA))
	url := func(options server.Options) string { return startBroker(t, options).workload().URL }
	login := url(server.Options{JetStream: true, Username: "tester", Password: "right-secret", TLSTimeout: 10, TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}}})
	mutual := url(server.Options{JetStream: true, TLSVerify: true, TLSTimeout: 10, TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: authorities, ClientAuth: tls.RequireAndVerifyClientCert}})
	token := url(server.Options{JetStream: true, Authorization: "right-secret"})
	drivertest.CheckAccess(t, Open, scenario.Workload{Driver: "nats"}, map[string]drivertest.Access{
		"password":          {URL: login, TLS: certificates.Trusting(), Auth: &scenario.Auth{User: "tester", Password: "right-secret"}},
		"token":             {URL: token, Auth: &scenario.Auth{Token: "right-secret"}},
		"mutual TLS":        {URL: mutual, TLS: certificates.Mutual()},
		"wrong password":    {URL: login, TLS: certificates.Trusting(), Auth: &scenario.Auth{User: "tester", Password: "wrong-secret"}, Refusal: "refused the credentials"},
		"wrong token":       {URL: token, Auth: &scenario.Auth{Token: "wrong-secret"}, Refusal: "refused the credentials"},
		"no certificate":    {URL: mutual, TLS: certificates.Trusting(), Refusal: "workload.tls"},
		"unknown authority": {URL: login, Refusal: "unknown authority"},
		"no JetStream":      {URL: url(server.Options{}), Refusal: "needs JetStream"},
	})
}

func TestMemoryStreamsAreNotMadeAgain(t *testing.T) {
	t.Parallel()
	b := startBroker(t, server.Options{JetStream: true})
	workload := b.workload()
	workload.Settings = scenario.SettingsOf(Settings{Storage: "memory"})
	r := drivertest.Start(t, Open, workload)
	r.Join(0)
	r.Send(300)
	r.Await("the first application", func(c drivertest.Counts) bool { return c.Received == 300 && c.Open == 0 })
	b.stop()
	b.start(t)
	r.Stream(func() { r.Await("a failed send", func(c drivertest.Counts) bool { return c.Failed > 0 }) })
	if counts := r.Outcomes(); counts.Acknowledged != 300 || counts.Missing != 300 {
		t.Errorf("want the second application's 300 missing: %+v", counts)
	}
	r.Close()
	r.Join(1) // a late joiner must get as far as counting its loss
}

func TestStreamsKeepOnlyWhatIsUnread(t *testing.T) {
	t.Parallel()
	b := startBroker(t, server.Options{JetStream: true})
	r := drivertest.Start(t, Open, b.workload())
	r.Join(0, 1)
	r.Send(2000)
	r.DrainClean()
	r.Await("empty streams", func(drivertest.Counts) bool {
		report, err := b.Jsz(nil)
		return err == nil && report.Streams > 0 && report.Messages == 0
	})
}

// TestRewindWithoutReset takes the path of servers before 2.14.
func TestRewindWithoutReset(t *testing.T) {
	t.Parallel()
	b := startBroker(t, server.Options{JetStream: true})
	proxy := drivertest.NewProxy(t, b.Addr().String())
	r := drivertest.Start(t, func(config driver.Config) (driver.Driver, error) {
		d, err := Open(config)
		if err == nil {
			d.(*natsDriver).canReset = func(string) bool { return false }
		}
		return d, err
	}, scenario.Workload{Driver: "nats", URL: proxy.Address})
	r.Join(0, 1)
	r.Stream(func() {
		for range 2 {
			r.Progress()
			proxy.Swallow()
			time.Sleep(200 * time.Millisecond)
			proxy.Cut()
		}
		r.Progress()
	})
	if counts := r.Drain(); counts.Duplicates > 0 {
		t.Errorf("%+v", counts)
	}
}

func TestClusterLosesAServer(t *testing.T) {
	t.Parallel()
	routes := []string{drivertest.FreeAddress(t), drivertest.FreeAddress(t), drivertest.FreeAddress(t)}
	var brokers []*broker
	var urls []string
	for i, route := range routes {
		options := server.Options{JetStream: true, ServerName: fmt.Sprint("server", i), Routes: server.RoutesFromStr("nats://" + strings.Join(routes, ",nats://"))}
		options.Cluster.Name, options.Cluster.Host = "cluster", "127.0.0.1"
		if _, err := fmt.Sscan(drivertest.Port(route), &options.Cluster.Port); err != nil {
			t.Fatal(err)
		}
		brokers = append(brokers, startBroker(t, options))
		urls = append(urls, brokers[i].workload().URL)
	}
	// Setup starts while the servers are still electing a leader.
	r := drivertest.Start(t, Open, scenario.Workload{Driver: "nats", URL: strings.Join(urls, ","), Replication: 3, SendTimeout: scenario.Duration(3 * time.Second)})
	r.Join(0, 1)
	r.Stream(func() {
		r.Progress()
		brokers[0].stop()
		r.Progress()
		brokers[0].start(t)
		r.Progress()
	})
	t.Logf("%+v", r.Drain())
}

func TestAnswers(t *testing.T) {
	for answer, want := range map[string]driver.Outcome{
		`{"stream":"s","seq":7}`: driver.Acknowledged,
		`{ "seq":7 }`:            driver.Acknowledged,
		`{"error":{"code":503,"description":"full"},"stream":"s","seq":0}`: driver.Failed,
		`{"stream":"s","error":{"code":429}}`:                              driver.Failed,
		`+OK`:                                                              driver.Unknown,
		``:                                                                 driver.Unknown,
	} {
		if got, _ := readAnswer([]byte(answer), ""); got != want {
			t.Errorf("%s: got outcome %d, want %d", answer, got, want)
		}
	}
}

func TestOnlyRoutineStatusesPassInSilence(t *testing.T) {
	for _, c := range []struct {
		header nats.Header
		broken bool
		said   string
	}{
		{nats.Header{"Status": {"100"}, "Nats-Last-Consumer": {"6"}}, false, "<nil>"},
		{nats.Header{"Status": {"100"}, "Nats-Last-Consumer": {"9"}}, true, "a heartbeat after delivery #9 in place of #6"},
		{nats.Header{"Status": {"408"}, "Nats-Pending-Messages": {"3"}}, false, "<nil>"},
		{nats.Header{"Status": {"408"}, "Description": {"Requests Pending"}}, true, "status 408 Requests Pending"},
		{nats.Header{"Status": {"409"}, "Description": {"Exceeded MaxWaiting"}}, true, "status 409 Exceeded MaxWaiting"},
	} {
		l := lane{next: 7}
		if said := fmt.Sprint(l.readStatus(c.header)); said != c.said || l.broken != c.broken {
			t.Errorf("%v: broken %t, and %s", c.header, l.broken, said)
		}
	}
}

func TestRefusalsAreLogged(t *testing.T) {
	t.Parallel()
	b := startBroker(t, server.Options{JetStream: true})
	workload := b.workload()
	workload.Topics, workload.Applications, workload.Consumers = 1, 1, 1
	r := drivertest.Start(t, Open, workload)
	r.Join(0)
	r.Send(100)
	r.DrainClean()
	if text := r.Warnings(); text != "" {
		t.Errorf("want nothing logged of a healthy server: %s", text)
	}
	stream := r.Driver.(*natsDriver).streams[0]
	if err := r.Driver.Teardown(t.Context()); err != nil {
		t.Fatal(err)
	}
	r.AwaitWarning(stream + " with status 409 Consumer Deleted")
	r.Send(1)
	r.AwaitWarning(errNoStream.Error())
}

func FuzzSequences(f *testing.F) {
	f.Add(uint64(12), uint64(34), "$JS.ACK.x")
	f.Fuzz(func(t *testing.T, stream, delivery uint64, junk string) {
		sequences(junk)
		for _, form := range []string{"$JS.ACK.s.c.1.%d.%d.99.0", "$JS.ACK._.account.s.c.1.%d.%d.99.0", "$JS.ACK.domain.account.s.c.1.%d.%d.99.0.more"} {
			if gotStream, gotDelivery := sequences(fmt.Sprintf(form, stream, delivery)); gotStream != stream || gotDelivery != delivery {
				t.Errorf("%s: got %d and %d, want %d and %d", form, gotStream, gotDelivery, stream, delivery)
			}
		}
	})
}
