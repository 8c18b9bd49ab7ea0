package load

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perfrun/perfrun/internal/agent/budget"
	"github.com/perfrun/perfrun/internal/agent/clock"
	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/scenario"
)

func TestInFlightStaysWithinItsBounds(t *testing.T) {
	mix := scenario.Payload{{Size: 100, Weight: 80}, {Size: 5000, Weight: 15}, {Size: 100_000, Weight: 5}}
	for name, test := range map[string]struct {
		messages, bytes, budget, wantMessages int64
		payload                               scenario.Payload
	}{
		"messages":                   {30, 1 << 20, 0, 30, mix[:1]},
		"fewer than the gateways":    {2, 1 << 20, 0, 2, mix[:1]},
		"bytes":                      {1000, 3000, 0, 30, mix[:1]},
		"larger than all goes alone": {1000, 10_000, 0, 0, mix},
		"a small budget":             {1e6, 1 << 30, 400_000, 0, mix},
	} {
		synctest.Test(t, func(t *testing.T) {
			c := testConfig()
			w := &c.Workload
			w.InFlight, w.InFlightBytes, w.Payload, w.PayloadRandom = scenario.Count(test.messages), scenario.Size(test.bytes), test.payload, 0
			c.Budget, c.SpillDir = test.budget, t.TempDir()
			var mu sync.Mutex
			var messages, bytes, most int64
			r := newRig(t, c, scripted{nullDriver(c), func(_ int, m driver.Message, forward func(), done driver.Completion) {
				forward()
				mu.Lock()
				defer mu.Unlock()
				messages, bytes = messages+1, bytes+int64(len(m.Body))
				if most = max(most, messages); messages > 1 && bytes > test.bytes || c.Budget > 0 && bytes > c.Budget {
					t.Errorf("%s: %d B in flight", name, bytes)
				}
				time.AfterFunc(time.Millisecond, func() {
					mu.Lock()
					messages, bytes = messages-1, bytes-int64(len(m.Body))
					mu.Unlock()
					done.End(m.Token, driver.Acknowledged, nil)
				})
			}})
			if report := r.mustSend(Stage{Messages: 1500}); report.Blocked == 0 || test.wantMessages > 0 && most != test.wantMessages {
				t.Errorf("%s: %d in flight, %+v", name, most, report)
			}
			r.want(result.Counts{Received: 3000})
		})
	}
}

func TestAMessageAboveTheBudgetIsRefusedWithTheTree(t *testing.T) {
	c := testConfig()
	c.Budget, c.Workload.Payload[0].Size = 8<<20, 6<<20
	_, err := NewGateways(t.Context(), c, nullDriver(c), clock.New())
	if _, ok := errors.AsType[*budget.Exhausted](err); !ok || !strings.Contains(err.Error(), "\n  payload and gateways: 4.01 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestCheckPayload(t *testing.T) {
	for _, test := range []struct {
		limit    int64
		oversize string
		refused  bool
	}{{128, "refuse", false}, {127, "refuse", true}, {0, "refuse", false}, {127, "split", false}, {44, "split", true}} {
		w := testConfig().Workload
		w.Oversize = test.oversize
		err := CheckPayload(w, driver.Limits{MaxMessage: test.limit, Setting: "max_payload"})
		if _, refused := errors.AsType[*driver.TooLargeError](err); refused != test.refused {
			t.Errorf("%+v: %v", test, err)
		}
	}
}

// limited is a broker that refuses bodies above 1000 B, and then wrongly acknowledges them too.
func limited(c Config, tells int64, refusals *atomic.Int64) driver.Driver {
	return scripted{nullDriver(c), func(_ int, m driver.Message, forward func(), done driver.Completion) {
		if len(m.Body) <= 1000 {
			forward()
			time.AfterFunc(time.Millisecond, func() { done.End(m.Token, driver.Acknowledged, nil) })
			return
		}
		refusals.Add(1)
		done.End(m.Token, driver.Failed, &driver.TooLargeError{Size: int64(len(m.Body)), Limit: tells})
		done.End(m.Token, driver.Acknowledged, nil)
	}}
}

func TestARefusedMessageEndsTheStageAndIsNotSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := testConfig()
		c.Workload.Payload[0].Size = 1001
		var refusals atomic.Int64
		r := newRig(t, c, limited(c, 0, &refusals))
		report, err := r.send(t.Context(), Stage{Rate: 10, Messages: 100})
		if _, ok := errors.AsType[*driver.TooLargeError](err); !ok || refusals.Load() != 1 || report.Acknowledged != 0 {
			t.Errorf("%v after %d refusals, %+v", err, refusals.Load(), report)
		}
	})
}

func TestASplitMessageCountsOnce(t *testing.T) {
	for _, test := range []struct{ known, tells, mostRefusals int64 }{{1000, 0, 0}, {0, 1000, 3}, {0, 0, 12}, {5000, 0, 12}} {
		synctest.Test(t, func(t *testing.T) {
			c := testConfig()
			c.Workload.Devices, c.Workload.Oversize, c.Limits.MaxMessage = 3, "split", test.known
			c.Workload.Payload = scenario.Payload{{Size: 64, Weight: 1}, {Size: 9999, Weight: 1}}
			var refusals atomic.Int64
			r := newRig(t, c, limited(c, test.tells, &refusals))
			report := r.mustSend(Stage{Messages: 300})
			drained := must(r.applications[0].Drain(t.Context(), Drain{}))[0]
			sends := r.poll()
			if sends.Sent != 300 || sends.Acknowledged != 300 || len(sends.Errors) > 0 || r.times[measure.Publish].Count() != 300 ||
				refusals.Load() > test.mostRefusals || drained.ReceivedBytes != report.AcknowledgedBytes {
				t.Errorf("%+v: %+v, %+v after %d refusals", test, sends, drained, refusals.Load())
			}
			r.want(result.Counts{Received: 600})
		})
	}
}

func TestABinaryPayloadFileReachesTheAgentIntact(t *testing.T) {
	sent, got := testConfig(), Config{}
	sent.Workload.PayloadFile = &scenario.File{Content: "\xff\x00\xc3"}
	if err := json.Unmarshal(must(json.Marshal(sent)), &got); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, %v", got, err)
	}
}

// copying marks the producers of scripted, which do copy.
type copying struct{ scripted }

type copier struct{ driver.Producer }

func (copier) Copies() {}

func (c copying) Producer(ctx context.Context, gateway int, topics []int, done driver.Completion) (driver.Producer, error) {
	inner, err := c.scripted.Producer(ctx, gateway, topics, done)
	return copier{inner}, err
}

func TestADriverThatCopiesGetsSoundMessagesOfEverySize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := testConfig()
		c.Workload.Payload = scenario.Payload{{Size: 40, Weight: 5}, {Size: 1024, Weight: 4}, {Size: 5000, Weight: 1}}
		r := newRig(t, c, copying{scripted{nullDriver(c), func(_ int, m driver.Message, forward func(), done driver.Completion) {
			forward()
			done.End(m.Token, driver.Acknowledged, nil)
		}}})
		r.mustSend(Stage{Messages: 3000})
		r.want(result.Counts{Received: 6000})
	})
}
