package kafka

import (
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/drivertest"
	"github.com/perfrun/perfrun/internal/scenario"
)

// fake is for faults that a real broker does not have on demand.
func fake(t *testing.T, options ...kfake.Opt) (*kfake.Cluster, scenario.Workload) {
	t.Parallel()
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster, scenario.Workload{
		Driver: "kafka", URL: cluster.ListenAddrs()[0], Topics: 1, Gateways: 1, Applications: 1, Consumers: 1,
		Settings: scenario.SettingsOf(Settings{Acks: "all", Idempotence: true}),
	}
}

func without(key kmsg.Key, above int16) kfake.Opt {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(key.Int16(), above)
	return kfake.MaxVersions(versions)
}

func hangUp(kmsg.Request) (kmsg.Response, error, bool) { return nil, io.EOF, true }

func TestABrokerWithoutProducerIDsGetsNothingTwice(t *testing.T) {
	cluster, workload := fake(t, without(kmsg.InitProducerID, -1))
	r := drivertest.Start(t, Open, workload)
	cluster.ControlKey(kmsg.Produce.Int16(), hangUp)
	r.Send(1)
	if counts := r.Outcomes(); counts.Unknown != 1 {
		t.Errorf("want no second try: %+v", counts)
	}
}

func TestABrokerWithoutTopicIDs(t *testing.T) {
	_, workload := fake(t, without(kmsg.Metadata, 9))
	r := drivertest.Start(t, Open, workload)
	r.Send(1)
	if counts := r.Outcomes(); counts.Acknowledged != 1 {
		t.Errorf("%+v", counts)
	}
}

func TestALingerAboveTheTimeout(t *testing.T) {
	_, workload := fake(t)
	drivertest.Change(t, &workload, func(s *Settings) { s.Linger = scenario.Duration(time.Minute) })
	workload.SendTimeout = scenario.Duration(4 * time.Second)
	r := drivertest.Start(t, Open, workload)
	r.Send(1)
	if counts := r.Outcomes(); counts.Acknowledged != 1 {
		t.Errorf("%+v", counts)
	}
}

func TestABatchGoesAgainWhileNoLeadersAreTold(t *testing.T) {
	cluster, workload := fake(t)
	r := drivertest.Start(t, Open, workload)
	var mute atomic.Bool
	mute.Store(true)
	defer mute.Store(false)
	cluster.ControlKey(kmsg.Metadata.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return nil, io.EOF, mute.Load()
	})
	cluster.ControlKey(kmsg.Produce.Int16(), hangUp)
	r.Send(1)
	if counts := r.Outcomes(); counts.Acknowledged != 1 {
		t.Errorf("%+v", counts)
	}
}

// Each refusal costs one of a partition's 32,767 epochs.
func TestRefusalsAreSpacedOut(t *testing.T) {
	cluster, workload := fake(t)
	r := drivertest.Start(t, Open, workload)
	const refusals = 4
	for range refusals {
		cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			answer := request.ResponseKind().(*kmsg.ProduceResponse)
			answer.Topics = []kmsg.ProduceResponseTopic{{
				Topic: r.Config.Topic(0), Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}},
			}}
			return answer, nil, true
		})
	}
	start := time.Now()
	for range refusals + 1 {
		r.Send(1)
		r.Outcomes()
	}
	counts, took := r.Counts(), time.Since(start)
	if counts.Failed != refusals || counts.Acknowledged != 1 || took < refusals*driver.ReconnectDelay {
		t.Errorf("after %s: %+v", took, counts)
	}
}

func TestRefusalsThatALaterTryMendsAreLogged(t *testing.T) {
	cluster, workload := fake(t)
	r := drivertest.Start(t, Open, workload)
	cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		answer := request.ResponseKind().(*kmsg.ProduceResponse)
		answer.Topics = []kmsg.ProduceResponseTopic{{
			Topic: r.Config.Topic(0), Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.NotEnoughReplicas.Code}},
		}}
		return answer, nil, true
	})
	cluster.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		asked, answer := request.(*kmsg.FetchRequest).Topics[0], request.ResponseKind().(*kmsg.FetchResponse)
		partition := kmsg.NewFetchResponseTopicPartition()
		partition.ErrorCode = kerr.KafkaStorageError.Code
		answer.Topics = []kmsg.FetchResponseTopic{{Topic: asked.Topic, TopicID: asked.TopicID, Partitions: []kmsg.FetchResponseTopicPartition{partition}}}
		return answer, nil, true
	})
	r.Join(0)
	r.Send(1)
	r.DrainClean()
	r.AwaitWarning(kerr.NotEnoughReplicas.Message)
	r.AwaitWarning(kerr.KafkaStorageError.Message)
}

func TestWhatNeverLeftHasFailed(t *testing.T) {
	cluster, workload := fake(t)
	drivertest.Change(t, &workload, func(s *Settings) { s.Acks = "1" })
	workload.SendTimeout = scenario.Duration(time.Second)
	d, err := Open(drivertest.NewConfig(workload))
	if err == nil {
		_, err = d.Setup(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	reasons := make(chan string, 1)
	p, err := d.Producer(t.Context(), 0, []int{0}, driver.CompletionFunc(func(_ uint64, outcome driver.Outcome, err error) {
		if outcome == driver.Failed {
			reasons <- err.Error()
		} else {
			reasons <- "" // the sweep found it in the middle of a try
		}
	}))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = p.Close() }()
	cluster.Close()
	var reason string
	for try := 0; reason == "" && try < 5; try++ {
		p.Send(driver.Message{Body: []byte("body")})
		select {
		case reason = <-reasons:
		case <-time.After(time.Minute):
			t.Fatal("the send has no outcome")
		}
	}
	if !strings.Contains(reason, "could not be sent") || !strings.Contains(reason, "unable to dial") {
		t.Errorf("got %q", reason)
	}
}
