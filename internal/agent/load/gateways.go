package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perfrun/perfrun/internal/agent/budget"
	"github.com/perfrun/perfrun/internal/agent/clock"
	"github.com/perfrun/perfrun/internal/agent/delivery"
	"github.com/perfrun/perfrun/internal/agent/message"
	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/result/measure"
)

const (
	keptErrors   = 5
	gatewayBytes = 4 << 10 // a gateway's own state, without its driver's
)

// Gateways is one agent's share of the sending side. Send is called for one
// stage at a time; the other methods may be called during it.
type Gateways struct {
	config      Config
	clock       *clock.Clock
	layout      message.Layout
	run         uint32
	payloads    *message.Payloads
	window      window
	marks       int // that each gateway keeps of its send times
	splits      bool
	sendTimeout time.Duration
	newAlarm    func() alarm
	spins       bool // false on simulated time, which stands still meanwhile
	lead        atomic.Int64

	share  float64 // of all messages
	stages uint32  // sent so far

	gateways []*gateway
	tallies  []*tally
	answers  *answerTrend
	stage    atomic.Pointer[stageRun]

	budget             *budget.Budget
	inFlight, outcomes *budget.Account

	errorsMu sync.Mutex
	errors   []string
	spans    map[int64]*measure.Span // of the stage under way, by tenth of a second
	closing  sync.Once
}

// tally holds the counts of several gateways, and its lock guards their flights.
// One for each gateway would mean histograms for each of thousands.
type tally struct {
	sync.Mutex
	sends        measure.Sends
	lastAck      int64
	lastAckDue   int64
	lag, publish stageTimes
}

// NewGateways connects this shard's gateways.
func NewGateways(ctx context.Context, config Config, d driver.Driver, clock *clock.Clock) (*Gateways, error) {
	layout, err := config.layout()
	if err == nil {
		err = CheckPayload(config.Workload, config.Limits)
	}
	if err != nil {
		return nil, err
	}
	g := &Gateways{
		config: config, clock: clock, layout: layout, run: message.RunTag(config.Run), newAlarm: newAlarm, spins: clock.Frozen == nil, spans: map[int64]*measure.Span{},
		payloads: message.NewPayloads(config.Workload), budget: budget.New(config.Budget), answers: newAnswerTrend(config.Workload),
		splits: config.Workload.Oversize == "split", sendTimeout: cmp.Or(config.Workload.SendTimeout.Std(), 30*time.Second),
	}
	if clock.Frozen != nil {
		g.newAlarm = func() alarm { return simulatedAlarm{clock} }
	}
	owned := config.owned(int(layout.Gateways))
	if len(owned) == 0 {
		return g, nil
	}
	all := portions(layout)
	if g.share = float64(len(owned)) / float64(layout.Gateways); all != nil {
		g.share = 0
		for _, id := range owned {
			g.share += all[id].size()
		}
	}
	if err := g.reserve(int64(len(owned))); err != nil {
		return nil, err
	}
	for range min(len(owned), 4*runtime.GOMAXPROCS(0), 64) {
		g.tallies = append(g.tallies, &tally{})
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(connecting)
	for i, id := range owned {
		gw := newGateway(g, uint32(id), g.tallies[i%len(g.tallies)])
		if all != nil && g.share > 0 {
			gw.portion, gw.bounds = all[id], gw.bounds.weighted(all[id].size()/g.share*float64(len(owned)))
		}
		g.gateways = append(g.gateways, gw)
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			producer, err := d.Producer(ctx, id, layout.TopicsOf(gw.id), gw)
			if err != nil {
				return fmt.Errorf("connect gateway %d: %w", id, err)
			}
			gw.producer = producer
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		_ = g.Close()
		return nil, err
	}
	return g, nil
}

// reserve sizes the window to the budget, and fails now if the largest message will not fit later.
func (g *Gateways) reserve(gateways int64) error {
	g.inFlight, g.outcomes = g.budget.Account("messages in flight", nil), g.budget.Account("unacknowledged ranges", nil)
	g.marks = g.config.marksOf(gateways)
	fixed := g.payloads.Bytes() + gateways*(gatewayBytes+int64(g.marks)*markBytes)
	if err := g.budget.Account("payload and gateways", nil).Reserve(fixed, nil); err != nil {
		return err
	}
	if largest := int64(g.config.Workload.Payload.Largest()) + slotBytes; g.config.Budget > 0 && fixed+largest > g.config.Budget {
		return g.inFlight.Reserve(largest, nil)
	}
	g.window = newWindow(g.config, gateways, int64(g.layout.Gateways), g.share, g.config.Budget-fixed)
	return nil
}

// fail ends the stage under way with an error.
func (g *Gateways) fail(err error) {
	if run := g.stage.Load(); run != nil {
		run.fail(err)
	}
}

func (g *Gateways) noteError(err error) {
	g.errorsMu.Lock()
	defer g.errorsMu.Unlock()
	if err != nil && len(g.errors) < keptErrors {
		if text := err.Error(); !slices.Contains(g.errors, text) {
			g.errors = append(g.errors, text)
		}
	}
}

// noteUnacknowledged keeps when such a send was due, for the verdict to hold against the faults.
func (g *Gateways) noteUnacknowledged(due, now int64) {
	g.errorsMu.Lock()
	defer g.errorsMu.Unlock()
	tenth := due / int64(100*time.Millisecond)
	span := g.spans[tenth]
	if span == nil {
		span = &measure.Span{From: due}
		g.spans[tenth] = span
	}
	span.From, span.To, span.Ended = min(span.From, due), max(span.To, due), max(span.Ended, now)
	span.Sends++
	if time.Duration(now-due) < g.sendTimeout/2 {
		span.Refused++
	}
}

func (g *Gateways) takeUnacknowledged() (spans []measure.Span) {
	g.errorsMu.Lock()
	defer g.errorsMu.Unlock()
	for _, tenth := range slices.Sorted(maps.Keys(g.spans)) {
		spans = append(spans, *g.spans[tenth])
	}
	clear(g.spans)
	return spans
}

// totals sums the counts over all stages, and gives the time of the latest acknowledgement.
func (g *Gateways) totals() (sum measure.Sends, lastAck int64) {
	for _, t := range g.tallies {
		t.Lock()
		sum.Sent += t.sends.Sent
		sum.Acknowledged += t.sends.Acknowledged
		sum.AcknowledgedBytes += t.sends.AcknowledgedBytes
		sum.Failed += t.sends.Failed
		sum.Unknown += t.sends.Unknown
		lastAck = max(lastAck, t.lastAck)
		t.Unlock()
	}
	return sum, lastAck
}

// Progress gives the counts so far, and hands over the times taken since it was last called.
func (g *Gateways) Progress() Progress {
	var lag, publish stageTimes
	for _, t := range g.tallies {
		t.Lock()
		t.lag.moveTo(&lag)
		t.publish.moveTo(&publish)
		t.Unlock()
	}
	progress := Progress{At: g.clock.Now(), Timings: publish.appendTo(lag.appendTo(nil, measure.Lag), measure.Publish)}
	progress.Sends, _ = g.totals()
	for _, gw := range g.gateways {
		if since := gw.busySince.Load(); since != 0 {
			progress.Held = max(progress.Held, time.Duration(progress.At-since))
		}
	}
	g.errorsMu.Lock()
	defer g.errorsMu.Unlock()
	progress.Sends.Errors = slices.Clone(g.errors)
	return progress
}

// Manifest says what has been sent and acknowledged, in chunks for Applications.Expect.
func (g *Gateways) Manifest() [][]byte {
	entries := make([]delivery.Entry, len(g.gateways))
	for i, gw := range g.gateways {
		entries[i] = gw.manifest()
	}
	return delivery.EncodeManifest(entries)
}

// Memory lists what the agent holds of its budget.
func (g *Gateways) Memory() []BudgetUse { return g.budget.Uses() }

// Close stops any stage under way and disconnects.
func (g *Gateways) Close() (err error) {
	g.closing.Do(func() {
		g.fail(errors.New("the gateways were closed while sending"))
		var group errgroup.Group
		group.SetLimit(connecting)
		for _, gw := range g.gateways {
			if gw.producer != nil {
				group.Go(gw.close)
			}
		}
		err = group.Wait()
	})
	return err
}
