package kafka

import (
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/perfrun/perfrun/internal/driver/drivertest"
	"github.com/perfrun/perfrun/internal/scenario"
)

// onFake runs a test with each producer, for faults that a real broker does not have on demand.
func onFake(t *testing.T, test func(*testing.T, *fake), options ...kfake.Opt) {
	t.Parallel()
	for _, producer := range producers {
		t.Run(producer, func(t *testing.T) {
			t.Parallel()
			test(t, newFake(t, producer, options...))
		})
	}
}

// fake is a cluster of one broker, which clients reach through a proxy.
type fake struct {
	*kfake.Cluster
	proxy    *drivertest.Proxy
	workload scenario.Workload
	options  []kfake.Opt
}

// proxied makes the broker tell clients the proxy's address.
type proxied struct {
	net.Listener
	address net.Addr
}

func (l proxied) Addr() net.Addr { return l.address }

func newFake(t *testing.T, producer string, options ...kfake.Opt) *fake {
	address := drivertest.FreeAddress(t)
	f := &fake{proxy: drivertest.NewProxy(t, address)}
	f.options = slices.Concat(options, []kfake.Opt{kfake.NumBrokers(1), kfake.ListenFn(func(network, _ string) (net.Listener, error) {
		listener, err := net.Listen(network, address)
		return proxied{listener, net.TCPAddrFromAddrPort(netip.MustParseAddrPort(f.proxy.Address))}, err
	})})
	f.workload = scenario.Workload{
		Driver: "kafka", URL: f.proxy.Address, Topics: 1, Gateways: 1, Applications: 1, Consumers: 1,
		Settings: scenario.SettingsOf(Settings{Producer: producer, Acks: "all", Idempotence: true}),
	}
	f.start(t)
	t.Cleanup(func() { f.Close() })
	return f
}

func (f *fake) start(t *testing.T) {
	var err error
	if f.Cluster, err = kfake.NewCluster(f.options...); err != nil {
		t.Fatal(err)
	}
}

// refuse answers the next produce request with an error.
func (f *fake) refuse(refusal *kerr.Error) {
	f.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		return refusing(request, refusal), nil, true
	})
}

func refusing(request kmsg.Request, refusal *kerr.Error) kmsg.Response {
	answer := request.ResponseKind().(*kmsg.ProduceResponse)
	answer.Topics = []kmsg.ProduceResponseTopic{{
		Topic: request.(*kmsg.ProduceRequest).Topics[0].Topic, Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: refusal.Code}},
	}}
	return answer
}

// onProduce shows each produce request to see, which may answer it in the broker's place.
func (f *fake) onProduce(see func(kmsg.Request) kmsg.Response) {
	f.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		f.KeepControl()
		answer := see(request)
		return answer, nil, answer != nil
	})
}

// On a real broker the producers share one run of the suite. Here each has its own.
func TestEachProducerConforms(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup
	defer all.Wait()
	for _, producer := range producers {
		all.Go(func() {
			t.Run(producer, func(t *testing.T) {
				drivertest.ConformApart(t, func(t *testing.T) drivertest.Broker {
					f := newFake(t, producer, kfake.DataDir(t.TempDir()), kfake.BrokerConfigs(map[string]string{requestSetting: "104857600"}))
					return drivertest.Broker{
						Open: Open, Workload: scenario.Workload{Driver: "kafka", URL: f.workload.URL, Settings: f.workload.Settings},
						Proxy: f.proxy, Holds: holds(newAdmin(t, f.proxy.Address)),
						Restart: func(t *testing.T, whileDown func()) {
							f.Close()
							whileDown()
							f.start(t)
						},
					}
				})
			})
		})
	}
}

func without(key kmsg.Key, above int16) kfake.Opt {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(key.Int16(), above)
	return kfake.MaxVersions(versions)
}

func hangUp(kmsg.Request) (kmsg.Response, error, bool) { return nil, io.EOF, true }
