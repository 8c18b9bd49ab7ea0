package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/perfrun/perfrun/internal/driver"
)

var codecs = map[string]kgo.CompressionCodec{
	"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

// send is a record on its way, and is used again afterwards. It holds a copy of
// the body, because the library keeps an idempotent record past its timeout.
type send struct {
	record   kgo.Record
	buffer   []byte
	ticket   driver.Ticket
	producer *producer
	promise  func(*kgo.Record, error) // finish, bound once
}

var sends sync.Pool

type producer struct {
	*kafkaDriver
	client  *kgo.Client
	done    driver.Completion
	pending *driver.Pending
	maxBody int       // 0 if the broker does not tell
	burst   time.Time // the records of a burst share a reading of the clock
}

func (d *kafkaDriver) Producer(ctx context.Context, gateway int, _ []int, done driver.Completion) (driver.Producer, error) {
	name := d.config.Gateway(gateway)
	p := &producer{kafkaDriver: d, done: done}
	var err error
	if p.client, err = d.client(name, p.options()...); err != nil {
		return nil, err
	}
	if err := p.connect(ctx); err != nil {
		p.client.Close()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	p.pending = driver.NewPending(d.config.SendTimeout(), done.End)
	return p, nil
}

func (p *producer) connect(ctx context.Context) error {
	if err := p.reach(ctx, p.client, driver.ReadyPatience); err != nil {
		return err
	}
	limit, err := p.batchLimit(ctx, kadm.NewClient(p.client))
	if err != nil {
		return err
	}
	p.maxBody = max(limit-framing, 0)
	return patiently(ctx, func(ctx context.Context) error {
		_, _, err := p.client.ProducerID(ctx)
		return err
	})
}

func (p *producer) options() []kgo.Opt {
	workload := p.config.Workload
	options := []kgo.Opt{
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(p.settings.Linger.Std()),
		kgo.ProducerBatchCompression(codecs[p.settings.Compression]),
		kgo.ProducerBatchMaxBytesFn(func(string) int32 { return p.batchSize() }),
		kgo.RecordDeliveryTimeout(max(p.config.SendTimeout(), time.Second)),
		// Room for what is in flight, and as much again that has timed out but is still held.
		kgo.MaxBufferedRecords(2*int(workload.InFlight) + 1024),
	}
	switch p.settings.Acks {
	case "0":
		options = append(options, kgo.RequiredAcks(kgo.NoAck()))
	case "1":
		options = append(options, kgo.RequiredAcks(kgo.LeaderAck()))
	}
	if !p.settings.Idempotence || p.settings.Acks == "0" || p.settings.Acks == "1" {
		// The broker would store a second try again.
		options = append(options, kgo.DisableIdempotentWrite(), kgo.RecordRetries(0))
	}
	return options
}

// batchSize is also the library's largest record, so it always admits the workload's largest body.
func (p *producer) batchSize() int32 {
	largest := int(p.config.Workload.Payload.Largest()) + framing
	limit := max(defaultLimit, largest)
	if p.maxBody > 0 {
		limit = p.maxBody + framing
	}
	return int32(min(max(cmp.Or(int(p.settings.BatchSize), limit), largest), limit, maxBatch))
}

func (p *producer) tooLarge(size int) error {
	return &driver.TooLargeError{Size: int64(size), Limit: int64(p.maxBody), Setting: limitSetting}
}

func (p *producer) Send(message driver.Message) {
	if p.maxBody > 0 && len(message.Body) > p.maxBody {
		p.done.End(message.Token, driver.Failed, p.tooLarge(len(message.Body)))
		return
	}
	if p.burst.IsZero() {
		p.burst = time.Now()
	}
	s, _ := sends.Get().(*send)
	if s == nil {
		s = &send{buffer: make([]byte, 0, len(message.Body)+10)}
		s.promise = s.finish
	}
	s.buffer = strconv.AppendUint(s.buffer[:0], uint64(message.Device), 10)
	key := len(s.buffer)
	s.buffer = append(s.buffer, message.Body...)
	s.producer, s.ticket = p, p.pending.Add(message.Token)
	s.record = kgo.Record{
		Topic: p.topics[message.Topic], Partition: int32(driver.Partition(message.Device, p.partitions)),
		Key: s.buffer[:key], Value: s.buffer[key:], Timestamp: p.burst,
	}
	p.client.TryProduce(context.Background(), &s.record, s.promise)
}

func (s *send) finish(record *kgo.Record, err error) {
	outcome := driver.Acknowledged
	switch {
	case err == nil:
	case errors.Is(err, kgo.ErrMaxBuffered):
		outcome, err = driver.Failed, driver.ErrBackedUp
	case errors.Is(err, kerr.MessageTooLarge):
		outcome, err = driver.Failed, s.producer.tooLarge(len(record.Value))
	default: // the library tells only of the last try, and an earlier one may have been stored
		outcome = driver.Unknown
	}
	s.producer.pending.End(s.ticket, outcome, err)
	// After a failure, a request that is being written may still read the record.
	if err == nil && cap(s.buffer) <= 2*len(s.buffer)+1024 {
		sends.Put(s)
	}
}

// Flush leaves batches to workload.kafka.linger.
func (p *producer) Flush() { p.burst = time.Time{} }

func (p *producer) Close() error {
	p.pending.Close()
	p.client.Close()
	return nil
}
