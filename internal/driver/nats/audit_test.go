package nats

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/drivertest"
)

// consumed is one stream with 1,000 messages that its application has had.
func consumed(t *testing.T) (*broker, *drivertest.Load) {
	b := startBroker(t, server.Options{JetStream: true})
	w := b.workload()
	w.Topics, w.Applications, w.Consumers, w.Audit = 1, 1, 1, new(true)
	r := drivertest.Start(t, Open, w)
	r.Join(0)
	r.Send(1000)
	r.DrainClean()
	return b, r
}

func TestAuditAfterFilesChange(t *testing.T) {
	t.Parallel()
	empty := func(path string) error { return os.Truncate(path, 0) }
	for name, c := range map[string]struct {
		files             string
		change            func(string) error
		missing, vanished int
	}{
		"messages are emptied":     {"*/msgs/*", empty, 1000, 0},
		"the subscription is gone": {"*/obs/*-audit", os.RemoveAll, 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, r := consumed(t)
			b.stop()
			paths, _ := filepath.Glob(filepath.Join(b.options.StoreDir, "jetstream/*/streams", c.files))
			for _, path := range paths {
				if err := c.change(path); err != nil {
					t.Fatal(err)
				}
			}
			b.start(t)
			r.Stream(r.Progress) // these may take the sequences of what is gone
			r.Outcomes()
			if s := r.ReadBack(time.Minute); s.Err != nil || s.Missing != c.missing || len(s.Vanished) != c.vanished || s.Damaged > 0 {
				t.Errorf("%+v after a change to %v", s, paths)
			}
		})
	}
}

func TestAuditReadsWhatItsSubscriptionPassesOver(t *testing.T) {
	t.Parallel()
	b, r := consumed(t)
	conn, err := nats.Connect(b.workload().URL)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	js, _ := jetstream.New(conn)
	held, err := js.Consumer(t.Context(), r.Config.Topic(0)+"-p0", r.Config.Application(r.Config.Audit()))
	if err != nil {
		t.Fatal(err)
	}
	fetched, err := held.Fetch(300)
	if err != nil {
		t.Fatal(err)
	}
	for range fetched.Messages() {
	}
	r.ReadBackAll()
	r.ReadBackAll() // the subscription is now at its end
}

func TestAuditOfABrokerThatIsDownSaysSo(t *testing.T) {
	t.Parallel()
	b, r := consumed(t)
	b.stop()
	defer b.start(t) // for the teardown
	if s := r.ReadBack(time.Second); !errors.As(s.Err, new(driver.NoAccess)) || len(s.Vanished) > 0 {
		t.Errorf("want only that it cannot connect: %+v", s)
	}
}
