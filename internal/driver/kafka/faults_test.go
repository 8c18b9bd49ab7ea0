package kafka

import (
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/drivertest"
	"github.com/perfrun/perfrun/internal/scenario"
)

func TestABrokerWithoutProducerIDsGetsNothingTwice(t *testing.T) {
	onFake(t, func(t *testing.T, f *fake) {
		r := drivertest.Start(t, Open, f.workload)
		f.ControlKey(kmsg.Produce.Int16(), hangUp)
		r.Send(1)
		if counts := r.Outcomes(); counts.Unknown != 1 {
			t.Errorf("want no second try: %+v", counts)
		}
	}, without(kmsg.InitProducerID, -1))
}

func TestABrokerWithoutTopicIDs(t *testing.T) {
	onFake(t, func(t *testing.T, f *fake) {
		r := drivertest.Start(t, Open, f.workload)
		r.Send(1)
		if counts := r.Outcomes(); counts.Acknowledged != 1 {
			t.Errorf("%+v", counts)
		}
	}, without(kmsg.Metadata, 9))
}

func TestALingerAboveTheTimeout(t *testing.T) {
	onFake(t, func(t *testing.T, f *fake) {
		drivertest.Change(t, &f.workload, func(s *Settings) { s.Linger = scenario.Duration(time.Minute) })
		f.workload.SendTimeout = scenario.Duration(4 * time.Second)
		r := drivertest.Start(t, Open, f.workload)
		r.Send(1)
		if counts := r.Outcomes(); counts.Acknowledged != 1 {
			t.Errorf("%+v", counts)
		}
	})
}

func TestABatchGoesAgainWhileNoLeadersAreTold(t *testing.T) {
	onFake(t, func(t *testing.T, f *fake) {
		r := drivertest.Start(t, Open, f.workload)
		var mute atomic.Bool
		mute.Store(true)
		defer mute.Store(false)
		f.ControlKey(kmsg.Metadata.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
			f.KeepControl()
			return nil, io.EOF, mute.Load()
		})
		f.ControlKey(kmsg.Produce.Int16(), hangUp)
		r.Send(1)
		if counts := r.Outcomes(); counts.Acknowledged != 1 {
			t.Errorf("%+v", counts)
		}
	})
}

// The bulk producer spaces them out, as each costs one of a partition's 32,767 epochs.
func TestRefusedSendsHaveFailed(t *testing.T) {
	onFake(t, func(t *testing.T, f *fake) {
		r := drivertest.Start(t, Open, f.workload)
		const refusals = 4
		for range refusals {
			f.refuse(kerr.TopicAuthorizationFailed)
		}
		start := time.Now()
		for range refusals + 1 {
			r.Send(1)
			r.Outcomes()
		}
		counts, took := r.Counts(), time.Since(start)
		if counts.Failed != refusals || counts.Acknowledged != 1 || f.workload.Settings["producer"] == bulk && took < refusals*driver.ReconnectDelay {
			t.Errorf("after %s: %+v", took, counts)
		}
	})
}

func TestRefusalsThatALaterTryMendsAreLogged(t *testing.T) {
	onFake(t, func(t *testing.T, f *fake) {
		r := drivertest.Start(t, Open, f.workload)
		f.refuse(kerr.NotEnoughReplicas)
		f.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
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
	})
}

func TestWhatNeverLeftHasFailed(t *testing.T) {
	onFake(t, func(t *testing.T, f *fake) {
		drivertest.Change(t, &f.workload, func(s *Settings) { s.Acks = "1" })
		f.workload.SendTimeout = scenario.Duration(time.Second)
		d, err := Open(drivertest.NewConfig(f.workload))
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
		f.proxy.Close()
		var reason string
		for try := 0; reason == "" && try < 20; try++ {
			// Sweeps and tries both keep time, so a send that follows the last outcome at once can meet the same fate for ever.
			time.Sleep(time.Duration(try) * 70 * time.Millisecond)
			p.Send(driver.Message{Body: []byte("body")})
			select {
			case reason = <-reasons:
			case <-time.After(time.Minute):
				t.Fatal("the send has no outcome")
			}
		}
		if !strings.Contains(reason, "could not be sent") || !strings.Contains(reason, "connection refused") {
			t.Errorf("got %q", reason)
		}
	})
}

func TestNothingGoesTwiceWithoutIdempotence(t *testing.T) {
	onFake(t, func(t *testing.T, f *fake) {
		f.workload.Applications = 2
		testOneTry(t, Open, f.workload, f.proxy)
	})
}

// sendApart sends each message in a request of its own.
func sendApart(r *drivertest.Load, requests *atomic.Int32, count int) {
	for range count {
		before := requests.Load()
		r.Send(1)
		r.Await("a request", func(drivertest.Counts) bool { return requests.Load() > before })
	}
}

func TestRequestsOverlapWithoutIdempotence(t *testing.T) {
	onFake(t, func(t *testing.T, f *fake) {
		drivertest.Change(t, &f.workload, func(s *Settings) { s.Acks = "1" })
		r := drivertest.Start(t, Open, f.workload)
		r.Send(1)
		r.Outcomes()
		var requests atomic.Int32
		f.onProduce(func(kmsg.Request) kmsg.Response { requests.Add(1); return nil })
		f.proxy.Swallow()
		sendApart(r, &requests, maxFlying)
		if counts := r.Counts(); counts.Open != maxFlying {
			t.Errorf("want %d requests in flight: %+v", maxFlying, counts)
		}
		f.proxy.Cut()
	})
}

// franz-go gives the refusal to the sends behind it too, which the broker has stored.
func TestASendBehindARefusedOneHasNotFailed(t *testing.T) {
	onFake(t, func(t *testing.T, f *fake) {
		drivertest.Change(t, &f.workload, func(s *Settings) { s.Acks = "1" })
		r := drivertest.Start(t, Open, f.workload)
		r.Join(0)
		r.Send(1)
		r.Outcomes()
		f.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			f.SleepControl(func() {
				r.Send(1)
				time.Sleep(200 * time.Millisecond) // for it to leave
			})
			return refusing(request, kerr.InvalidRecord), nil, true
		})
		r.Send(1)
		r.Await("the send behind", func(c drivertest.Counts) bool { return c.Received == 2 })
		if counts := r.Drain(); counts.Failed != 1 {
			t.Errorf("%+v", counts)
		}
	})
}

func TestASendThatIsRefusedAfterALostAnswerIsUnknown(t *testing.T) {
	onFake(t, func(t *testing.T, f *fake) {
		r := drivertest.Start(t, Open, f.workload)
		r.Send(1)
		r.Outcomes()
		var requests atomic.Int32
		f.onProduce(func(request kmsg.Request) kmsg.Response {
			if requests.Add(1) == 1 {
				return nil
			}
			return refusing(request, kerr.TopicAuthorizationFailed)
		})
		f.proxy.Swallow()
		sendApart(r, &requests, 1)
		f.proxy.Cut()
		if counts := r.Outcomes(); counts.Unknown != 1 || !errors.Is(counts.LastError, kerr.TopicAuthorizationFailed) {
			t.Errorf("%+v", counts)
		}
	})
}

func TestAMessageAboveTheBatchSizeIsSent(t *testing.T) {
	onFake(t, func(t *testing.T, f *fake) {
		drivertest.Change(t, &f.workload, func(s *Settings) { s.BatchSize = 512 })
		f.workload.Payload = scenario.Payload{{Size: 4096, Weight: 1}}
		r := drivertest.Start(t, Open, f.workload)
		r.SendSized(10, 4096)
		if counts := r.Outcomes(); counts.Acknowledged != 10 {
			t.Errorf("%+v", counts)
		}
	})
}

func TestRequestsAreSmallIfTheBrokerDoesNotTellItsLimit(t *testing.T) {
	onFake(t, func(t *testing.T, f *fake) {
		var largest atomic.Int64
		f.onProduce(func(request kmsg.Request) kmsg.Response {
			largest.Store(max(largest.Load(), int64(len(kmsg.NewRequestFormatter().AppendRequest(nil, request, 0)))))
			return nil
		})
		testLargeRequests(t, f.workload)
		if size := largest.Load(); size > cautiousRequest || size < cautiousRequest/2 {
			t.Errorf("the largest request had %d B", size)
		}
	})
}

func TestOverlappingThrottlesCountOnce(t *testing.T) {
	var th throttle
	th.add(time.Unix(14, 0), 4*time.Second)
	th.add(time.Unix(13, 0), time.Second)
	th.add(time.Unix(15, 0), 3*time.Second)
	th.add(time.Unix(30, 0), 10*time.Second)
	for now, want := range map[int64]time.Duration{22: 7 * time.Second, 40: 15 * time.Second} {
		if got := th.by(time.Unix(now, 0)); got != want {
			t.Errorf("by %d: %s, want %s", now, got, want)
		}
	}
}
