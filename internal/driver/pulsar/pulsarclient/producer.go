package pulsarclient

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"golang.org/x/sync/errgroup"

	"github.com/perfrun/perfrun/internal/driver"
	definition "github.com/perfrun/perfrun/internal/driver/pulsar"
)

var compressions = map[string]pulsar.CompressionType{"lz4": pulsar.LZ4, "zlib": pulsar.ZLib, "zstd": pulsar.ZSTD}

// send is a message on its way, and is used again afterwards. It holds a copy of
// the body, because the library may keep a message past its timeout.
type send struct {
	message  pulsar.ProducerMessage
	ticket   driver.Ticket
	outlet   *outlet
	callback func(pulsar.MessageID, *pulsar.ProducerMessage, error) // finish, bound once
}

var sends sync.Pool

// outlet is a gateway's producer on one partition. It times batches itself:
// the library's clock ticks even when idle, and a run has thousands of outlets.
type outlet struct {
	*producer
	partition pulsar.Producer
	window    *driver.Window
	timer     *time.Timer
	timed     atomic.Bool
	oldest    atomic.Uint64 // the ticket of about the oldest send that the library holds, or 0
}

// stuck reports whether the library holds a send that has timed out. More would only fill the memory.
func (o *outlet) stuck() bool {
	oldest := o.oldest.Load()
	return oldest != 0 && !o.pending.Holds(driver.Ticket(oldest)) && o.oldest.Load() == oldest
}

type producer struct {
	*pulsarDriver
	client  pulsar.Client
	done    driver.Completion
	pending *driver.Pending
	outlets []*outlet // by topic and partition; nil for topics that it does not send to
	maxBody int

	life    context.Context
	stop    context.CancelFunc
	closing sync.RWMutex // a flush that overlaps the library's Close panics
}

func (d *pulsarDriver) Producer(ctx context.Context, gateway int, topics []int, done driver.Completion) (driver.Producer, error) {
	if d.settings.Client == definition.Bulk {
		return d.bulk().Producer(ctx, gateway, topics, done)
	}
	workload := d.config.Workload
	p := &producer{pulsarDriver: d, done: done, maxBody: d.maxBody(ctx), outlets: make([]*outlet, int(workload.Topics)*d.partitions)}
	// The library allocates each queue whole, so one gets a few times its share of the messages in flight.
	share := int(workload.InFlight) / max(int(workload.Gateways)*len(topics)*d.partitions, 1)
	queue := max(min(4*share, int(workload.InFlight)), 128)
	var err error
	p.client, err = d.connect(ctx, d.config.Gateway(gateway), func(client pulsar.Client) error {
		var opening errgroup.Group
		opening.SetLimit(parallelism)
		for _, topic := range topics {
			for partition := range d.partitions {
				opening.Go(func() error {
					opened, err := client.CreateProducer(p.options(d.partition(topic, partition), queue))
					p.outlets[topic*d.partitions+partition] = &outlet{producer: p, partition: opened, window: driver.NewWindow(queue)}
					return err
				})
			}
		}
		return opening.Wait()
	})
	if err != nil {
		return nil, err
	}
	p.life, p.stop = context.WithCancel(context.Background())
	p.pending = driver.NewPending(d.config.SendTimeout(), done.End)
	return p, nil
}

// options leaves the producer's name to the broker, which then lets a
// reconnecting producer take over from its own dead connection.
func (p *producer) options(topic string, queue int) pulsar.ProducerOptions {
	options := pulsar.ProducerOptions{
		Topic:                           topic,
		SendTimeout:                     -1,        // Pending keeps the time: the library's timeout races with a receipt, and then panics
		MaxPendingMessages:              queue + 8, // the library frees a place just after its callback
		DisableBlockIfQueueFull:         true,
		DisableBatching:                 !p.settings.Batching,
		BatchingMaxPublishDelay:         time.Hour,
		BatchingMaxMessages:             uint(p.settings.BatchMessages),
		BatchingMaxSize:                 uint(p.settings.BatchSize),
		CompressionType:                 compressions[p.settings.Compression],
		BackOffPolicyFunc:               newBackoff,
		PartitionsAutoDiscoveryInterval: time.Hour,
	}
	if p.settings.Subscription == "Key_Shared" {
		options.BatcherBuilderType = pulsar.KeyBasedBatchBuilder
	}
	return options
}

func (p *producer) tooLarge(size int) error {
	return &driver.TooLargeError{Size: int64(size), Limit: int64(p.maxBody), Setting: definition.LimitSetting}
}

func (p *producer) Send(message driver.Message) {
	if p.maxBody > 0 && len(message.Body) > p.maxBody {
		p.done.End(message.Token, driver.Failed, p.tooLarge(len(message.Body)))
		return
	}
	o := p.outlets[message.Topic*p.partitions+p.config.Partition(message.Device, p.partitions)]
	if o.stuck() || !o.window.Enter(p.config.SendTimeout(), nil) {
		p.done.End(message.Token, driver.Failed, driver.ErrBackedUp)
		return
	}
	s, _ := sends.Get().(*send)
	if s == nil {
		s = &send{}
		s.callback = s.finish
	}
	s.outlet, s.ticket = o, p.pending.Add(message.Token)
	s.message = pulsar.ProducerMessage{Key: strconv.FormatUint(uint64(message.Device), 10), Payload: append(s.message.Payload[:0], message.Body...)}
	o.oldest.CompareAndSwap(0, uint64(s.ticket))
	o.partition.SendAsync(context.Background(), &s.message, s.callback)
	if p.settings.Batching && o.timed.CompareAndSwap(false, true) {
		if o.timer == nil {
			o.timer = time.AfterFunc(p.settings.BatchDelay.Std(), o.flush)
		} else {
			o.timer.Reset(p.settings.BatchDelay.Std())
		}
	}
}

func (o *outlet) flush() {
	o.timed.Store(false)
	o.closing.RLock()
	defer o.closing.RUnlock()
	if o.life.Err() == nil {
		_ = o.partition.FlushWithCtx(o.life) // each message is told how it ended
	}
}

func (s *send) finish(_ pulsar.MessageID, message *pulsar.ProducerMessage, err error) {
	outcome := driver.Acknowledged
	switch {
	case err == nil:
	case errors.Is(err, pulsar.ErrSendQueueIsFull):
		outcome, err = driver.Failed, driver.ErrBackedUp
	case errors.Is(err, pulsar.ErrMessageTooLarge), strings.Contains(err.Error(), "exceeds MaxMessageSize"):
		outcome, err = driver.Failed, s.outlet.tooLarge(len(message.Payload))
	default: // it may have been written before the loss of the producer
		outcome = driver.Unknown
		s.outlet.log.Warnf("a send to %s: %v", s.outlet.partition.Topic(), err)
	}
	s.outlet.window.Leave()
	s.outlet.oldest.CompareAndSwap(uint64(s.ticket), 0)
	s.outlet.pending.End(s.ticket, outcome, err)
	if err == nil && driver.WorthKeeping(message.Payload) {
		sends.Put(s)
	}
}

// Flush leaves batches to workload.pulsar.batchDelay.
func (p *producer) Flush() {}

func (p *producer) Close() error {
	p.stop()
	p.closing.Lock()
	defer p.closing.Unlock()
	p.pending.Close()
	closeClient(p.client)
	return nil
}
