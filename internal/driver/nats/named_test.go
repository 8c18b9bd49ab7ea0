package nats

import (
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/drivertest"
	"github.com/perfrun/perfrun/internal/scenario"
)

// withStreams starts a server with the user's streams, and a workload that receives orders.out.
func withStreams(t *testing.T, streams ...jetstream.StreamConfig) (jetstream.JetStream, scenario.Workload) {
	w := startBroker(t, server.Options{JetStream: true}).workload()
	w.Topics, w.Applications, w.Consumers, w.Receive = 1, 1, 1, &scenario.Endpoint{Topic: "orders.out"}
	conn, err := nats.Connect(w.URL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	js, _ := jetstream.New(conn)
	for _, stream := range streams {
		if _, err := js.CreateStream(t.Context(), stream); err != nil {
			t.Fatal(err)
		}
	}
	return js, w
}

func TestARewindKeepsToTheSubjectAndSkipsOldMessages(t *testing.T) {
	t.Parallel()
	for _, resets := range []bool{true, false} {
		js, w := withStreams(t, jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}})
		publish := func(subject string) {
			if _, err := js.Publish(t.Context(), subject, []byte("a stranger's message")); err != nil {
				t.Fatal(err)
			}
		}
		publish("orders.out")
		r := drivertest.Start(t, func(config driver.Config) (driver.Driver, error) {
			d, err := Open(config)
			d.(*natsDriver).canReset = func(string) bool { return resets }
			return d, err
		}, w)
		r.Send(500)
		r.Outcomes()
		// A reader that never acknowledges leaves the first messages pending.
		consumer, err := js.Consumer(t.Context(), "ORDERS", r.Config.Application(0))
		if err == nil {
			_, err = consumer.Next()
		}
		if err != nil {
			t.Fatal(err)
		}
		publish("orders.other")
		r.Join(0)
		r.Send(500)
		r.DrainClean()
	}
}

func TestAMirrorIsReadByItsName(t *testing.T) {
	t.Parallel()
	_, w := withStreams(t, jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}, Retention: jetstream.LimitsPolicy},
		jetstream.StreamConfig{Name: "COPY", Mirror: &jetstream.StreamSource{Name: "ORDERS"}})
	w.Settings = scenario.SettingsOf(Settings{Stream: "COPY"})
	r := drivertest.Start(t, Open, w)
	r.Join(0)
	r.Send(100)
	if r.DrainClean(); r.Limits.Found.Stream != "COPY" {
		t.Errorf("it read %+v", r.Limits.Found)
	}
}

func TestAWorkQueueIsNotRead(t *testing.T) {
	t.Parallel()
	_, w := withStreams(t, jetstream.StreamConfig{Name: "JOBS", Subjects: []string{"orders.*"}, Retention: jetstream.WorkQueuePolicy})
	drivertest.Refuses(t, Open, w, "JOBS is a work queue")
}

func TestAStreamThatDoesNotTakeTheSubjectIsRefused(t *testing.T) {
	t.Parallel()
	_, w := withStreams(t, jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.in", "orders.out.>", "*", "shop.*"}})
	w.Settings = scenario.SettingsOf(Settings{Stream: "ORDERS"})
	drivertest.Refuses(t, Open, w, "and not orders.out")
}

func TestAStreamOfAnotherRunIsRecognised(t *testing.T) {
	t.Parallel()
	_, w := withStreams(t)
	owner, guest := drivertest.Start(t, Open, w), drivertest.Start(t, Open, w)
	if own, other := owner.Limits.Found, guest.Limits.Found; own.MadeBy != "" || other.MadeBy != owner.Config.Run || own.ID == "" || own.ID != other.ID {
		t.Errorf("run %s found %+v, and the next %+v", owner.Config.Run, own, other)
	}
}
