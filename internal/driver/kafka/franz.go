package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/perfrun/perfrun/internal/driver"
)

var (
	errUnsent  = errors.New("it could not be sent")
	errGivenUp = errors.New("it was given up with an earlier send that had no answer within workload.sendTimeout")
	errOneTry  = errors.New("without idempotence there is no second try")
)

// franzProducer is franz-go's own producer, as an application would use it.
type franzProducer struct {
	*kafkaDriver
	client  *kgo.Client
	done    driver.Completion
	limits  limits
	maxBody int
	largest atomic.Int64 // body so far
	pending *driver.Pending
	witness *witness
	spare   sync.Pool // of sends
}

// send is a record with its own copy of the message, since the library may keep it after the send has timed out.
type send struct {
	kgo.Record
	key     [10]byte
	ticket  driver.Ticket
	since   moment
	promise func(*kgo.Record, error)
}

func (d *kafkaDriver) newFranzProducer(ctx context.Context, name string, l limits, topics []int, done driver.Completion) (*franzProducer, error) {
	p := &franzProducer{kafkaDriver: d, done: done, limits: l}
	idempotent := d.wantsIdempotence()
	if err := p.open(ctx, name, idempotent); err != nil {
		return nil, err
	}
	if idempotent {
		// Without an id the library would still send batches again.
		if first, err := d.identify(ctx, name, p.client); err != nil || first == noStamp {
			p.client.Close()
			if err == nil {
				err = p.open(ctx, name, false)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	p.findLeaders(ctx, topics)
	p.pending = driver.NewPending(d.config.SendTimeout(), func(token uint64, outcome driver.Outcome, err error) {
		done.End(token, outcome, p.witness.withCause(err))
	})
	return p, nil
}

func (p *franzProducer) open(ctx context.Context, name string, idempotent bool) (err error) {
	p.witness = &witness{log: p.log, name: name, idempotent: idempotent, compressor: p.compressor, refusals: map[place]moment{}}
	dial := p.witness.dialer(p.dial, p.acks() != 0)
	batch := p.batchBytes()
	if p.maxBody = p.limits.maxBody(); p.maxBody == 0 {
		p.maxBody = batch - framing
	}
	options := []kgo.Opt{
		kgo.Dialer(dial),
		kgo.WithCompressor(p.witness),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(p.linger()),
		kgo.ProducerBatchMaxBytes(int32(batch)),
		kgo.BrokerMaxWriteBytes(int32(max(p.limits.requestBytes(), batch+requestFraming, 1<<10))),
		kgo.UnknownTopicRetries(-1),
		kgo.AlwaysRetryEOF(), // or a broker that is going down would be taken for one that wants a login
		// The agent bounds what is in flight, and the library drops what has timed out.
		kgo.MaxBufferedRecords(math.MaxInt32),
		kgo.RecordDeliveryTimeout(max(p.config.SendTimeout(), time.Second)),
	}
	if idempotent {
		options = append(options, kgo.AllowIdempotentProduceCancellation())
	} else {
		options = append(options, p.withoutIdempotence(dial)...)
	}
	p.client, err = p.connect(ctx, name, options...)
	return err
}

// batchBytes leaves room for the workload's largest message, because the library refuses one that is larger than a batch.
func (p *franzProducer) batchBytes() int {
	limit, _ := p.limits.largestBatch()
	switch {
	case limit > 0:
	case p.config.Workload.Oversize == "split": // parts would otherwise be joined into batches as large as the whole
		limit = defaultLimit
	default:
		limit = maxBatch
	}
	const least = 512 // that the library takes
	return max(p.limits.batchBytes(int(p.settings.BatchSize)), min(int(p.config.Workload.Payload.Largest())+framing, limit), least)
}

// findLeaders keeps that look-up out of the first messages' latency. The library makes it only for a record,
// and refuses one for no partition once it has. Any other trouble will show in the sends.
func (p *franzProducer) findLeaders(ctx context.Context, topics []int) {
	ctx, cancel := context.WithTimeout(ctx, routeTimeout)
	defer cancel()
	records := make([]*kgo.Record, len(topics))
	for i, topic := range topics {
		records[i] = &kgo.Record{Topic: p.topics[topic], Partition: -1}
	}
	p.client.ProduceSync(ctx, records...)
}

func (p *franzProducer) Send(message driver.Message) {
	size := len(message.Body)
	if size > p.maxBody {
		p.done.End(message.Token, driver.Failed, p.limits.tooLarge(size))
		return
	}
	if int64(size) > p.largest.Load() {
		p.largest.Store(int64(size))
	}
	s, _ := p.spare.Get().(*send)
	if s == nil {
		s = new(send)
		s.promise = func(_ *kgo.Record, err error) { p.end(s, err) }
	}
	s.Topic, s.Partition = p.topics[message.Topic], int32(p.config.Partition(message.Device, p.partitions))
	s.Key, s.Value = strconv.AppendUint(s.key[:0], uint64(message.Device), 10), append(s.Value[:0], message.Body...)
	s.Timestamp, s.ticket, s.since = time.Time{}, p.pending.Add(message.Token), p.witness.now()
	p.client.Produce(context.Background(), &s.Record, s.promise)
}

func (p *franzProducer) end(s *send, err error) {
	if err == nil {
		if token, open := p.pending.Take(s.ticket); open {
			p.done.End(token, driver.Acknowledged, nil)
		}
	} else {
		outcome := p.witness.judge(place{s.Topic, s.Partition}, s.since, err)
		p.pending.End(s.ticket, outcome, p.explain(outcome, err))
	}
	if driver.WorthKeeping(s.Value) {
		p.spare.Put(s)
	}
}

// explain words the library's errors in the scenario's terms.
func (p *franzProducer) explain(outcome driver.Outcome, err error) error {
	timedOut, spent := errors.Is(err, kgo.ErrRecordTimeout), errors.Is(err, kgo.ErrRecordRetries)
	switch {
	case errors.Is(err, kerr.MessageTooLarge): // of a batch, and so of its largest message
		return p.limits.tooLarge(int(p.largest.Load()))
	case errors.Is(err, kgo.ErrClientClosed):
		return driver.ErrClosed
	case (timedOut || spent) && outcome == driver.Failed:
		return errUnsent
	case timedOut:
		return errGivenUp
	case spent:
		return errOneTry
	}
	return fmt.Errorf("franz-go gave it up: %w", err)
}

// Copies marks a driver.Copier.
func (p *franzProducer) Copies() {}

// Flush leaves batches to workload.kafka.linger.
func (p *franzProducer) Flush() {}

func (p *franzProducer) Close() error {
	p.pending.Close()
	p.client.Close()
	return nil
}
